"""Probabilities over the trees of packed forests."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy import ndarray

from alhelpers.features.hypergraph import Hypergraph
from alhelpers.models import inference


@lru_cache(2**14)
def path_of(forest: Any, gold: Any) -> ndarray:
    """The hyperedges of a listed parse by its place, or of a `Preferred` tree."""
    if forest.listed:
        allowed, rivals = np.ones(forest.graph.size, bool), forest.graph.edges_of(-2)
        allowed[np.delete(rivals, gold)] = False
    else:
        allowed = forest.of_tree(gold.tree)[forest.site]
    return np.array(next(inference.best_first(forest.graph, np.where(allowed, 0, -np.inf)))[1])


@dataclass(frozen=True, eq=False)
class Belief:
    """Exact probabilities over the trees of some sentences. It answers as a `Distribution` does."""

    forests: Sequence[Any]
    graph: Hypergraph
    scores: ndarray  # per hyperedge

    @property
    def size(self) -> int:
        return len(self.scores)

    @cached_property
    def _sums(self) -> tuple[ndarray, ndarray]:
        return inference.marginals(self.graph, self.scores)

    @cached_property
    def _bests(self) -> tuple[ndarray, ndarray]:
        return inference.inside(self.graph, self.scores, inference.BEST)

    @property
    def log_z(self) -> ndarray:
        return self._sums[0]

    @property
    def marginals(self) -> ndarray:
        return self._sums[1]

    def entropy(self) -> ndarray:
        scores = np.where(self.marginals > 0, self.scores, 0)
        return np.maximum(self.log_z - self._sum(self.marginals * scores), 0)

    def top(self) -> ndarray:
        return np.minimum(np.exp(self._bests[0] - self.log_z), 1)

    def best(self, priority: ndarray | None = None) -> ndarray:
        """A number that tells each sentence's best tree from its others. `priority` breaks ties."""
        scores = self.scores if priority is None else self.scores + 1e-5 * priority
        shortfalls = inference.inside(self.graph, scores, inference.BEST)[1]
        used = inference.outside(self.graph, inference.ties(self.graph, shortfalls)[1]) > 0
        places = np.flatnonzero(used)
        starts = np.searchsorted(places, self.graph.bounds)
        marks = (places - np.repeat(self.graph.bounds[:-1], np.diff(starts))) ** 3
        return np.add.reduceat(marks, starts[:-1])

    def credit(self, gold: ndarray) -> ndarray:
        """Exact match: the preferred tree's share among those that tie for first."""
        tied, shares = inference.ties(self.graph, self._bests[1])
        return np.array([shares[path].all() for path in self.paths(gold)], float) / tied

    def paths(self, gold: ndarray) -> list[ndarray]:
        pairs = zip(self.forests, gold, self.graph.bounds, strict=False)
        return [path_of(forest, own) + start for forest, own, start in pairs]

    def best_first(self) -> Iterator[tuple[float, tuple[int, ...]]]:
        """One sentence's trees: the log probability, and the hyperedges."""
        for score, path in inference.best_first(self.graph, self.scores):
            yield score - self.log_z[0], path

    def log_p_of(self, paths: Sequence[Sequence[int]]) -> ndarray:
        """Of some of one sentence's trees."""
        return np.array([self.scores[list(path)].sum() for path in paths]) - self.log_z

    def each(self) -> list["Belief"]:
        """Sentence by sentence."""
        pairs = zip(self.forests, np.split(self.scores, self.graph.bounds[1:-1]), strict=False)
        return [Belief([forest], forest.graph, scores) for forest, scores in pairs]

    @property
    def log_p(self) -> ndarray:
        """Of the parses of one listed sentence, or else of each hyperedge at its root."""
        best, shortfalls = self._bests
        return shortfalls[self.graph.edges_of(-2)] + best - self.log_z

    def _sum(self, values: ndarray) -> ndarray:
        return np.add.reduceat(values, self.graph.bounds[:-1])
