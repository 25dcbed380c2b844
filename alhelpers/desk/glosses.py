"""Discriminants in a linguist's terms: categories, grammatical functions and dependencies."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
from delphin.tsdb import TSDBError

from alhelpers.corpus import Parse, Tree
from alhelpers.corpus.dependencies import dependencies
from alhelpers.corpus.discriminants import Discriminant
from alhelpers.corpus.profile import unescape
from alhelpers.corpus.semantics import read_semantics
from alhelpers.desk.narrowing import Narrowing

Dependency = tuple[str, str, str]  # the head's predicate, the role, and the argument's predicate
# DELPH-IN grammars name a binary rule after its daughters, from left to right.
_FUNCTIONS = {
    short: function
    for function, names in {
        "head": "hd hdn head",
        "subject": "sb subj subject",
        "complement": "cmp comp complement",
        "modifier": "aj adj adjunct mod",
        "specifier": "sp spr spec specifier",
        "filler": "flr filler",
    }.items()
    for short in names.split()
}


class Glosses:
    """For one sentence, whose `parses` are those of `narrowing`."""

    def __init__(self, parses: Sequence[Parse], narrowing: Narrowing):
        self.parses, self.narrowing = parses, narrowing

    def question(self, discriminant: Discriminant) -> str:
        """Such as: Is “on Monday” a PP, with “on” as head and “Monday” as complement?"""
        start, end, name, lexical = discriminant
        between = self.narrowing.tokens.between
        words = f"“{between(start, end)}”"
        if start < 0:
            return f"Is the whole of the kind {name}?"
        if discriminant in self.narrowing.finer:
            return (
                f"Is {words} the entry {name}?" if lexical else f"Is {words} built in this order?"
            )
        parse = self.parses[int(np.argmax(self.narrowing.keeps((discriminant, True))))]
        node = next(
            n for n in parse.derivation.nodes() if (n.start, n.end, n.label) == (start, end, name)
        )
        category = _category(parse, node)
        if lexical:
            return f"Is {words} this kind of {category or 'word'}?"
        if len(node.children) == 1:
            below = _category(parse, node.children[0])
            if category and below and below != category:
                return f"Does {words} turn from {below} into {category}?"
            return f"Does this rule apply to {f'the {category} ' if category else ''}{words}?"
        parts = [f"“{between(child.start, child.end)}”" for child in node.children]
        functions = [_FUNCTIONS.get(short) for short in re.split("[-_]", name)[: len(parts)]]
        if len(functions) == len(parts) and all(functions):
            parts = [f"{part} ({f})" for part, f in zip(parts, functions, strict=True)]
        return f"Do {' + '.join(parts)} form one {category or 'phrase'}?"

    def meaning(self, discriminant: Discriminant, answer: bool) -> list[Dependency]:
        """The dependencies that hold in just those remaining parses that this answer keeps."""
        remaining = self.narrowing.remaining
        keeps = self.narrowing.keeps((discriminant, answer))[remaining]
        found = [d for d, has in self._holders.items() if np.array_equal(has[remaining], keeps)]
        return sorted(found, key=lambda d: (-d[0].startswith("_") - d[2].startswith("_"), d))

    def dependencies(self, parse: int) -> list[Dependency]:
        return [dependency for dependency in self._all[parse] if dependency[1] != "BV"]

    @cached_property
    def _all(self) -> list[list[Dependency]]:
        return [_dependencies(parse) for parse in self.parses]

    @cached_property
    def _holders(self) -> dict[Dependency, np.ndarray]:
        holders: dict[Dependency, np.ndarray] = defaultdict(
            lambda: np.zeros(len(self.parses), bool)
        )
        for parse in range(len(self.parses)):
            for dependency in self.dependencies(parse):
                holders[dependency][parse] = True
        return holders


def _dependencies(parse: Parse) -> list[Dependency]:
    with suppress(ValueError, TSDBError):  # the parse is shown without an MRS that cannot be read
        if parse.result.mrs:
            nodes = dependencies(read_semantics(unescape(parse.result.mrs))).nodes
            return [
                (n.predicate, role, nodes[k].predicate)
                for n in nodes
                for role, k in n.edges.items()
            ]
    return []


def _category(parse: Parse, wanted: Tree) -> str:
    """The node's label in the labelled tree, as far down as that has the derivation's shape."""
    top = parse.derivation
    pairs = [(top.children[0] if top.start < 0 else top, parse.tree)] if parse.tree else []
    for node, labelled in pairs:  # the list grows as it is read
        if node == wanted:
            return labelled.label
        if len(node.children) == len(labelled.children):
            pairs += zip(node.children, labelled.children, strict=True)
    return ""
