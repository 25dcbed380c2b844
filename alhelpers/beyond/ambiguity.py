"""The ambiguities that a sentence leaves open: how each feature varies among its likely parses."""

from typing import Any

import numpy as np
from scipy import sparse

from alhelpers.forests.matrices import Local
from alhelpers.models import Distribution
from alhelpers.packed import kernels
from alhelpers.packed.layout import MEMBER, PATTERN, member_patterns
from alhelpers.packed.matrix import Packed
from alhelpers.packed.scaled import Scaled


class Ambiguities:
    """One matrix's ambiguities, with the indexing done once for all rounds."""

    def __init__(self, matrix: Packed):
        self.matrix = matrix
        self._pattern = member_patterns(matrix)
        self._indices = matrix.column.astype(np.int32), matrix.starts[:, MEMBER].astype(np.int32)
        self._unit = matrix.units()[matrix.column] if isinstance(matrix, Scaled) else None

    def variances(self, belief: Distribution) -> sparse.csr_array:
        """The variance of each column's count under `belief`, as (sentences, columns).

        It is exact for a feature with two adjacent counts, as nearly all have, and else a lower
        bound. For a user's, in its unit, it is the upper bound of Bhatia and Davis (2000).
        """
        rows = np.arange(len(belief.parses))
        mean = kernels.pattern_sums(self.matrix, rows, belief.p)
        if self._unit is None:
            fraction = mean - np.floor(mean)
            variance = (fraction * (1 - fraction)).take(self._pattern)
        else:
            below, above = (self.matrix.bounds.T - mean)[:, self._pattern] / self._unit
            variance = np.maximum(-below * above, 0)
        return sparse.csr_array((variance, *self._indices), (len(rows), len(self.matrix.size)))


class ForestAmbiguities:
    """The same from a forest's marginals."""

    def __init__(self, matrix: Local):
        self.matrix = matrix

    def variances(self, belief: Any) -> sparse.csr_array:
        likely = np.flatnonzero(belief.marginals > 1e-4)  # the others are most, and add nothing
        parts = self.matrix.parts_of(self.matrix.rows)[likely]
        cells = belief.marginals[likely], parts, np.searchsorted(likely, belief.graph.bounds)
        shape = len(belief.forests), self.matrix.counts.shape[0]
        mean = sparse.csr_array(cells, shape) @ self.matrix.counts
        fraction = mean.data - np.floor(mean.data)
        mean.data = fraction * (1 - fraction)
        return mean


def ambiguities_of(matrix: Packed | Local) -> Ambiguities | ForestAmbiguities:
    if isinstance(matrix, Local):
        return ForestAmbiguities(matrix)
    return Ambiguities(distinct_columns(matrix))


def distinct_columns(matrix: Packed) -> Packed:
    """The matrix with the columns merged that are equal over its own sentences.

    Packing keeps two features apart if any sentence of the corpus does, a test sentence too. The
    models cannot tell, but a score that is summed over columns would.
    """
    first, members = matrix.starts[:, PATTERN], matrix.starts[:, MEMBER]
    signature = np.zeros(len(matrix.size), np.uint64)
    marks = np.random.default_rng(0).integers(2**64, size=first[-1], dtype=np.uint64)
    np.add.at(signature, matrix.column, marks[member_patterns(matrix)])
    _, leaders, merged = np.unique(signature, return_index=True, return_inverse=True)
    kept = leaders[merged[matrix.column]] == matrix.column
    starts = matrix.starts.copy()
    starts[:, MEMBER] = np.concatenate([[0], np.cumsum(kept)])[members]
    return matrix._replace(
        starts=starts,
        column=merged[matrix.column[kept]].astype(matrix.column.dtype),
        member_of=matrix.member_of[kept],
        size=np.bincount(merged, matrix.size).astype(matrix.size.dtype),
    )
