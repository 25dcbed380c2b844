"""One sentence's trees as a hypergraph, and what some answers leave of them.

A list of parses is packed into one too. An answer rules out *sites*, and so all trees that have
one. An *analysis* is a chain of rules over a span, wherever its daughters meet.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from alhelpers.parses.parse import Parse
from alhelpers.parses.trees import Tree
from alworkbench.corpus.discriminants import Discriminant, discriminants, finer
from alworkbench.corpus.forests import Forest, Unlisted
from alworkbench.corpus.words import Words
from alworkbench.experts.forests import inference
from alworkbench.experts.forests.unfolding import Chain, Unfolded, unfold

Answer = tuple[Discriminant, bool]
Span = tuple[int, int]
_ROUNDING = 1e-12  # of a share of the trees


class Option(NamedTuple):
    """One analysis of a span, or the lack of any."""

    has: list[Discriminant]  # of the span's open ones
    parses: np.ndarray  # those of `Narrowing.remaining` that have just these
    probability: float
    size: int  # how many trees have them


class TreeSet:
    """`scores` are the hyperedges'. A tree gets its number when it is first met."""

    def __init__(self, forest: Unfolded, scores: np.ndarray, listed: Sequence[Parse] = ()):
        self.forest, self.scores = forest, scores
        self.parses: list[Parse] = []
        self.paths: dict[tuple[int, ...], int] = {}  # the hyperedges of each, and its number
        self.analyses: list[dict[Span, int]] = []  # of each
        self.ruled_out: list[int] = []  # trees that are no parses
        self._edges: list[list[int]] = []
        rows, self.analysis_of = np.unique(forest.spans[:, :3], axis=0, return_inverse=True)
        self._span_of = [(start, end) for _, start, end in rows.tolist()]
        self.chains: dict[Span, dict[int, Chain]] = {span: {} for span in sorted(self._span_of)}
        for analysis, chain in enumerate(rows[:, 0].tolist()):
            self.chains[self._span_of[analysis]][analysis] = forest.chains[chain]
        self.untyped = {chain.entry for chain in forest.chains if chain.entry == chain.labels[-1]}
        self.has: dict[int, frozenset[Discriminant]] = {}  # by analysis
        self.finer: set[Discriminant] = set()  # which FFTB and [incr tsdb()] do not ask about
        needed = _needed([parse.derivation for parse in listed]) if listed else None
        for span, chains in self.chains.items():
            self._describe(span, chains, needed)
        for place, parse in enumerate(listed):
            self.meet(tuple(forest.path_of(place).tolist()), parse)
        self.keeping = cache(forest.keeping)
        self._remainder = lru_cache(2)(lambda key: Remainder(self, key))

    @classmethod
    def of_list(cls, parses: Sequence[Parse], log_p: np.ndarray, words: Words) -> "TreeSet":
        """A parse's number is its place in the list."""
        packed = Forest.of_trees(parse.derivation for parse in parses)
        forest, *_ = unfold(packed, None, words, listed=True)
        scores = np.zeros(forest.graph.size)
        scores[forest.graph.edges_of(-2)] = log_p
        return cls(forest, scores, parses)

    def number(self, candidate: Any) -> int:
        """Of a place in a list, or of an `Unlisted` tree."""
        return self.meet(tuple(self.forest.path_of(candidate).tolist()))

    def candidate(self, number: int) -> Any:
        return number if self.forest.listed else Unlisted(self.parses[number].derivation)

    def meet(self, path: tuple[int, ...], parse: Parse | None = None) -> int:
        if path not in self.paths:
            self.paths[path] = number = len(self.paths)
            self.parses.append(parse or Parse.of(self.forest.tree(path), number))
            self._edges.append(list(path))
            sites = self.forest.site[list(path)]
            self.analyses.append({self._span_of[k]: k for k in self.analysis_of[sites].tolist()})
        return self.paths[path]

    def rule_out(self, number: int) -> None:
        self.ruled_out.append(number)
        self._remainder.cache_clear()

    def score(self, number: int) -> float:
        return float(self.scores[self._edges[number]].sum())

    def holds(self, number: int, discriminant: Discriminant) -> bool:
        return discriminant in self.has.get(self.analyses[number].get(discriminant[:2], -1), ())

    def allowed(self, *kept: np.ndarray) -> np.ndarray:
        """The sites that all of these keep."""
        return np.all([np.ones(len(self.forest.spans), bool), *kept], axis=0)

    def is_kept(self, number: int, allowed: np.ndarray) -> bool:
        return bool(allowed[self.forest.site[self._edges[number]]].all())

    def any_left(self, allowed: np.ndarray) -> bool:
        graph, site = self.forest.coarse
        return inference.inside(graph, allowed[site], inference.COUNT)[0][0] > 0

    def left(self, allowed: np.ndarray) -> "Remainder":
        return self._remainder(allowed.tobytes())

    def _describe(self, span: Span, chains: dict[int, Chain], needed: set | None) -> None:
        """Each analysis's discriminants: its labels, and finer ones if a rival has the same."""
        kinds = {(chain.labels, chain.entry) for chain in chains.values()}
        entries = Counter(labels for labels, _ in kinds)
        orders = Counter(frozenset(labels) for labels in entries)
        rivalled = {entry for labels, entry in kinds if entries[labels] > 1}
        for analysis, (labels, entry, _) in chains.items():
            plain = {Discriminant(*span, name, False) for name in labels[:-1]}
            plain.add(Discriminant(*span, labels[-1], bool(entry)))
            plain, finer = (set(), plain) if span[0] < 0 else (plain, set())  # a root symbol
            if entry in rivalled:
                finer.add(Discriminant(*span, entry, True))
            if orders[frozenset(labels)] > 1 and len(labels) > 1:
                finer.add(Discriminant(*span, "@".join(labels), False))
            finer = finer if needed is None else finer & needed
            self.has[analysis] = frozenset(plain | finer)
            self.finer |= finer


