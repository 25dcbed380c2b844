"""Feature matrices over the hyperedges of forests, for a corpus with some too large to list."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse

from alhelpers.features.hypergraph import Hypergraph, join
from alhelpers.features.packing import Packed

if TYPE_CHECKING:
    from alhelpers.features.unfolding import Unfolded


@dataclass(frozen=True, eq=False)
class OverForests:
    """Row k is `forests[k]`, which was at `places[k]` when the matrix was made."""

    forests: Sequence["Unfolded"]
    places: np.ndarray
    key: str  # of all that it was made from

    @property
    def rows(self) -> np.ndarray:
        return np.arange(len(self.forests))

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter((np.frombuffer(self.key.encode(), np.uint8), self.places))

    def take(self, sentences: np.ndarray) -> Self:
        forests = [self.forests[row] for row in sentences]
        return replace(self, forests=forests, places=self.places[sentences])

    def graph(self, sentences: np.ndarray, coarse: bool = False) -> Hypergraph:
        return _joined(tuple(self.forests[row] for row in sentences), coarse)


@lru_cache(3)  # each expert asks for the same ones
def _joined(forests: tuple["Unfolded", ...], coarse: bool) -> Hypergraph:
    return join([forest.coarse[0] if coarse else forest.graph for forest in forests])


@dataclass(frozen=True, eq=False)
class Local(OverForests):
    """Each hyperedge has a part, and each part its features: so this expert is exact."""

    parts: Sequence[np.ndarray]  # by place, each hyperedge's row in `counts`
    coarse: Sequence[np.ndarray]  # the same for the coarse graphs, or none if they will not do
    counts: sparse.csr_array  # (parts, columns)

    @property
    def size(self) -> np.ndarray:
        return np.ones(self.counts.shape[1])

    def parts_of(self, sentences: np.ndarray, coarse: bool = False) -> np.ndarray:
        own = [(self.coarse if coarse else self.parts)[place] for place in self.places[sentences]]
        return np.concatenate([np.zeros(0, np.int32), *own])


@dataclass(frozen=True, eq=False)
class Roles(Local):
    """The encoder's. A column of `counts` is a cell, which gives one role to one word."""

    role: np.ndarray  # per cell
    word: np.ndarray  # per cell: a row of `vectors`
    sentence: np.ndarray  # per row of `vectors`: its place
    vectors: np.ndarray

    @property
    def size(self) -> np.ndarray:
        return np.ones(self.role.max(initial=-1) + 1)


@dataclass(frozen=True, eq=False)
class Listed(OverForests):
    """A feature set that needs whole parses. It has no opinion on a forest too large to list."""

    packed: Packed
    row: np.ndarray  # by place, the row in `packed`, or else -1

    @property
    def size(self) -> Any:
        return self.packed.size
