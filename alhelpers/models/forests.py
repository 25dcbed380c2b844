"""The ensemble on forests (Geman and Johnson, 2002). Its product is a sum of hyperedge scores."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numba
import numpy as np
from numpy import ndarray
from scipy.sparse.linalg import LinearOperator

from alhelpers.features.encoded import Projection
from alhelpers.features.hypergraph import Hypergraph
from alhelpers.features.local import Listed, Local, Roles
from alhelpers.models import contextual, inference, learner
from alhelpers.models.distribution import calibrated
from alhelpers.models.ensemble import Ensemble
from alhelpers.models.gold import as_gold
from alhelpers.models.kernels import kernel
from alhelpers.models.loglinear import VARIANCE, LogLinear

TOLERANCE = 1e-2
RARE = 0.3  # a feature that trees drawn at random would meet less often in all gets no weight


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


class Exact:
    """A log-linear expert whose features are local. It is fitted by the general learner.

    The prior is centred on `mean`. With a variance of 0 it keeps those weights, whatever it is
    taught.
    """

    weight = 1.0

    def __init__(self, matrix: Local, variance: float = VARIANCE, mean: ndarray | None = None):
        self.matrix, self.variance = matrix, variance
        self.mean = np.zeros(len(matrix.size)) if mean is None else mean
        self.weights = self.mean.copy()
        self.sentences = np.zeros(0, int)
        self._paths: list[ndarray] = []  # of the preferred trees
        self._scores: dict[Local, ndarray] = {}  # of each matrix's parts, until the next fit

    def learn(self, sentences: ndarray, gold: ndarray) -> "Exact":
        if not self.variance:
            return self
        forests = [self.matrix.forests[row] for row in sentences]
        self._paths += map(path_of, forests, gold)
        self.sentences = np.append(self.sentences, sentences)
        problem, columns = self.problem()
        start = self.weights[columns] - self.mean[columns]
        found = learner.fit(problem, start.ravel(), TOLERANCE)
        self.weights[columns] = self.mean[columns] + found.reshape(start.shape)
        self._scores.clear()
        return self

    def predict(self, sentences: ndarray, matrix: Any = None) -> Belief:
        matrix = matrix or self.matrix
        if matrix not in self._scores:
            self._scores[matrix] = matrix.counts @ self.values(matrix, self.weights)
        scores = self._scores[matrix].take(matrix.parts_of(sentences))
        return Belief([matrix.forests[row] for row in sentences], matrix.graph(sentences), scores)

    def problem(self) -> tuple[learner.Problem, ndarray]:
        """The annotated sentences, over the columns that get a weight: its step from the mean."""
        own, coarse = self.matrix.take(self.sentences), bool(self.matrix.coarse)
        graph, part = own.graph(own.rows, coarse), own.parts_of(own.rows, coarse).astype(np.intp)
        right = np.concatenate([*map(np.take, own.parts, self._paths)])
        wanted = np.bincount(right, minlength=own.counts.shape[0]).astype(float)
        offset = own.counts @ self.values(own, self.mean) if self.mean.any() else 0 * wanted

        def over_all(scores: ndarray) -> tuple[float, ndarray]:
            log_z, marginals = inference.marginals(graph, (offset + scores).take(part))
            return float(log_z.sum()), np.bincount(part, marginals, len(scores))

        def over_right(scores: ndarray) -> tuple[float, ndarray]:
            return (offset + scores) @ wanted, wanted

        # Most features are in a few wrong trees alone, and would get next to no weight.
        right, by_chance = (n @ own.counts for n in (wanted, over_all(-offset)[1]))
        features, columns = self._features(own, right + by_chance)
        variance = np.full(features.shape[1], self.variance)
        return learner.Problem(features, over_all, over_right, variance), columns

    def values(self, matrix: Any, weights: ndarray) -> ndarray:
        """What each column of its `counts` scores."""
        return weights

    def _features(self, own: Any, met: ndarray) -> tuple[LinearOperator, ndarray]:
        columns = np.flatnonzero(met > RARE)
        counts = own.counts[:, columns]
        return LinearOperator(counts.shape, counts.dot, counts.T.dot, dtype=float), columns


class ExactContextual(Exact):
    """The encoder's expert, as `Contextual` defines it."""

    weight = contextual.WEIGHT

    def __init__(
        self,
        matrix: Roles,
        variance: float = contextual.VARIANCE,
        mean: ndarray | None = None,
        projection: Projection | None = None,
    ):
        self.projection = projection or Projection.of(matrix.vectors)
        if mean is None:
            mean = np.zeros((matrix.roles, len(self.projection.shift)), np.float32)
        super().__init__(matrix, variance, mean)
        self._words = lru_cache(3)(lambda own: self.projection(own.vectors))

    def values(self, matrix: Any, weights: ndarray) -> ndarray:
        return _dots(weights, self._words(matrix), matrix.role, matrix.word)

    def _features(self, own: Any, met: ndarray) -> tuple[LinearOperator, ndarray]:
        kept, width = np.bincount(own.role, met, own.roles) > RARE, self.weights.shape[1]
        roles, cells = np.flatnonzero(kept), np.flatnonzero(kept[own.role])
        counts, words = own.counts[:, cells], self.projection(own.vectors)
        role, word = np.searchsorted(roles, own.role[cells]), own.word[cells]

        def scores(weights: ndarray) -> ndarray:
            return counts @ _dots(weights.reshape(-1, width).astype(np.float32), words, role, word)

        def sums(by_part: ndarray) -> ndarray:
            return _sums(by_part @ counts, words, role, word, len(roles)).ravel()

        shape = counts.shape[0], len(roles) * width
        return LinearOperator(shape, scores, sums, dtype=float), roles


