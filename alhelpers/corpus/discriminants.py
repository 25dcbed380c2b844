"""Discriminants: the local properties that some of a sentence's parses have and others lack."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from alhelpers.corpus.annotations import INFERRED_NO, INFERRED_YES, NO, YES
from alhelpers.corpus.trees import Tree

# Values of d-type. FFTB passes over a row of the first kind, which is our own.
ENTRY, LEXICAL_TYPE, RULE, CHAIN = 0, 2, 3, 7


class Discriminant(NamedTuple):
    start: int
    end: int
    name: str  # a rule or a lexical type
    lexical: bool

    def row(self) -> dict[str, Any]:
        """Its columns in the `decision` table."""
        kind = LEXICAL_TYPE if self.lexical else RULE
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


def chains(tree: Tree) -> dict[tuple[int, int], list[Tree]]:
    """By span, the nodes over it from the top down: any unary rules, then a branch or a leaf."""
    found: dict[tuple[int, int], list[Tree]] = {}
    for node in tree.nodes():
        if node.start >= 0:
            found.setdefault((node.start, node.end), []).append(node)
    return found


def for_fftb(
    decisions: Sequence[Mapping[str, Any]], derivations: Sequence[Tree], chosen: int
) -> list[Mapping[str, Any]]:
    """An annotator's decisions on a forest, and inferred ones until they leave the chosen tree.

    FFTB knows a leaf by its lexical type, and a forest gives only its entry. A yes to an entry
    would leave FFTB no tree, so it is stored as a row that FFTB passes over.
    """
    found, holds = discriminants(derivations)
    left, rows = np.ones(len(derivations), dtype=bool), []
    for row in decisions:
        given = Discriminant(row["d-start"], row["d-end"], row["d-key"], row["d-type"] != RULE)
        if given.lexical and row["d-state"] == YES:
            rows.append({**row, "d-type": ENTRY})
        else:
            rows.append(dict(row))
            left &= holds[:, found.index(given)] == (row["d-state"] != NO)
    for k in sorted(range(len(found)), key=lambda k: (found[k].lexical, not holds[chosen, k])):
        yes = holds[chosen, k]
        if (holds[left, k] != yes).any() and not (yes and found[k].lexical):
            left &= holds[:, k] == yes
            rows.append(found[k].row() | {"d-state": INFERRED_YES if yes else INFERRED_NO})
    # What is left differs in the order of its unary rules, or in nothing but its root symbol.
    rivals = [chains(derivations[k]) for k in np.flatnonzero(left).tolist()]
    for (start, end), chain in chains(derivations[chosen]).items():
        names = [node.label for node in chain]
        alike = [r for r in rivals if [node.label for node in r.get((start, end), ())] == names]
        if len(alike) < len(rivals) and chain[-1].children:
            rivals = alike
            where = {"d-type": CHAIN, "d-key": "@".join(names), "d-start": start, "d-end": end}
            rows.append(where | {"d-state": INFERRED_YES})
    return list(rows)


def words(derivation: Tree, start: int, end: int) -> str:
    """The words that a span covers."""
    return " ".join(
        leaf.form for leaf in derivation.leaves() if leaf.start < end and leaf.end > start
    )
