"""The encoder's expert: a log-linear model whose features are words' vectors, role by role."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from alhelpers.features.encoded import Encoded, Projection
from alhelpers.models import kernels, learner
from alhelpers.models.distribution import Distribution
from alhelpers.models.loglinear import TOLERANCE, LogLinear

VARIANCE = 5.0
WEIGHT = 4.0  # in the product, where each of the other experts has 1


@dataclass(frozen=True, eq=False)
class Lookups:
    """Scores by a table with a row for each role. Each matrix's words are projected once."""

    projection: Projection
    _known: dict[Encoded, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    def dense(self, table: np.ndarray, encoded: Encoded) -> kernels.Dense:
        if encoded not in self._known:
            self._known[encoded] = self.projection(encoded.vectors), encoded.lookup
        return kernels.Dense(table, *self._known[encoded], np.zeros(table.shape[1], np.float32))

    def predict(self, table: np.ndarray, sentences: np.ndarray, encoded: Encoded) -> Distribution:
        rows = encoded.rows[sentences]  # checks the bounds, which the kernels do not
        log_p = kernels.scores(encoded.cells, rows, self.dense(table, encoded), True)
        return Distribution(log_p, encoded.parses(rows))


class Contextual(LogLinear):
    """A parse scores Σ weights[role] · vector[word], over the roles that its nodes give to words.

    Objective and solvers are `LogLinear`'s. The projection is fitted to the words of `encoded`,
    and so never to a test fold, which comes as another matrix.
    """

    weight = WEIGHT

    def __init__(self, encoded: Encoded, variance: float = VARIANCE, tolerance: float = TOLERANCE):
        self.encoded, self.projection = encoded, Projection.of(encoded.vectors)
        self.lookups = Lookups(self.projection)
        super().__init__(encoded.cells, variance, tolerance)

    def predict(self, sentences: np.ndarray, matrix: Any = None) -> Distribution:
        return self.lookups.predict(self.weights, sentences, matrix or self.encoded)

    def _start(self) -> tuple[np.ndarray, np.ndarray, kernels.Weights]:
        zeros = np.zeros((len(self.matrix.size), len(self.lookups.projection.shift)), np.float32)
        return np.ones(len(zeros)), zeros, self.lookups.dense(zeros, self.encoded)

    def _squares(self) -> float:
        return float(np.einsum("ij,ij->i", self._moving, self._moving).sum(dtype=float))

    def _problem(self, columns: np.ndarray | None = None) -> tuple[learner.Problem, np.ndarray]:
        counted, columns = super()._problem(columns)
        width = self._moving.shape[1]

        def scores(weights: np.ndarray) -> np.ndarray:
            dense = self.lookups.dense(np.zeros_like(self._moving), self.encoded)
            dense.table[columns] = weights.reshape(len(columns), width)
            return kernels.scores(self.matrix, self.sentences, dense, False)

        def sums(by_parse: np.ndarray) -> np.ndarray:
            dense = self.lookups.dense(np.zeros_like(self._moving), self.encoded)
            kernels.add_sums(self.matrix, self.sentences, by_parse, dense)
            return dense.table[columns].ravel().astype(float)

        shape = counted.features.shape[0], len(columns) * width
        features = LinearOperator(shape, scores, sums, dtype=float)
        variance = np.full(shape[1], self.variance)
        return counted._replace(features=features, variance=variance), columns
