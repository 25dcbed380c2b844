"""`numerics.ambiguity` on a packed matrix."""

import numpy as np
from scipy import sparse

from alhelpers.models import Distribution
from alhelpers.packed import kernels
from alhelpers.packed.layout import MEMBER, PATTERN, Layout, member_patterns


class PackedAmbiguities:
    """With the indexing done once for all rounds. Features that are no counts have `units`."""

    def __init__(self, matrix: Layout, has_units: bool = False):
        self.matrix = matrix = distinct_columns(matrix)
        self.size, self._pattern = matrix.size, member_patterns(matrix)
        self._indices = matrix.column.astype(np.int32), matrix.starts[:, MEMBER].astype(np.int32)
        self._unit = matrix.units()[matrix.column] if has_units else None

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


def distinct_columns(matrix: Layout) -> Layout:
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
