"""Annotating a forest that is too large to list. A tree gets its number when it is first met."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from alhelpers.corpus.annotations import INFERRED_YES, NO, YES
from alhelpers.corpus.decisions import Decision
from alhelpers.corpus.discriminants import ENTRY, LEXICAL_TYPE, Discriminant, chains, inferred
from alhelpers.corpus.forests import Preferred
from alhelpers.corpus.parses import Parse, Result
from alhelpers.corpus.trees import Tree, as_udf
from alhelpers.corpus.writing import Row
from alhelpers.desk.narrowing import Answer, Narrowing, Option
from alhelpers.features.unfolding import Chain, Unfolded
from alhelpers.models import inference
from alhelpers.models.belief import path_of

_ROUNDING = 1e-12  # of a share of the trees


class _Left(NamedTuple):
    """The trees that some decisions leave."""

    trees: int
    sites: np.ndarray  # which of them some tree has
    shares: np.ndarray  # of the trees, by analysis
    probabilities: np.ndarray  # by analysis
    best: list[int]  # as far as they have been asked for
    more: Iterator[tuple[float, tuple[int, ...]]]


class ForestNarrowing(Narrowing):
    """`scores` are those of the hyperedges. `remaining` has only the best few of `count` trees,
    and `keeps` tells of sites and not of trees.

    A new set of answers costs two passes of inside and outside, and one of inside.
    """

    def __init__(self, forest: Unfolded, scores: np.ndarray):
        self.forest, self._scores, self.parses = forest, scores, list[Parse]()
        self._paths: dict[tuple[int, ...], int] = {}
        self._sites: list[np.ndarray] = []  # of each tree
        self._met: list[set[int]] = []  # and its analyses
        self._pinned: dict[tuple, int] = {}  # the tree that comes first under some answers
        # An analysis is a chain over a span, wherever its daughters meet.
        found, self._analysis = np.unique(forest.spans[:, :3], axis=0, return_inverse=True)
        self._spans: dict[tuple[int, int], dict[int, Chain]] = defaultdict(dict)
        for k, (chain, start, end) in enumerate(found.tolist()):
            self._spans[start, end][k] = forest.chains[chain]
        self._has: dict[int, frozenset[Discriminant]] = {}
        self.finer = []
        for span, own in self._spans.items():
            self._describe(span, own)
        self._under, self._keeping = lru_cache(2)(self._work_out), lru_cache(None)(forest.keeping)
        self._start([], forest.words)
        self.total = self.count

    @property
    def count(self) -> int:
        return self._left.trees

    @property
    def remaining(self) -> np.ndarray:
        left, wanted = self._left, self._passed + 2
        left.best.extend(
            self._number(p) for _, p in islice(left.more, max(wanted - len(left.best), 0))
        )
        first = self._pinned.get(self._answers)
        return np.array([*dict.fromkeys(k for k in (first, *left.best) if k is not None)])

    @property
    def place(self) -> int | None:
        shown, best = self.shown, self._left.best
        return best.index(shown) if shown in best else None

    def number(self, gold: Preferred) -> int:
        return self._number(tuple(path_of(self.forest, gold).tolist()))

    def has(self, discriminant: Discriminant) -> np.ndarray:
        """Which of the trees that have been met have it."""
        own = [k for k in self._spans[discriminant[:2]] if discriminant in self._has[k]]
        return np.array([not met.isdisjoint(own) for met in self._met])

    def over(self, span: tuple[int, int], option: Option) -> list[list[Tree]]:
        found, differing = [], self._differing(span)
        for k, chain in self._spans[span].items():
            if self._left.shares[k] and sorted(self._has[k] & differing) == option.has:
                for row in self.forest.spans[self._left.sites & (self._analysis == k)].tolist():
                    cuts = [span[0], *(split for split in row[3:] if split >= 0), span[1]]
                    parts = [Tree("", (), *pair) for pair in pairwise(cuts)]
                    below = () if chain.entry else tuple(parts)
                    lowest = Tree(chain.labels[-1], below, *span, chain.form, chain.entry)
                    found.append([*(Tree(label, (lowest,)) for label in chain.labels[:-1]), lowest])
        return found or [[]]

    def show_next(self) -> None:
        super().show_next()
        self._passed %= self.count

    def show_previous(self) -> None:
        if self._passed:  # the last of billions is no place to go round to
            super().show_previous()

    def rows(self) -> list[Row]:
        """FFTB knows a leaf by its type. So a yes to an entry goes in a row that it passes over."""
        entries = {chain.entry for chain in self.forest.chains if chain.entry == chain.labels[-1]}
        return [
            {**row, "d-type": ENTRY}
            if row["d-type"] == LEXICAL_TYPE
            and row["d-key"] in entries
            and row["d-state"] in (YES, INFERRED_YES)
            else row
            for row in super().rows()
        ]

    def confirmations(self) -> list[Row]:
        """Inferred decisions with which FFTB too is left with the tree on show."""
        own = chains(self.derivations[self.shown])
        return [inferred(nodes) for nodes in own.values() if nodes[-1].label != nodes[-1].entry]

    @property
    def _answers(self) -> tuple:
        return tuple(
            (d, tuple(self.follow.get(d, ())), d in self._restored) for d in self.decisions
        )

    @property
    def _left(self) -> _Left:
        return self._under(self._answers)

    def _work_out(self, answers: tuple) -> _Left:
        allowed = self._allowed(*(self.keeps(decision) for decision, *_ in answers))
        (graph, site), forest = self.forest.coarse, self.forest
        count, shares = inference.count_trees(graph, allowed[site])
        by_site = np.bincount(site, inference.outside(graph, shares), len(allowed))
        scores = np.where(allowed[forest.site], self._scores, -np.inf)
        likely = np.bincount(
            forest.site, inference.marginals(forest.graph, scores)[1], len(allowed)
        )
        shares, likely = (np.bincount(self._analysis, own) for own in (by_site, likely))
        best = inference.best_first(forest.graph, scores)
        return _Left(count, by_site > 0, shares, likely, [], best)

    def _allowed(self, *kept: np.ndarray) -> np.ndarray:
        return np.all([np.ones(len(self.forest.spans), bool), *kept], axis=0)

    def _describe(self, span: tuple[int, int], own: dict[int, Chain]) -> None:
        """Each analysis's discriminants: its labels, and finer ones if a rival has the same."""
        kinds = {(chain.labels, chain.entry) for chain in own.values()}
        entries = Counter(labels for labels, _ in kinds)
        orders = Counter(frozenset(labels) for labels in entries)
        rivalled = {entry for labels, entry in kinds if entries[labels] > 1}
        for k, (labels, entry, _) in own.items():
            has = {Discriminant(*span, name, False) for name in labels[:-1]}
            has.add(Discriminant(*span, labels[-1], bool(entry)))
            finer = list(has) if span[0] < 0 else []
            if entry in rivalled:
                finer.append(Discriminant(*span, entry, True))
            if orders[frozenset(labels)] > 1 and len(labels) > 1:
                finer.append(Discriminant(*span, "@".join(labels), False))
            self._has[k] = frozenset([*has, *finer])
            self.finer += finer

    def _differing(self, span: tuple[int, int]) -> frozenset[Discriminant]:
        """The span's open discriminants."""
        shares = self._left.shares
        live = [k for k in self._spans[span] if shares[k]]
        sets = [self._has[k] for k in live]
        if shares[live].sum() < 1 - _ROUNDING:  # in some trees the span is no phrase
            sets.append(frozenset())
        return frozenset.union(*sets) - frozenset.intersection(*sets)

    def _options(self) -> Iterator[tuple[tuple[int, int], list[Option]]]:
        left, shown = self._left, self.shown
        shares, probabilities = left.shares.tolist(), left.probabilities.tolist()
        for span, own in self._spans.items():
            live = [k for k in own if shares[k]]
            if not (differing := self._differing(span)):
                continue
            alike: dict[frozenset, list[float]] = defaultdict(lambda: [0.0, 0.0, 0.0])
            rest = [1.0, 1.0, 1.0]
            for k in live:
                for place, value in enumerate((shares[k], probabilities[k], k in self._met[shown])):
                    alike[self._has[k] & differing][place] += value
                    rest[place] -= value
            if rest[0] > _ROUNDING:
                alike[frozenset()] = rest
            yield (
                span,
                [
                    Option(sorted(has), np.array([shown] if on_show else [], int), max(p, 0), size)
                    for has, (share, p, on_show) in alike.items()
                    for size in [max(round(share * left.trees), 1)]
                ],
            )

    def _number(self, path: tuple[int, ...]) -> int:
        if path not in self._paths:
            self._paths[path] = number = len(self._paths)
            self.derivations.append(tree := self.forest.tree(path))
            self.parses.append(Parse(Result.of(as_udf(tree), number)))
            self._sites.append(self.forest.site[list(path)])
            self._met.append(set(self._analysis[self._sites[-1]].tolist()))
        return self._paths[path]

    def _agrees(self, answer: Answer) -> np.ndarray:
        row = self._row(answer[0], YES if answer[1] else NO)
        return self._keeping(
            Decision(*(row[f"d-{k}"] for k in ["state", "type", "key", "start", "end"]))
        )

    def _is_kept(self, kept: np.ndarray, parse: int) -> bool:
        return bool(kept[self._sites[parse]].all())

    def _meeting(self, made: Decision, preferred: int | None) -> np.ndarray:
        kept, (graph, site) = self._keeping(made), self.forest.coarse
        if preferred is None:
            allowed = self._allowed(kept, *map(self.keeps, self.decisions))
            usable = inference.inside(graph, allowed[site], inference.COUNT)[0][0] > 0
        else:
            usable = self._is_kept(kept, preferred)
        return kept if usable else self._allowed()

    def _put_on_show(self, parse: int) -> None:
        self._pinned[self._answers], self._passed = parse, 0
