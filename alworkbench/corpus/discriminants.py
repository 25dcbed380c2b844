"""Discriminants: the local properties that some of a sentence's parses have and others lack."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from alhelpers.parses.trees import Tree
from alworkbench.corpus.annotations import INFERRED_NO, INFERRED_YES, YES
from alworkbench.corpus.words import Words

# Values of d-type. FFTB passes over the first two kinds, which are our own.
OTHER, ENTRY, LEXICAL_TYPE, RULE, CHAIN = -1, 0, 2, 3, 7


class Discriminant(NamedTuple):
    start: int
    end: int
    name: str  # a rule or a lexical type
    lexical: bool

    def row(self) -> dict[str, Any]:
        """Its columns in the `decision` table."""
        kind = LEXICAL_TYPE if self.lexical else RULE
        return {"d-type": kind, "d-key": self.name, "d-start": self.start, "d-end": self.end}


class Contrast(NamedTuple):
    words: str  # empty at a root symbol
    names: list[list[str]]  # for each tree, what it has over those words, and some other lacks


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
    return _tabulate(properties)


def finer(derivations: Sequence[Tree], holds: np.ndarray) -> tuple[list[Discriminant], np.ndarray]:
    """What separates parses that `holds` leaves alike: an entry, the root, or the order of rules.

    A root symbol has the span (-1, -1), and a chain's name joins its rules with `@`.
    """
    first: dict[bytes, int] = {}
    twins = [first.setdefault(row.tobytes(), k) for k, row in enumerate(holds)]
    if len(first) == len(derivations):
        return [], holds[:, :0]
    properties = []
    for tree in derivations:
        of_tree = {Discriminant(leaf.start, leaf.end, leaf.entry, True) for leaf in tree.leaves()}
        if tree.start < 0:
            of_tree.add(Discriminant(-1, -1, tree.label, False))
        for span, chain in chains(tree).items():
            if len(chain) > 1:
                of_tree.add(Discriminant(*span, "@".join(node.label for node in chain), False))
        properties.append(of_tree)
    telling, has = _tabulate(properties)
    needed = np.flatnonzero((has != has[twins]).any(axis=0))
    return [telling[k] for k in needed], has[:, needed]


def differences(derivations: Sequence[Tree]) -> tuple[list[Discriminant], np.ndarray]:
    """The discriminants, and then the finer ones."""
    telling, holds = discriminants(derivations)
    more, has = finer(derivations, holds)
    return telling + more, np.hstack([holds, has])


def contrasts(derivations: Sequence[Tree], words: Words) -> list[Contrast]:
    """What tells some trees apart, span by span."""
    telling, holds = differences(derivations)
    spans: dict[tuple[int, int], Contrast] = {}
    for (start, end, name, _), has in zip(telling, holds.T, strict=True):
        if (start, end) not in spans:
            spans[start, end] = Contrast(words.between(start, end), [[] for _ in derivations])
        for k in np.flatnonzero(has):
            spans[start, end].names[k].append(name)
    return [spans[span] for span in sorted(spans)]


def spell_out(by_span: Sequence[Contrast], tree: int) -> str:
    """One tree's side, such as: hd-cmp_u_c [on Monday]; n_-_c_le [Monday]"""
    names = (f"{name} [{words}]" for words, by_tree in by_span for name in by_tree[tree])
    return "; ".join(name.removesuffix(" []") for name in names)


def marks(telling: Iterable[Discriminant]) -> set[tuple[int, int, str]]:
    """The nodes that they name, as `draw` takes them."""
    return {(d.start, d.end, name) for d in telling for name in d.name.split("@")}


def _tabulate(properties: list[set[Discriminant]]) -> tuple[list[Discriminant], np.ndarray]:
    telling = sorted(set.union(*properties) - set.intersection(*properties))
    column = {discriminant: place for place, discriminant in enumerate(telling)}
    holds = np.zeros((len(properties), len(telling)), dtype=bool)
    for row, parse in zip(holds, properties, strict=True):
        row[[column[d] for d in parse if d in column]] = True
    return telling, holds


def chains(tree: Tree) -> dict[tuple[int, int], list[Tree]]:
    """By span, the nodes over it from the top down: any unary rules, then a branch or a leaf."""
    by_span: dict[tuple[int, int], list[Tree]] = {}
    for node in tree.nodes():
        if node.start >= 0:
            by_span.setdefault((node.start, node.end), []).append(node)
    return by_span


def for_fftb(
    decisions: Sequence[Mapping[str, Any]], derivations: Sequence[Tree], chosen: int
) -> list[Mapping[str, Any]]:
    """An annotator's decisions on a forest, and inferred ones until they leave the chosen tree.

    FFTB knows a leaf by its lexical type. Where only its entry is known, a yes to that would leave
    FFTB no tree, so it is stored as a row that FFTB passes over.
    """
    entries = {n.entry for tree in derivations for n in tree.leaves() if n.label == n.entry}
    telling, holds = discriminants(derivations)
    left, rows = np.ones(len(derivations), dtype=bool), []
    for row in decisions:
        given = Discriminant(row["d-start"], row["d-end"], row["d-key"], row["d-type"] != RULE)
        if row["d-type"] not in (LEXICAL_TYPE, RULE) or given not in telling:
            rows.append(dict(row))
        elif given.lexical and given.name in entries and row["d-state"] in (YES, INFERRED_YES):
            rows.append({**row, "d-type": ENTRY})
        else:
            rows.append(dict(row))
            left &= holds[:, telling.index(given)] == (row["d-state"] in (YES, INFERRED_YES))
    for k in sorted(range(len(telling)), key=lambda k: (telling[k].lexical, not holds[chosen, k])):
        yes = holds[chosen, k]
        if (holds[left, k] != yes).any() and not (yes and telling[k].name in entries):
            left &= holds[:, k] == yes
            rows.append(telling[k].row() | {"d-state": INFERRED_YES if yes else INFERRED_NO})
    # What is left differs in the order of its unary rules, or in nothing but its root symbol.
    rivals = [chains(derivations[k]) for k in np.flatnonzero(left).tolist()]
    for (start, end), chain in chains(derivations[chosen]).items():
        names = [node.label for node in chain]
        alike = [r for r in rivals if [node.label for node in r.get((start, end), ())] == names]
        if len(alike) < len(rivals) and chain[-1].label != chain[-1].entry:
            rivals = alike
            rows.append(inferred(chain))
    return list(rows)


def confirmations(tree: Tree) -> list[Mapping[str, Any]]:
    """Inferred decisions that leave FFTB with this tree. It knows a word by its type alone."""
    return [
        inferred(chain) for chain in chains(tree).values() if chain[-1].label != chain[-1].entry
    ]


def inferred(chain: Sequence[Tree]) -> dict[str, Any]:
    """A row of the `decision` table that confirms a chain, at no cost."""
    where = {"d-start": chain[0].start, "d-end": chain[0].end, "d-state": INFERRED_YES}
    return where | {"d-type": CHAIN, "d-key": "@".join(node.label for node in chain)}
