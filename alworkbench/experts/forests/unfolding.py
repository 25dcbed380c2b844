"""A forest, unfolded until all that a feature or a decision asks about lies in one hyperedge.

A hyperedge is a *chain*, as in FFTB: any unary rules over one span, and then a branching rule or an
entry. A node is split by its label and by its two nearest ancestors', which configurations need
(Miyao and Tsujii, 2002). The trees stay the same.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np

from alhelpers.packed.patterns import numbering
from alhelpers.parses.trees import Tree
from alworkbench.corpus.annotations import Decision
from alworkbench.corpus.discriminants import CHAIN, ENTRY, LEXICAL_TYPE, OTHER, RULE
from alworkbench.corpus.forests import ENTRY as ENTRY_EDGE
from alworkbench.corpus.forests import MAX_EDGES, Forest, Types
from alworkbench.corpus.words import Words
from alworkbench.experts.forests import inference
from alworkbench.experts.forests.hypergraph import Hypergraph

MAX_HYPEREDGES = 20 * MAX_EDGES  # real forests unfold to under three times their edges


class Chain(NamedTuple):
    labels: tuple[str, ...]  # from the top down. An entry stands under its lexical type
    entry: str = ""
    form: str = ""

    @property
    def untyped(self) -> tuple[str, ...]:
        return (*self.labels[:-1], self.entry or self.labels[-1])


class Site(NamedTuple):
    """A chain over a span. A root symbol is one too, from -1 to -1."""

    chain: Chain
    start: int
    end: int
    splits: tuple[int, ...]  # where its daughters meet


class Configuration(NamedTuple):
    above: tuple[str, str]  # the grandparent and the parent. A root symbol has a ^ before it
    chain: Chain
    below: tuple[str, ...]  # the daughters


_Way = tuple[Chain, tuple[int, ...], int]  # with the edges that are its daughters, and its site


@dataclass(frozen=True, eq=False)
class Unfolded:
    """One sentence. If its parses were listed, the root has a hyperedge for each, in order."""

    graph: Hypergraph
    site: np.ndarray  # per hyperedge
    coarse: tuple[Hypergraph, np.ndarray]  # both again with no node split, where sites suffice
    chains: list[Chain]
    spans: np.ndarray  # a row for each site: its chain's place, start, end, and splits or -1
    words: Words
    listed: bool
    count: int  # of its trees

    def path_of(self, parse: Any) -> np.ndarray:
        """The hyperedges, in preorder, of a listed parse by its place, or of an `Unlisted` one."""
        if not self.listed and parse.path:
            return np.array(parse.path)
        if parse not in self._paths:
            self._paths[parse] = np.array(self._find(parse))
        return self._paths[parse]

    def _find(self, parse: Any) -> Sequence[int]:
        if self.listed:
            return self._descend(self.graph.edges_of(-2)[parse])
        allowed = self.of_tree(parse.tree)[self.site]
        return next(inference.best_first(self.graph, np.where(allowed, 0, -np.inf)))[1]

    @cached_property
    def _paths(self) -> dict[Any, np.ndarray]:
        return {}

    def _descend(self, edge: int) -> list[int]:
        """Below the root of a list, each node has one hyperedge."""
        path = [int(edge)]
        for node in self.graph.tails_of(edge):
            path += self._descend(self.graph.first_edge[node])
        return path

    def sites(self) -> Iterator[Site]:
        for chain, start, end, *splits in self.spans.tolist():
            yield Site(self.chains[chain], start, end, tuple(s for s in splits if s >= 0))

    def keeping(self, decision: Decision) -> np.ndarray:
        """The sites that a tree may have if it is to meet a decision, as FFTB reads it."""
        _, kind, key, start, end = decision
        names = tuple(key.lower().split("@"))
        if kind not in (CHAIN, RULE, LEXICAL_TYPE, ENTRY, OTHER):
            return np.ones(len(self.spans), bool)
        if kind in (CHAIN, OTHER):
            named = [chain.labels == names for chain in self.chains]
        elif kind == ENTRY:
            named = [chain.entry == names[0] for chain in self.chains]
        else:
            named = [names[0] in chain.labels for chain in self.chains]
        (chain, left, right), splits = self.spans.T[:3], self.spans[:, 3:]
        same, has = (left == start) & (right == end), np.array(named)[chain]
        if kind != CHAIN and not decision.yes:
            return ~(same & has)
        if not (same & has).any():  # as for a span beyond the sentence, which nothing would cross
            return np.zeros(len(same), bool)
        crosses = ((left < start) & (start < right) & (right < end)) | (
            (start < left) & (left < end) & (end < right)
        )
        wider = (left <= start) & (end <= right) & ~same
        whole = np.array([bool(each.entry) for each in self.chains])[chain]
        broken = whole | ((start < splits) & (splits < end)).any(axis=1)
        return ~((same & ~has) | crosses | (wider & broken))

    def of_tree(self, tree: Tree) -> np.ndarray:
        """The sites of one of its trees. No other tree has those alone."""
        sites, pending = set(), [tree]
        while pending:
            nodes = [pending.pop()]
            while len(nodes[-1].children) == 1 and nodes[-1].start >= 0:
                nodes += nodes[-1].children
            chain = tuple(node.entry or node.label for node in nodes)
            sites.add((chain, nodes[0].start, nodes[0].end))
            pending += nodes[-1].children
        names = {chain for chain, _, _ in sites}
        in_tree = np.array([chain.untyped in names for chain in self.chains])[self.spans[:, 0]]
        for k in np.flatnonzero(in_tree):
            chain, start, end = self.spans[k, :3].tolist()
            in_tree[k] = (self.chains[chain].untyped, start, end) in sites
        return in_tree

    def tree(self, path: Sequence[int]) -> Tree:
        """From its hyperedges in preorder."""
        edges = iter(path)

        def build() -> Tree:
            edge = next(edges)
            chain, start, end = self.spans[self.site[edge], :3].tolist()
            (*upper, lowest), entry, form = self.chains[chain]
            children = tuple(build() for _ in self.graph.tails_of(edge))
            tree = Tree(lowest, children, start, end, form, entry)
            for label in reversed(upper):
                tree = Tree(label, (tree,), start, end)
            return tree if lowest else children[0]  # a derivation need not have a root symbol

        return build()


class _Hyperedges(NamedTuple):
    """The rivals at one node."""

    expansions: list[tuple[Chain, tuple[str, ...]]]  # the distinct chains with their daughters
    expansion: list[int]  # of each hyperedge
    arity: array
    tails: array
    sites: array


class _Growing:
    """A hypergraph that is built node by node, with each hyperedge's site."""

    def __init__(self) -> None:
        self.first_edge, self.arity, self.tails, self.site = (array("i") for _ in range(4))

    def add(self, arity: Iterable[int], tails: Iterable[int], sites: Iterable[int]) -> int:
        self.arity.extend(arity)
        self.tails.extend(tails)
        self.site.extend(sites)
        self.first_edge.append(len(self.site))
        _check(len(self.site))
        return len(self.first_edge) - 1

    def finished(self) -> tuple[Hypergraph, np.ndarray]:
        first_tail, root = np.append(0, np.cumsum(self.arity)), len(self.first_edge) - 1
        arrays = np.append(0, self.first_edge), first_tail, self.tails, [root]
        return Hypergraph(*(np.array(values, np.int32) for values in arrays)), np.array(self.site)


