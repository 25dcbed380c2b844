"""The ambiguities that a sentence leaves open: how each feature varies among its likely parses."""

import numpy as np
from scipy import sparse

from alhelpers import kernels
from alhelpers.distribution import Distribution
from alhelpers.packing import MEMBER, PATTERN, Packed


def open_ambiguities(matrix: Packed, belief: Distribution) -> sparse.csr_array:
    """The variance of each column's count under `belief`, as (sentences, columns).

    It is exact for a feature with two adjacent counts, as nearly all have, and else a lower bound.
    """
    first, rows = matrix.starts[:, PATTERN], np.arange(len(belief.parses))
    # Give each pattern a column of its own, and the sum over sentences keeps them apart.
    own, starts = np.arange(first[-1]), matrix.starts.copy()
    starts[:, MEMBER] = first
    apart = matrix._replace(
        starts=starts,
        column=own.astype(matrix.column.dtype),
        member_of=(own - np.repeat(first[:-1], np.diff(first))).astype(matrix.member_of.dtype),
        size=np.ones(len(own), matrix.size.dtype),
    )
    mean = kernels.feature_sums(apart, rows, belief.p)
    fraction = mean - np.floor(mean)
    members = matrix.starts[:, MEMBER]
    pattern = matrix.member_of + np.repeat(first[:-1], np.diff(members))
    cells = (fraction * (1 - fraction))[pattern], matrix.column.astype(int), members
    return sparse.csr_array(cells, (len(rows), len(matrix.size)))


def distinct_columns(matrix: Packed) -> Packed:
    """The matrix with the columns merged that are equal over its own sentences.

    Packing keeps two features apart if any sentence of the corpus does, a test sentence too. The
    models cannot tell, but a score that is summed over columns would.
    """
    first, members = matrix.starts[:, PATTERN], matrix.starts[:, MEMBER]
    pattern = matrix.member_of + np.repeat(first[:-1], np.diff(members))
    signature = np.zeros(len(matrix.size), np.uint64)
    marks = np.random.default_rng(0).integers(2**64, size=first[-1], dtype=np.uint64)
    np.add.at(signature, matrix.column, marks[pattern])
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