@numba.njit(cache=True, nogil=True, fastmath=True)
def _dots(table: ndarray, words: ndarray, role: ndarray, word: ndarray) -> ndarray:
    values = np.empty(len(role))
    for cell in range(len(role)):
        total = np.float32(0)
        for k in range(table.shape[1]):
            total += table[role[cell], k] * words[word[cell], k]
        values[cell] = total
    return values


@kernel
def _sums(by_cell: ndarray, words: ndarray, role: ndarray, word: ndarray, roles: int) -> ndarray:
    table = np.zeros((roles, words.shape[1]), np.float32)
    for cell in range(len(role)):
        if abs(by_cell[cell]) > 1e-7:  # most cells are all but impossible
            for k in range(words.shape[1]):
                table[role[cell], k] += np.float32(by_cell[cell]) * words[word[cell], k]
    return table


class OnLists:
    """A model of whole parses, whose log probabilities are the scores of the root's hyperedges."""

    weight = 1.0

    def __init__(self, matrix: Listed, model: Callable):
        self.matrix, self.model = matrix, model(matrix.packed)

    @property
    def weights(self) -> ndarray:
        return self.model.weights

    def learn(self, sentences: ndarray, gold: ndarray) -> None:
        listed, rows = self.matrix.rows_of(sentences)
        if len(rows):
            self.model.learn(rows, as_gold(gold[listed]))

    def predict(self, sentences: ndarray, matrix: Any) -> Belief:
        (listed, rows), graph = matrix.rows_of(sentences), matrix.graph(sentences)
        at_root = np.zeros(len(graph.first_edge) - 1, bool)
        at_root[graph.roots[listed]] = True
        scores = np.zeros(graph.size)
        if at_root.any():
            guess = self.model.predict(rows, matrix.packed)
            scores[np.repeat(at_root, np.diff(graph.first_edge))] = guess.log_p
        return Belief([matrix.forests[row] for row in sentences], graph, scores)


class ForestEnsemble(Ensemble):
    """On a large forest, the calibrated product is the geometric mean of the exact experts."""

    def _member(self, matrix: Any, variance: float, model: Callable | None) -> Any:
        if isinstance(matrix, Listed):
            return OnLists(matrix, model or (lambda packed: LogLinear(packed, variance)))
        if model:
            return model(matrix)
        return ExactContextual(matrix) if isinstance(matrix, Roles) else Exact(matrix, variance)

    @property
    def first(self) -> Any:
        return self.matrices[self.committee[0]]

    @property
    def committee(self) -> list[str]:
        return [name for name, matrix in self.matrices.items() if isinstance(matrix, Local)]

    @property
    def calibration(self) -> float:
        return calibrated(sum(self.weights.values()))

    def _teaches(self, gold: ndarray, sentences: ndarray) -> ndarray:
        return np.ones(len(sentences), bool)

    def predict(self, name: str, sentences: ndarray, matrices: Mapping | None = None) -> Any:
        if name == "product":
            return self.predict_all(sentences, matrices)[name]
        return self.model(name).predict(sentences, (matrices or self.matrices)[name])

    def product(self, singles: Sequence[Any], power: float = 1.0) -> Any:
        forests, graph = singles[0].forests, singles[0].graph
        pairs = zip(self.weights.values(), singles, strict=True)
        scores = sum(power * weight * single.scores for weight, single in pairs)
        scale = np.where([forest.listed for forest in forests], 1, self.scale)
        return Belief(forests, graph, scores * np.repeat(scale, np.diff(graph.bounds)))

    @property
    def scale(self) -> float:
        """How much more an exact expert counts on a large forest."""
        return 1 / (self.calibration * sum(self.weights[name] for name in self.committee))


def ensemble_of(matrices: Mapping[str, Any], *arguments: Any, **options: Any) -> Ensemble:
    """The kind that these matrices need."""
    on_forests = any(isinstance(matrix, Local) for matrix in matrices.values())
    return (ForestEnsemble if on_forests else Ensemble)(matrices, *arguments, **options)
