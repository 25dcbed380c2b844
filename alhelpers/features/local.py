"""Feature matrices over the hyperedges of forests, for a corpus with some too large to list."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

import joblib
import numpy as np
from scipy import sparse

from alhelpers.features.encoded import stretches
from alhelpers.features.hypergraph import Hypergraph, join
from alhelpers.features.packing import Packed

if TYPE_CHECKING:
    from alhelpers.features.unfolding import Unfolded


@dataclass(frozen=True, eq=False)
class OverForests:
    """Row k is `forests[k]`."""

    forests: Sequence["Unfolded"]
    key: str  # of all that it was made from

    @property
    def rows(self) -> np.ndarray:
        return np.arange(len(self.forests))

    def __iter__(self) -> Iterator[np.ndarray]:
        yield np.frombuffer(self.key.encode(), np.uint8)

    def take(self, sentences: np.ndarray) -> Self:
        """A copy that holds these sentences alone, in this order, with the same features."""
        forests = [self.forests[row] for row in sentences]
        return replace(self, forests=forests, key=joblib.hash((self.key, np.array(sentences))))

    def graph(self, sentences: np.ndarray, coarse: bool = False) -> Hypergraph:
        return _joined(tuple(self.forests[row] for row in sentences), coarse)


@lru_cache(4)  # each expert asks for the same ones
def _joined(forests: tuple["Unfolded", ...], coarse: bool) -> Hypergraph:
    return join([forest.coarse[0] if coarse else forest.graph for forest in forests])


@dataclass(frozen=True, eq=False)
class Local(OverForests):
    """Each hyperedge has a part, and each part its features: so this expert is exact."""

    parts: Sequence[np.ndarray]  # by sentence, each hyperedge's row in `counts`
    coarse: Sequence[np.ndarray]  # the same for the coarse graphs, or none if they will not do
    counts: sparse.csr_array  # (parts, columns)

    @property
    def size(self) -> np.ndarray:
        return np.ones(self.counts.shape[1])

    def parts_of(self, sentences: np.ndarray, coarse: bool = False) -> np.ndarray:
        own = [(self.coarse if coarse else self.parts)[row] for row in sentences]
        return np.concatenate([np.zeros(0, np.int32), *own])

    def take(self, sentences: np.ndarray) -> Self:
        kept, new = _renumbered(self.parts_of(sentences), self.counts.shape[0])
        parts = [new.take(self.parts[row]) for row in sentences]
        coarse = [new.take(self.coarse[row]) for row in sentences] if self.coarse else ()
        taken = super().take(sentences)
        return replace(taken, parts=parts, coarse=coarse, counts=self.counts[kept])


@dataclass(frozen=True, eq=False)
class Roles(Local):
    """The encoder's. A column of `counts` is a cell, which gives one role to one word."""

    roles: int
    role: np.ndarray  # per cell
    word: np.ndarray  # per cell: a row of `vectors`
    words: np.ndarray  # per sentence: how many it has
    vectors: np.ndarray

    @property
    def size(self) -> np.ndarray:
        return np.ones(self.roles)

    def take(self, sentences: np.ndarray) -> Self:
        taken, words = super().take(sentences), stretches(self.words, sentences)
        cells, _ = _renumbered(taken.counts.indices, len(self.role))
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


@dataclass(frozen=True, eq=False)
class Listed(OverForests):
    """A feature set that needs whole parses. It has no opinion on a forest too large to list."""

    packed: Packed  # of the listed sentences

    @property
    def size(self) -> Any:
        return self.packed.size

    def rows_of(self, sentences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of these sentences are listed, and the rows of those in `packed`."""
        listed = np.array([forest.listed for forest in self.forests], bool)
        return listed[sentences], (np.cumsum(listed) - 1)[sentences][listed[sentences]]

    def take(self, sentences: np.ndarray) -> Self:
        return replace(super().take(sentences), packed=self.packed.take(self.rows_of(sentences)[1]))


def _renumbered(used: np.ndarray, among: int) -> tuple[np.ndarray, np.ndarray]:
    """The numbers that are used, and by old number the new one. `np.unique` would sort them all."""
    kept = np.zeros(among, bool)
    kept[used] = True
    return np.flatnonzero(kept), np.cumsum(kept, dtype=np.int32) - 1
