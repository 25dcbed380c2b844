"""From the encoder's vectors to fewer and better conditioned dimensions."""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from alhelpers.numerics.arithmetic import one_thread

WIDTH = 256  # of a projected vector


class Projection(NamedTuple):
    """Standardised, cut to the principal components, half whitened, and of mean length 1."""

    matrix: np.ndarray  # (the encoder's width, at most WIDTH)
    shift: np.ndarray

    @classmethod
    def of(cls, vectors: np.ndarray) -> "Projection":
        x = vectors.astype(np.float32)
        if len(x) < 2:
            return cls(np.zeros((x.shape[1], 1), np.float32), np.zeros(1, np.float32))
        mean, spread = x.mean(axis=0), x.std(axis=0) + 1e-6
        x = (x - mean) / spread
        with one_thread():
            values, axes = linalg.eigh(x.T @ x / len(x))
            # Few words span few directions, and the others are noise.
            kept = np.flatnonzero(values >= min(1e-3, values[-1]))[::-1][:WIDTH]
            axes = axes[:, kept] / np.maximum(values[kept], 1e-3) ** 0.25
            axes /= max(np.linalg.norm(x @ axes, axis=1).mean(), 1e-6)
            matrix = np.ascontiguousarray(axes / spread[:, None], np.float32)
            return cls(matrix, -mean @ matrix)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        rows = vectors.astype(np.float32).reshape(len(vectors), len(self.matrix))
        with one_thread():
            return rows @ self.matrix + self.shift

    def words_of(self, matrix: Any) -> np.ndarray:
        """Its vectors, projected. The matrix remembers them: a model must not hold a test fold."""
        memo = matrix.__dict__
        if memo.get("projection") is not self:
            memo.update(projection=self, projected=self(matrix.vectors))
        return memo["projected"]
