"""Packing a sparse table of candidates, in time and memory that are linear in its entries.

`packing` searches each sentence for its nearest pairs of parses, which is quadratic. Here each
candidate is simply stored as its difference from the one before it, and nothing is shared.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from alhelpers.numerics.arrays import places_in
from alhelpers.packed import packing
from alhelpers.packed.layout import EDGE, GROUP, PARSE, PATTERN, TERM
from alhelpers.packed.matrix import Packed
from alhelpers.packed.scaled import Scaled


def pack(values: sparse.csr_array, parses: np.ndarray) -> tuple[Scaled, np.ndarray]:
    """`values` has a row for each candidate, in items of these sizes.

    Returns the matrix, and which features are its columns: those that vary within some item.
    """
    item, place = np.repeat(np.arange(len(parses)), parses), places_in(parses)
    rows = np.arange(len(item))
    steps = (values - values[rows - (place > 0)]).sorted_indices().tocoo()
    varies = np.bincount(steps.col, minlength=values.shape[1]) > 0
    varying, column = np.flatnonzero(varies), (np.cumsum(varies) - 1)[steps.col]
    width = max(len(varying), 1)
    # A pattern is one feature within one item.
    patterns, pattern = np.unique(item[steps.row] * width + column, return_inverse=True)
    widths = np.bincount(patterns // width, minlength=len(parses))
    terms = np.bincount(steps.row, minlength=len(item))
    groups = -(-terms // GROUP)
    slot = GROUP * (np.cumsum(groups) - groups)[steps.row] + places_in(terms)
    term_pattern, term_count = np.zeros(GROUP * groups.sum(), int), np.zeros(GROUP * groups.sum())
    term_pattern[slot], term_count[slot] = places_in(widths)[pattern], steps.data
    arrays = {
        "child": place,
        "parent": np.maximum(place - 1, 0),
        "edge": 2 * place,
        "column": patterns % width,
        "member_of": places_in(widths),
        "mass": np.ones(len(patterns)),
        "bounds": _bounds(values, steps, rows - place, pattern),
        "term_edge": np.repeat(2 * place, groups),
        "term_pattern": term_pattern.reshape(-1, GROUP),
        "term_count": term_count.reshape(-1, GROUP),
    }
    lengths = parses, widths, np.bincount(item, groups, len(parses)), widths, 2 * parses
    return Scaled(
        *packing.assemble(np.column_stack(lengths), arrays, np.ones(len(varying)))
    ), varying


def _bounds(
    values: sparse.csr_array, steps: sparse.coo_array, first: np.ndarray, pattern: np.ndarray
) -> np.ndarray:
    """A feature takes each of its values in the first candidate, or where it has just changed."""
    low, high = np.zeros((2, pattern.max(initial=-1) + 1))
    if steps.nnz:
        reached = values[steps.row, steps.col] - values[first[steps.row], steps.col]
        np.minimum.at(low, pattern, reached)
        np.maximum.at(high, pattern, reached)
    return np.column_stack([low, high])


def is_chain(matrix: Packed) -> bool:
    """Whether each candidate follows the one before it, and each pattern is one feature."""
    place = places_in(matrix.parses(matrix.rows))
    wanted = place, np.maximum(place - 1, 0), 2 * place, np.ones(len(matrix.column))
    stored = matrix.child, matrix.parent, matrix.edge, matrix.mass
    return all(map(np.array_equal, wanted, stored))


def union(matrices: Sequence[Packed]) -> Packed:
    """The matrices side by side."""
    united = (_joined if all(map(is_chain, matrices)) else packing.union)(matrices)
    return Scaled(*united) if any(matrix.earns_weight for matrix in matrices) else united


def _joined(matrices: Sequence[Packed]) -> Packed:
    """Chains are joined as they are, with no item unpacked."""
    each = np.array([np.diff(matrix.starts, axis=0) for matrix in matrices])
    lengths, rows = each.sum(axis=0), matrices[0].rows
    lengths[:, [PARSE, EDGE]] = each[0][:, [PARSE, EDGE]]
    arrays = {name: getattr(matrices[0], name) for name in ("child", "parent", "edge")}
    widths = each[:, :, PATTERN]
    earlier, columns = np.cumsum(widths, axis=0) - widths, 0
    shifted = []
    for matrix, sizes, before in zip(matrices, each, earlier, strict=True):
        term_pattern = matrix.term_pattern + np.repeat(before, sizes[:, TERM])[:, None]
        shifted.append(matrix._replace(column=matrix.column + columns, term_pattern=term_pattern))
        columns += len(matrix.size)
    for kind, names in {
        PATTERN: ("column", "mass", "bounds"),
        TERM: ("term_edge", "term_pattern", "term_count"),
    }.items():
        owners = np.concatenate([np.repeat(rows, sizes[:, kind]) for sizes in each])
        by_item = np.argsort(owners, kind="stable")
        for name in names:
            arrays[name] = np.concatenate([getattr(m, name) for m in shifted])[by_item]
    arrays["member_of"] = places_in(lengths[:, PATTERN])
    return packing.assemble(lengths, arrays, np.ones(columns))
