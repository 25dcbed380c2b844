"""The experts on forests: log-linear ones that are exact, and those that need whole parses."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy import ndarray

from alhelpers.models import VARIANCE, Model, minimise
from alhelpers.numerics.gold import as_gold
from alworkbench.experts.forests import inference
from alworkbench.experts.forests.distribution import ForestDistribution

TOLERANCE = 1e-2
RARE = 0.3  # a feature that trees drawn at random would meet less often in all gets no weight


class Exact:
    """`models.LogLinear` on a `Local` matrix. Marginals take the place of parses' probabilities.

    The prior is centred on `mean`. With a variance of 0 it keeps those weights, whatever it is
    taught.
    """

    def __init__(self, matrix: Any, variance: float = VARIANCE, mean: ndarray | None = None):
        self.matrix, self.variance = matrix, variance
        self.mean = np.zeros(len(matrix.size)) if mean is None else mean
        self.weights = self.mean.copy()
        self.sentences = np.zeros(0, int)
        self._paths: list[ndarray] = []  # of the preferred trees
        self._scores: ndarray | None = None  # of its own matrix's parts, until the next fit

    def learn(self, sentences: ndarray, gold: ndarray) -> Self:
        if not self.variance:
            return self
        pairs = zip(sentences, gold, strict=True)
        self._paths += (self.matrix.forests[row].path_of(tree) for row, tree in pairs)
        self.sentences = np.append(self.sentences, sentences)
        objective, columns = self.objective()
        start = self.weights[columns] - self.mean[columns]
        steps = minimise(objective, start.ravel(), self.variance, TOLERANCE)
        self.weights[columns] = self.mean[columns] + steps.reshape(start.shape)
        self._scores = None
        return self

    def predict(self, sentences: ndarray, matrix: Any = None) -> ForestDistribution:
        matrix = matrix or self.matrix
        by_part = self._scores if matrix is self.matrix else None
        if by_part is None:
            by_part = self._of_parts(matrix, self.weights)
        if matrix is self.matrix:
            self._scores = by_part
        forests = [matrix.forests[row] for row in sentences]
        scores = by_part.take(matrix.parts_of(sentences))
        return ForestDistribution(forests, matrix.graph(sentences), scores)

    def objective(self) -> tuple[Callable[[ndarray], tuple[float, ndarray]], ndarray]:
        """`models.loss` for the steps from the mean, and the columns that get to take one."""
        known, coarse = self.matrix.take(self.sentences), bool(self.matrix.coarse)
        graph = known.graph(known.rows, coarse)
        part = known.parts_of(known.rows, coarse).astype(np.intp)
        right = np.concatenate([*map(np.take, known.parts, self._paths)])
        wanted = np.bincount(right, minlength=known.counts.shape[0]).astype(float)
        offset = self._of_parts(known, self.mean) if self.mean.any() else np.zeros(len(wanted))

        def expected(scores: ndarray) -> tuple[float, ndarray]:
            """Σ log Z, and how often each part is expected."""
            log_z, marginals = inference.marginals(graph, scores.take(part))
            return float(log_z.sum()), np.bincount(part, marginals, len(scores))

        # Most features are in a few wrong trees alone, and would get next to no weight.
        _, by_chance = expected(np.zeros(len(wanted)))
        counts, columns = self._counts(known, wanted @ known.counts + by_chance @ known.counts)

        def objective(steps: ndarray) -> tuple[float, ndarray]:
            scores, pull = offset + counts @ steps, steps / self.variance
            log_z, parts = expected(scores)
            value = log_z - scores @ wanted + np.sum(steps * pull) / 2
            return float(value), counts.T @ (parts - wanted) + pull

        return objective, columns

    def values(self, matrix: Any, weights: ndarray) -> ndarray:
        """What each column of its `counts` scores."""
        return weights

    def _of_parts(self, matrix: Any, weights: ndarray) -> ndarray:
        return matrix.counts @ self.values(matrix, weights)

    def _counts(self, known: Any, met: ndarray) -> tuple[Any, ndarray]:
        columns = np.flatnonzero(met > RARE)
        return known.counts[:, columns], columns


class OnLists:
    """A model of whole parses, whose log probabilities are the scores of the root's hyperedges."""

    def __init__(self, matrix: Any, model: Model):
        self.matrix, self.model = matrix, model(matrix.packed)

    @property
    def weights(self) -> ndarray:
        return self.model.weights

    def learn(self, sentences: ndarray, gold: ndarray) -> None:
        listed, rows = self.matrix.rows_of(sentences)
        if len(rows):
            self.model.learn(rows, as_gold(gold[listed]))

    def predict(self, sentences: ndarray, matrix: Any) -> ForestDistribution:
        (listed, rows), graph = matrix.rows_of(sentences), matrix.graph(sentences)
        at_root = np.zeros(len(graph.first_edge) - 1, bool)
        at_root[graph.roots[listed]] = True
        scores = np.zeros(graph.size)
        if at_root.any():
            belief = self.model.predict(rows, matrix.packed)
            scores[np.repeat(at_root, np.diff(graph.first_edge))] = belief.log_p
        forests = [matrix.forests[row] for row in sentences]
        return ForestDistribution(forests, graph, scores, exact=False)