def _needed(derivations: list[Tree]) -> set[Discriminant]:
    """A list shows which finer discriminants are needed to tell its parses apart."""
    return set(finer(derivations, discriminants(derivations)[1])[0])


class Remainder:
    """The trees that have only some sites. It costs two passes of inside and outside.

    Those that were ruled out are taken off, unless it has no others. Then it is `hopeless`.
    """

    def __init__(self, trees: TreeSet, key: bytes):
        self.trees, self.key, forest = trees, key, trees.forest
        allowed, (coarse, site) = np.frombuffer(key, bool), forest.coarse
        self.count, shares = inference.count_trees(coarse, allowed[site])
        share = np.bincount(site, inference.outside(coarse, shares), len(allowed))
        scores = np.where(allowed[forest.site], trees.scores, -np.inf)
        (self._log_z,), marginals = inference.marginals(forest.graph, scores)
        p = np.bincount(forest.site, marginals, len(allowed))
        self._is_live = share > 0  # by site
        share, p = (np.bincount(trees.analysis_of, x) for x in (share, p))
        gone = [number for number in trees.ruled_out if trees.is_kept(number, allowed)]
        self.hopeless = len(gone) == self.count
        self._gone = set() if self.hopeless else set(gone)
        for number in self._gone:
            share, p = self._without(number, share, p)
        self._share, self._p = share.tolist(), p.tolist()
        self._options: dict[bytes, list[tuple[Span, list[Option]]]] = {}
        self._best: list[int] = []
        self._more: Iterator = inference.best_first(forest.graph, scores)
        if forest.listed:  # all have been met, so there is nothing to search for
            order = np.argsort(-scores[forest.graph.edges_of(-2)], kind="stable").tolist()
            kept = [k for k in order if trees.is_kept(k, allowed) and k not in self._gone]
            self._best, self._more = kept, iter(())

    def best(self, least: int) -> list[int]:
        """The numbers of its best trees: at least so many, if it has them."""
        met = (self.trees.meet(path) for _, path in self._more)
        more = (number for number in met if number not in self._gone)
        self._best += islice(more, max(least - len(self._best), 0))
        return self._best

    def probability(self, number: int) -> float:
        return min(float(np.exp(self.trees.score(number) - self._log_z)), 1.0)

    def options(self, among: np.ndarray) -> list[tuple[Span, list[Option]]]:
        """Each span that has open discriminants, with its options, the likeliest first."""
        if (key := among.tobytes()) not in self._options:  # a view asks several times
            self._options = {key: list(self._find_options(among))}
        return self._options[key]

    def _without(
        self, number: int, share: np.ndarray, p: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each analysis's share of the trees and its probability, once one tree is gone."""
        has, own = np.zeros(len(share)), min(self.probability(number), 1 - _ROUNDING)
        has[list(self.trees.analyses[number].values())] = 1
        counts = share * float(self.count) - has
        self.count, self._log_z = self.count - 1, self._log_z + np.log1p(-own)
        share = np.where(counts < 0.5, 0, counts) / float(self.count)
        return share, np.clip((p - own * has) / (1 - own), 0, 1)

    def _find_options(self, among: np.ndarray) -> Iterator[tuple[Span, list[Option]]]:
        trees, nothing = self.trees, frozenset[Discriminant]()
        for span in trees.chains:
            if not (differing := self._differing(span)):
                continue
            alike: dict[frozenset, list[int]] = defaultdict(list)  # parses, by what they have
            for number in among.tolist():
                has = trees.has.get(trees.analyses[number].get(span, -1), nothing)
                alike[has & differing].append(number)
            share, p = dict.fromkeys(alike, 0.0), defaultdict[frozenset, float](float)
            for analysis in self._live(span):
                has = trees.has[analysis] & differing
                share[has] = share.get(has, 0) + self._share[analysis]
                p[has] += self._p[analysis]
            if (no_phrase := 1 - sum(share.values())) > _ROUNDING:
                share[nothing] = share.get(nothing, 0) + no_phrase
                p[nothing] += max(1 - sum(p.values()), 0)
            options = [
                Option(
                    sorted(has), np.array(alike[has], int), p[has], max(round(part * self.count), 1)
                )
                for has, part in share.items()
            ]
            yield span, sorted(options, key=lambda option: -round(option.probability, 12))

    def over(self, span: Span, option: Option) -> list[list[Tree]]:
        trees, differing, ways = self.trees, self._differing(span), []
        for analysis in self._live(span):
            if sorted(trees.has[analysis] & differing) != option.has:
                continue
            (*upper, lowest), entry, form = trees.chains[span][analysis]
            for row in trees.forest.spans[self._is_live & (trees.analysis_of == analysis)].tolist():
                cuts = [span[0], *(split for split in row[3:] if split >= 0), span[1]]
                below = () if entry else tuple(Tree("", (), *pair) for pair in pairwise(cuts))
                node = Tree(lowest, below, *span, form, entry)
                ways.append([*(Tree(label, (node,), *span) for label in upper), node])
        return ways or [[]]

    def _live(self, span: Span) -> list[int]:
        return [analysis for analysis in self.trees.chains[span] if self._share[analysis]]

    def _differing(self, span: Span) -> frozenset[Discriminant]:
        """The span's open discriminants."""
        live = self._live(span)
        sets = [self.trees.has[analysis] for analysis in live]
        if sum(self._share[analysis] for analysis in live) < 1 - _ROUNDING:
            sets.append(frozenset())  # in some trees the span is no phrase
        return frozenset.union(*sets) - frozenset.intersection(*sets)
