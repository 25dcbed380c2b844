"""Feature matrices whose cells hold vectors. They are kept as lookups, and never written out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from alhelpers.models import Distribution, Model
from alhelpers.numerics.arrays import stretches
from alhelpers.packed.ambiguity import PackedAmbiguities
from alhelpers.packed.layout import MEMBER
from alhelpers.packed.matrix import Fixed, Packed
from alworkbench.experts.encoder.expert import Contextual, ExactContextual, predict
from alworkbench.experts.encoder.projection import Projection
from alworkbench.experts.forests.matrices import Local, renumbered

EXPERT = "encoder"  # its name among the feature sets
WEIGHT = 4.0  # in the product, where each of the other experts has 1
Trained = tuple[np.ndarray, Projection]  # a row of weights for each role, and what they assume


@dataclass(frozen=True, eq=False)
class Encoded:
    """For lists. A column of `cells` is a role, and each member gives one to a word."""

    cells: Packed
    word: np.ndarray  # per member: the word's place in its sentence
    words: np.ndarray  # per sentence: how many it has
    vectors: np.ndarray  # (all sentences' words, the encoder's width)
    weight, votes, earns_weight, lists_parses = WEIGHT, True, False, True

    def log_linear(self, variance: float) -> Contextual:
        """Its prior has a variance of its own."""
        return Contextual(self)

    def with_weights(self, weights: Trained) -> Model:
        return partial(Fixed, weights=weights)

    def predict(self, sentences: np.ndarray, weights: Trained) -> Distribution:
        return predict(self, sentences, *weights)

    def ambiguities(self) -> PackedAmbiguities:
        return self.cells.ambiguities()

    def uses(self) -> np.ndarray:
        return self.cells.uses()

    @property
    def size(self) -> np.ndarray:
        return self.cells.size

    @property
    def rows(self) -> np.ndarray:
        return self.cells.rows

    @cached_property
    def lookup(self) -> np.ndarray:
        """Each member's row in `vectors`."""
        first, members = np.cumsum(self.words) - self.words, np.diff(self.cells.starts[:, MEMBER])
        return (self.word + np.repeat(first, members)).astype(np.uint32)

    @property
    def arrays(self) -> Sequence[np.ndarray]:
        return *self.cells, self.word, self.words, self.vectors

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

    def with_weights(self, weights: Trained) -> Model:
        return partial(ExactContextual, variance=0, mean=weights[0], projection=weights[1])

    def feature_of(self, column: int) -> int:
        return self.role[column]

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
