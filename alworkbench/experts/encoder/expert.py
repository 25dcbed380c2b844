"""The encoder's expert: a log-linear model whose features are words' vectors, role by role."""

from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray
from scipy.sparse.linalg import LinearOperator

from alhelpers.models import TOLERANCE, Distribution
from alhelpers.numerics.arithmetic import kernel
from alhelpers.packed import dual, kernels
from alhelpers.packed.dual import DualLogLinear
from alhelpers.packed.layout import Layout
from alworkbench.experts.encoder.projection import Projection
from alworkbench.experts.forests.exact import RARE, Exact

VARIANCE = 5.0


def predict(
    encoded: Any, sentences: ndarray, table: ndarray, projection: Projection
) -> Distribution:
    """`table` has a row of weights for each role."""
    return dual.predict(encoded.cells, sentences, _dense(encoded, table, projection))


def _dense(encoded: Any, table: ndarray, projection: Projection) -> kernels.Dense:
    spare = np.zeros(table.shape[1], np.float32)
    return kernels.Dense(table, projection.words_of(encoded), encoded.lookup, spare)


class Contextual(DualLogLinear):
    """A parse scores Σ weights[role] · vector[word], over the roles that its nodes give to words.

    The projection is fitted to the words of `encoded`, and so never to a test fold, which comes as
    another matrix.
    """

    def __init__(self, encoded: Any, variance: float = VARIANCE, tolerance: float = TOLERANCE):
        self.encoded, self.projection = encoded, Projection.of(encoded.vectors)
        super().__init__(encoded.cells, variance, tolerance)

    def predict(self, sentences: ndarray, matrix: Any = None) -> Distribution:
        return predict(matrix or self.encoded, sentences, self.weights, self.projection)

    def _start(self) -> tuple[ndarray, ndarray, kernels.Dense]:
        zeros = np.zeros((len(self.matrix.size), len(self.projection.shift)), np.float32)
        return np.ones(len(zeros)), zeros, _dense(self.encoded, zeros, self.projection)

    def _squares(self) -> float:
        return float(np.einsum("ij,ij->i", self._moving, self._moving).sum(dtype=float))

    def _counts(self, known: Layout, columns: ndarray) -> tuple[LinearOperator, ndarray]:
        width = len(self.projection.shift)

        def scores(weights: ndarray) -> ndarray:
            dense = self._start()[2]
            dense.table[columns] = weights.reshape(len(columns), width)
            return kernels.scores(self.matrix, self.sentences, dense, False)

        def sums(by_parse: ndarray) -> ndarray:
            dense = self._start()[2]
            kernels.add_sums(self.matrix, self.sentences, by_parse, dense)
            return dense.table[columns].ravel().astype(float)

        shape = known.parses(known.rows).sum(), len(columns) * width
        return LinearOperator(shape, scores, sums, dtype=float), np.full(shape[1], self.variance)


class ExactContextual(Exact):
    """`Contextual` on forests."""

    def __init__(
        self,
        matrix: Any,
        variance: float = VARIANCE,
        mean: ndarray | None = None,
        projection: Projection | None = None,
    ):
        self.projection = projection or Projection.of(matrix.vectors)
        if mean is None:
            mean = np.zeros((matrix.roles, len(self.projection.shift)), np.float32)
        super().__init__(matrix, variance, mean)

    def values(self, matrix: Any, weights: ndarray) -> ndarray:
        return _dots(weights, self.projection.words_of(matrix), matrix.role, matrix.word)

    def _counts(self, known: Any, met: ndarray) -> tuple[LinearOperator, ndarray]:
        kept, width = np.bincount(known.role, met, known.roles) > RARE, self.weights.shape[1]
        roles, cells = np.flatnonzero(kept), np.flatnonzero(kept[known.role])
        counts, words = known.counts[:, cells], self.projection.words_of(known)
        role, word = np.searchsorted(roles, known.role[cells]), known.word[cells]

        def scores(weights: ndarray) -> ndarray:
            return counts @ _dots(weights.reshape(-1, width).astype(np.float32), words, role, word)

        def sums(by_part: ndarray) -> ndarray:
            return _sums(by_part @ counts, words, role, word, len(roles)).ravel()

        shape = counts.shape[0], len(roles) * width
        return LinearOperator(shape, scores, sums, dtype=float), roles


@partial(kernel, fastmath=True)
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