class _Unfolding:
    """Builds two hypergraphs, each node after those below it. A `key` is an edge of the forest.

    The coarse one has a node for each edge. The fine one has a `node` for each edge, under each
    label that it can have, and under each pair of ancestors.
    """

    def __init__(self, forest: Forest, types: Types | None):
        self.forest, self.types = forest, types
        self.chains, self.sites, self.configurations = numbering(), numbering(), numbering()
        self.fine, self.coarse = _Growing(), _Growing()
        self.configuration = array("i")  # of each fine hyperedge
        # A forest shares its edges, so each answer is remembered, for this forest alone.
        self.chains_from, self.by_label = cache(self._chains_from), cache(self._by_label)
        self.node, self.coarse_node = cache(self._node), cache(self._coarse_node)
        self.hyperedges_of = cache(self._hyperedges_of)

    def _chains_from(self, key: int) -> list[tuple[Chain, tuple[int, ...]]]:
        """Those that an edge or its alternates head, each with the daughters that it ends in."""
        edge = self.forest.edges[key]
        label = edge.label.lower()
        chains: list[tuple[Chain, tuple[int, ...]]]
        if edge.kind == ENTRY_EDGE:
            entry, _, kind = label.partition("@")
            if self.types is not None:
                kind = self.types.get(entry, "").lower()
            chains = [(Chain((kind or entry,), entry, self.forest.form(edge)), ())]
        elif len(edge.daughters) == 1:
            lower = self.chains_from(edge.daughters[0])
            chains = [(Chain((label, *c.labels), c.entry, c.form), below) for c, below in lower]
        else:
            chains = [(Chain((label,)), edge.daughters)]
        chains += (each for other in edge.alternates for each in self.chains_from(other))
        return chains

    def _by_label(self, key: int) -> dict[str, list[_Way]]:
        """The ways to build an edge, by the label that each has on top."""
        ways, edges = defaultdict(list), self.forest.edges
        for chain, daughters in self.chains_from(key):
            splits = (edges[daughter].start for daughter in daughters[1:])
            site = self.sites[self.chains[chain], edges[key].start, edges[key].end, *splits]
            ways[chain.labels[0]].append((chain, daughters, site))
        return ways

    def _node(self, key: int, label: str, above: tuple[str, str]) -> int:
        return self.add(self.hyperedges_of(key, label, above[1]), above)

    def _hyperedges_of(self, key: int, label: str, parent: str) -> _Hyperedges:
        """They are the same under any grandparent."""
        return self.hyperedges(self.by_label(key)[label], parent)

    def hyperedges(self, ways: Sequence[_Way], parent: str) -> _Hyperedges:
        """One for each way, with each choice of labels for its daughters. A root has no parent."""
        kinds, kind, arity, tails, sites = numbering(), [], array("i"), array("i"), array("i")
        for chain, daughters, site in ways:
            above = ("", f"^{chain.labels[0]}")
            if parent:
                above = (parent, *chain.labels)[-2], chain.labels[-1]
            _check(len(sites) + prod(len(self.by_label(key)) for key in daughters))
            for labels in product(*map(self.by_label, daughters)):
                tails.extend(
                    self.node(*daughter, above) for daughter in zip(daughters, labels, strict=True)
                )
                kind.append(kinds[chain, labels])
                arity.append(len(labels))
                sites.append(site)
        return _Hyperedges(list(kinds), kind, arity, tails, sites)

    def add(self, rivals: _Hyperedges, above: tuple[str, str]) -> int:
        numbers = [self.configurations[Configuration(above, *each)] for each in rivals.expansions]
        self.configuration.extend([numbers[k] for k in rivals.expansion])
        return self.fine.add(rivals.arity, rivals.tails, rivals.sites)

    def _coarse_node(self, key: int) -> int:
        return self.add_coarse([way for ways in self.by_label(key).values() for way in ways])

    def add_coarse(self, ways: Sequence[_Way]) -> int:
        tails = [self.coarse_node(key) for _, daughters, _ in ways for key in daughters]
        return self.coarse.add([len(way[1]) for way in ways], tails, [way[2] for way in ways])


def unfold(
    forest: Forest, types: Types | None, words: Words, listed: bool = False
) -> tuple[Unfolded, list[Configuration], np.ndarray]:
    """With its configurations, and each hyperedge's. `ValueError` if it would be too large.

    Its leaves are labelled by `types`, if that is given.
    """
    work, roots = _Unfolding(forest, types), []
    for root in forest.roots:
        chain = Chain((root.label.lower(),))
        roots.append((chain, root.daughters, work.sites[work.chains[chain], -1, -1]))
    work.add_coarse(roots)
    work.add(work.hyperedges(roots, ""), ("", ""))
    width = max(map(len, work.sites))
    spans = np.array([(*site, *[-1] * (width - len(site))) for site in work.sites], np.int32)
    graphs = *work.fine.finished(), work.coarse.finished()
    unfolded = Unfolded(*graphs, list(work.chains), spans, words, listed, forest.count)
    configurations, parts = list(work.configurations), np.array(work.configuration)
    vars(work).clear()  # its memos lie in cycles, and would linger
    return unfolded, configurations, parts


def _check(hyperedges: int) -> None:
    if hyperedges > MAX_HYPEREDGES:
        raise ValueError(f"its chains and their ancestors are over the limit of {MAX_HYPEREDGES:,}")
