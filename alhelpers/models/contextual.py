"""The encoder's expert: a log-linear model whose features are words' vectors, role by role."""

from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from alhelpers.features.encoded import Encoded, Projection
from alhelpers.models import kernels, learner
from alhelpers.models.distribution import Distribution
from alhelpers.models.loglinear import TOLERANCE, LogLinear

VARIANCE = 5.0
WEIGHT = 4.0  # in the product, where each of the other experts has 1


def dense(encoded: Encoded, table: np.ndarray, projection: Projection) -> kernels.Dense:
    """Weights for the kernels, from a table with a row for each role."""
    spare = np.zeros(table.shape[1], np.float32)
    return kernels.Dense(table, projection.words_of(encoded), encoded.lookup, spare)


def predict(
    encoded: Encoded, sentences: np.ndarray, table: np.ndarray, projection: Projection
) -> Distribution:
    rows = encoded.rows[sentences]  # checks the bounds, which the kernels do not
    log_p = kernels.scores(encoded.cells, rows, dense(encoded, table, projection), True)
    return Distribution(log_p, encoded.parses(rows))


class Contextual(LogLinear):
    """A parse scores Σ weights[role] · vector[word], over the roles that its nodes give to words.

    Objective and solvers are `LogLinear`'s. The projection is fitted to the words of `encoded`,
    and so never to a test fold, which comes as another matrix.
    """

    weight = WEIGHT

    def __init__(self, encoded: Encoded, variance: float = VARIANCE, tolerance: float = TOLERANCE):
        self.encoded, self.projection = encoded, Projection.of(encoded.vectors)
        super().__init__(encoded.cells, variance, tolerance)

    def predict(self, sentences: np.ndarray, matrix: Any = None) -> Distribution:
        return predict(matrix or self.encoded, sentences, self.weights, self.projection)

    def _start(self) -> tuple[np.ndarray, np.ndarray, kernels.Dense]:
        zeros = np.zeros((len(self.matrix.size), len(self.projection.shift)), np.float32)
        return np.ones(len(zeros)), zeros, dense(self.encoded, zeros, self.projection)

    def _squares(self) -> float:
        return float(np.einsum("ij,ij->i", self._moving, self._moving).sum(dtype=float))

    def _problem(self, columns: np.ndarray | None = None) -> tuple[learner.Problem, np.ndarray]:
        counted, columns = super()._problem(columns)
        width = self._moving.shape[1]

        def scores(weights: np.ndarray) -> np.ndarray:
            own = self._start()[2]
            own.table[columns] = weights.reshape(len(columns), width)
            return kernels.scores(self.matrix, self.sentences, own, False)

        def sums(by_parse: np.ndarray) -> np.ndarray:
            own = self._start()[2]
            kernels.add_sums(self.matrix, self.sentences, by_parse, own)
            return own.table[columns].ravel().astype(float)

        shape = counted.features.shape[0], len(columns) * width
        features = LinearOperator(shape, scores, sums, dtype=float)
        variance = np.full(shape[1], self.variance)
        return counted._replace(features=features, variance=variance), columns
