"""Discriminants: the local properties that some of a sentence's parses have and others lack."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from alhelpers.corpus.trees import Tree


class Discriminant(NamedTuple):
    start: int
    end: int
    name: str  # a rule or a lexical type
    lexical: bool

    def row(self) -> dict[str, Any]:
        """Its columns in the `decision` table."""
        kind = 2 if self.lexical else 3
        return {"d-type": kind, "d-key": self.name, "d-start": self.start, "d-end": self.end}


def discriminants(derivations: Sequence[Tree]) -> tuple[list[Discriminant], np.ndarray]:
    """A sentence's discriminants, and which parse has which: booleans, (parses, discriminants)."""
    properties = [
        {
            Discriminant(node.start, node.end, node.label, not node.children)
            for node in tree.nodes()
            if node.start >= 0
        }
        for tree in derivations
    ]
    found = sorted(set.union(*properties) - set.intersection(*properties))
    column = {discriminant: place for place, discriminant in enumerate(found)}
    holds = np.zeros((len(derivations), len(found)), dtype=bool)
    for row, parse in zip(holds, properties, strict=True):
        row[[column[d] for d in parse if d in column]] = True
    return found, holds


def words(derivation: Tree, start: int, end: int) -> str:
    """The words that a span covers."""
    return " ".join(
        leaf.form for leaf in derivation.leaves() if leaf.start < end and leaf.end > start
    )
