"""A feature matrix whose cells hold vectors. It is kept as lookups, and never written out."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from alhelpers.features import chains, packing
from alhelpers.features.packing import MEMBER, Packed

EXPERT = "encoder"  # its name among the feature sets
WIDTH = 256  # of a projected vector
Matrix = Any  # `Packed`, `Encoded`, or one of `local`


@dataclass(frozen=True, eq=False)
class Encoded:
    """A column of `cells` is a role, and each of a sentence's members gives one to a word."""

    cells: Packed
    word: np.ndarray  # per member: the word's place in its sentence
    words: np.ndarray  # per sentence: how many it has
    vectors: np.ndarray  # (all sentences' words, the encoder's width)

    @property
    def size(self) -> np.ndarray:
        return self.cells.size

    @property
    def column(self) -> np.ndarray:
        return self.cells.column

    @property
    def rows(self) -> np.ndarray:
        return self.cells.rows

    @cached_property
    def lookup(self) -> np.ndarray:
        """Each member's row in `vectors`."""
        first, members = np.cumsum(self.words) - self.words, np.diff(self.cells.starts[:, MEMBER])
        return (self.word + np.repeat(first, members)).astype(np.uint32)

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter((*self.cells, self.word, self.words, self.vectors))

    def parses(self, sentences: np.ndarray) -> np.ndarray:
        return self.cells.parses(sentences)

    def take(self, sentences: np.ndarray) -> "Encoded":
        members = stretches(np.diff(self.cells.starts[:, MEMBER]), sentences)
        vectors = self.vectors[stretches(self.words, sentences)]
        cells = packing.take(self.cells, sentences)
        return Encoded(cells, self.word[members], self.words[sentences], vectors)


def stretches(sizes: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The places of some runs, among runs of these sizes."""
    own = sizes[chosen]
    return np.repeat((np.cumsum(sizes) - sizes)[chosen], own) + chains.places(own)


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
        values, axes = linalg.eigh(x.T @ x / len(x))
        # Few words span few directions, and the others are noise.
        kept = np.flatnonzero(values >= min(1e-3, values[-1]))[::-1][:WIDTH]
        axes = axes[:, kept] / np.maximum(values[kept], 1e-3) ** 0.25
        axes /= max(np.linalg.norm(x @ axes, axis=1).mean(), 1e-6)
        matrix = np.ascontiguousarray(axes / spread[:, None], np.float32)
        return cls(matrix, -mean @ matrix)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        rows = vectors.astype(np.float32).reshape(len(vectors), len(self.matrix))
        return rows @ self.matrix + self.shift

    def words_of(self, matrix: Matrix) -> np.ndarray:
        """Its vectors, projected. The matrix remembers them: a model must not hold a test fold."""
        memo = matrix.__dict__
        if memo.get("projection") is not self:
            memo.update(projection=self, projected=self(matrix.vectors))
        return memo["projected"]
