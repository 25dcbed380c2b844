"""Feature matrices over the hyperedges of forests, for a corpus with some too large to list."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, NoReturn, Self

import joblib
import numpy as np
from scipy import sparse

from alhelpers.errors import AlhelpersError
from alhelpers.models import Model
from alhelpers.packed.matrix import Packed
from alworkbench.experts.forests.exact import Exact, OnLists
from alworkbench.experts.forests.hypergraph import Hypergraph, join
from alworkbench.experts.forests.unfolding import Unfolded


@dataclass(frozen=True, eq=False)
class OverForests:
    """Row k is `forests[k]`."""

    forests: Sequence[Unfolded]
    key: str  # of all that it was made from
    weight, earns_weight, lists_parses = 1.0, False, False

    def parses(self, sentences: np.ndarray) -> np.ndarray:
        return np.array([self.forests[row].count for row in sentences], float)

    @property
    def rows(self) -> np.ndarray:
        return np.arange(len(self.forests))

    @property
    def arrays(self) -> Sequence[np.ndarray]:
        return [np.frombuffer(self.key.encode(), np.uint8)]

    def take(self, sentences: np.ndarray) -> Self:
        """A copy that holds these sentences alone, in this order, with the same features."""
        forests = [self.forests[row] for row in sentences]
        return replace(self, forests=forests, key=joblib.hash((self.key, np.array(sentences))))

    def graph(self, sentences: np.ndarray, coarse: bool = False) -> Hypergraph:
        return _joined(tuple(self.forests[row] for row in sentences), coarse)


@lru_cache(4)  # each expert asks for the same ones
def _joined(forests: tuple[Unfolded, ...], coarse: bool) -> Hypergraph:
    return join([forest.coarse[0] if coarse else forest.graph for forest in forests])


@dataclass(frozen=True, eq=False)
class Local(OverForests):
    """Each hyperedge has a part, and each part its features: so this expert is exact."""

    parts: Sequence[np.ndarray]  # by sentence, each hyperedge's row in `counts`
    coarse: Sequence[np.ndarray]  # the same for the coarse graphs, or none if they will not do
    counts: sparse.csr_array  # (parts, columns)
    votes = True

    def log_linear(self, variance: float) -> Exact:
        return Exact(self, variance)

    def with_weights(self, weights: Any) -> Model:
        return partial(Exact, variance=0, mean=weights)

    def ambiguities(self) -> "ForestAmbiguities":
        return ForestAmbiguities(self)

    def uses(self) -> np.ndarray:
        """In an average tree: most of a forest's features are in hardly any."""
        shares = Exact(self).predict(self.rows).marginals
        return np.bincount(self.parts_of(self.rows), shares, self.counts.shape[0]) @ self.counts

    def feature_of(self, column: int) -> int:
        """Its place in the vocabulary."""
        return column

    @property
    def size(self) -> np.ndarray:
        return np.ones(self.counts.shape[1])

    def parts_of(self, sentences: np.ndarray, coarse: bool = False) -> np.ndarray:
        each = [(self.coarse if coarse else self.parts)[row] for row in sentences]
        return np.concatenate([np.zeros(0, np.int32), *each])

    def take(self, sentences: np.ndarray) -> Self:
        kept, new = renumbered(self.parts_of(sentences), self.counts.shape[0])
        parts = [new.take(self.parts[row]) for row in sentences]
        coarse = [new.take(self.coarse[row]) for row in sentences] if self.coarse else ()
        taken = super().take(sentences)
        return replace(taken, parts=parts, coarse=coarse, counts=self.counts[kept])


@dataclass(frozen=True, eq=False)
class Listed(OverForests):
    """A feature set that needs whole parses. It has no opinion on a forest too large to list."""

    packed: Packed  # of the listed sentences
    votes = False

    def log_linear(self, variance: float) -> OnLists:
        return OnLists(self, lambda packed: packed.log_linear(variance))

    def with_weights(self, weights: np.ndarray) -> Model:
        return partial(OnLists, model=self.packed.with_weights(weights))

    def ambiguities(self) -> NoReturn:
        raise AlhelpersError(
            "Only an exact expert knows the ambiguities of a forest. Put one first."
        )

    def uses(self) -> np.ndarray:
        return self.packed.uses()

    @property
    def size(self) -> Any:
        return self.packed.size

    def rows_of(self, sentences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of these sentences are listed, and the rows of those in `packed`."""
        listed = np.array([forest.listed for forest in self.forests], bool)
        return listed[sentences], (np.cumsum(listed) - 1)[sentences][listed[sentences]]

    def take(self, sentences: np.ndarray) -> Self:
        return replace(super().take(sentences), packed=self.packed.take(self.rows_of(sentences)[1]))


class ForestAmbiguities:
    """`numerics.ambiguity` from a forest's marginals."""

    def __init__(self, matrix: Local):
        self.matrix, self.size = matrix, matrix.size

    def variances(self, belief: Any) -> sparse.csr_array:
        likely = np.flatnonzero(belief.marginals > 1e-4)  # the others are most, and add nothing
        parts = self.matrix.parts_of(self.matrix.rows)[likely]
        cells = belief.marginals[likely], parts, np.searchsorted(likely, belief.graph.bounds)
        shape = len(belief.forests), self.matrix.counts.shape[0]
        mean = sparse.csr_array(cells, shape) @ self.matrix.counts
        fraction = mean.data - np.floor(mean.data)
        mean.data = fraction * (1 - fraction)
        return mean


def renumbered(used: np.ndarray, among: int) -> tuple[np.ndarray, np.ndarray]:
    """The numbers that are used, and by old number the new one. `np.unique` would sort them all."""
    kept = np.zeros(among, bool)
    kept[used] = True
    return np.flatnonzero(kept), np.cumsum(kept, dtype=np.int32) - 1
