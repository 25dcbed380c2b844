"""Log-linear experts that are exact on packed forests (Geman and Johnson, 2002)."""

from typing import Any

import numba
import numpy as np
from numpy import ndarray
from scipy.sparse.linalg import LinearOperator

from alhelpers.features.encoded import Projection
from alhelpers.features.local import Local, Roles
from alhelpers.models import contextual, inference, learner
from alhelpers.models.belief import Belief, path_of
from alhelpers.models.kernels import kernel
from alhelpers.models.loglinear import VARIANCE

TOLERANCE = 1e-2
RARE = 0.3  # a feature that trees drawn at random would meet less often in all gets no weight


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
        self._scores: ndarray | None = None  # of its own matrix's parts, until the next fit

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
        self._scores = None
        return self

    def predict(self, sentences: ndarray, matrix: Any = None) -> Belief:
        matrix = matrix or self.matrix
        by_part = self._scores if matrix is self.matrix else None
        if by_part is None:
            by_part = self._of_parts(matrix, self.weights)
        if matrix is self.matrix:
            self._scores = by_part
        scores = by_part.take(matrix.parts_of(sentences))
        return Belief([matrix.forests[row] for row in sentences], matrix.graph(sentences), scores)

    def problem(self) -> tuple[learner.Problem, ndarray]:
        """The annotated sentences, over the columns that get a weight: its step from the mean."""
        own, coarse = self.matrix.take(self.sentences), bool(self.matrix.coarse)
        graph, part = own.graph(own.rows, coarse), own.parts_of(own.rows, coarse).astype(np.intp)
        right = np.concatenate([*map(np.take, own.parts, self._paths)])
        wanted = np.bincount(right, minlength=own.counts.shape[0]).astype(float)
        offset = self._of_parts(own, self.mean) if self.mean.any() else np.zeros(len(wanted))

        def over_all(scores: ndarray) -> tuple[float, ndarray]:
            log_z, marginals = inference.marginals(graph, (offset + scores).take(part))
            return float(log_z.sum()), np.bincount(part, marginals, len(scores))

        def over_right(scores: ndarray) -> tuple[float, ndarray]:
            return (offset + scores) @ wanted, wanted

        # Most features are in a few wrong trees alone, and would get next to no weight.
        _, by_chance = over_all(-offset)
        features, columns = self._features(own, wanted @ own.counts + by_chance @ own.counts)
        variance = np.full(features.shape[1], self.variance)
        return learner.Problem(features, over_all, over_right, variance), columns

    def values(self, matrix: Any, weights: ndarray) -> ndarray:
        """What each column of its `counts` scores."""
        return weights

    def _of_parts(self, matrix: Local, weights: ndarray) -> ndarray:
        return matrix.counts @ self.values(matrix, weights)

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

    def values(self, matrix: Any, weights: ndarray) -> ndarray:
        return _dots(weights, self.projection.words_of(matrix), matrix.role, matrix.word)

    def _features(self, own: Any, met: ndarray) -> tuple[LinearOperator, ndarray]:
        kept, width = np.bincount(own.role, met, own.roles) > RARE, self.weights.shape[1]
        roles, cells = np.flatnonzero(kept), np.flatnonzero(kept[own.role])
        counts, words = own.counts[:, cells], self.projection.words_of(own)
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
