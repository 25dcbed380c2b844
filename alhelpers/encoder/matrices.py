"""Feature matrices whose cells hold vectors. They are kept as lookups, and never written out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from alhelpers.encoder.expert import Contextual, ExactContextual
from alhelpers.forests.matrices import Local, renumbered
from alhelpers.packed.layout import MEMBER
from alhelpers.packed.matrix import Packed
from alhelpers.support.arrays import stretches

EXPERT = "encoder"  # its name among the feature sets
WEIGHT = 4.0  # in the product, where each of the other experts has 1


@dataclass(frozen=True, eq=False)
class Encoded:
    """For lists. A column of `cells` is a role, and each member gives one to a word."""

    cells: Packed
    word: np.ndarray  # per member: the word's place in its sentence
    words: np.ndarray  # per sentence: how many it has
    vectors: np.ndarray  # (all sentences' words, the encoder's width)
    weight, votes = WEIGHT, True

    def log_linear(self, variance: float) -> Contextual:
        """Its prior has a variance of its own."""
        return Contextual(self)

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
        cells = self.cells.take(sentences)
        return Encoded(cells, self.word[members], self.words[sentences], vectors)


@dataclass(frozen=True, eq=False)
class Roles(Local):
    """For forests. A column of `counts` is a cell, which gives one role to one word."""

    roles: int
    role: np.ndarray  # per cell
    word: np.ndarray  # per cell: a row of `vectors`
    words: np.ndarray  # per sentence: how many it has
    vectors: np.ndarray
    weight = WEIGHT

    def log_linear(self, variance: float) -> ExactContextual:
        return ExactContextual(self)

    @property
    def size(self) -> np.ndarray:
        return np.ones(self.roles)

    def take(self, sentences: np.ndarray) -> Self:
        taken, words = super().take(sentences), stretches(self.words, sentences)
        cells, _ = renumbered(taken.counts.indices, len(self.role))
        new = np.zeros(len(self.vectors), np.int32)
        new[words] = np.arange(len(words))
        return replace(
            taken,
            counts=taken.counts[:, cells],
            role=self.role[cells],
            word=new[self.word[cells]],
            words=self.words[sentences],
            vectors=self.vectors[words],
        )
