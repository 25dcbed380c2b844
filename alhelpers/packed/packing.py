"""Packing each sentence's counts into a `Layout`, and joining packed matrices."""

from collections.abc import Mapping, Sequence

import numpy as np

from alhelpers.numerics.arithmetic import kernel
from alhelpers.packed.layout import EDGE, GROUP, PARSE, PARTS, PATTERN, part, unpack
from alhelpers.packed.matrix import Packed

_SEARCHED = 500  # parses. The search for a spanning tree is quadratic, so more form a chain


def pack(
    sentences: Sequence[tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]], features: int
) -> tuple[Packed, np.ndarray]:
    """Pack each sentence's (feature ids, their patterns, `span` of the patterns).

    Returns the matrix, and the column of each feature.
    """
    if not sentences:  # the arrays must still have their shapes
        nothing = np.zeros(0, int)
        return pack([(nothing, nothing, span(np.zeros((2, 0))))], 0)[0].take(nothing), nothing
    column = _merge_equal([(ids, pattern) for ids, pattern, _ in sentences], features)
    parts = []
    for ids, pattern, tree in sentences:
        columns, first = np.unique(column[ids], return_index=True)
        members = {
            "column": columns.astype(np.uint32),
            "member_of": pattern[first],
            "mass": np.bincount(pattern),
        }
        parts.append(tree | members)
    return join(parts, np.bincount(column)), column


def join(parts: Sequence[dict[str, np.ndarray]], size: np.ndarray) -> Packed:
    lengths = [
        [len(one[names[0]]) for names in PARTS.values()] + [one["edge"].max() // 2 * 2 + 2]
        for one in parts
    ]
    names = [name for names in PARTS.values() for name in names]
    arrays = {name: np.concatenate([one[name] for one in parts]) for name in names}
    return assemble(np.array(lengths), arrays, size)


def assemble(lengths: np.ndarray, arrays: Mapping[str, np.ndarray], size: np.ndarray) -> Packed:
    """The matrix whose sentences have these stretches of the arrays, each in its shortest type."""
    # Unsigned indices spare Numba its test for negative ones, and short ones spare the cache.
    short = lengths[:, [PARSE, PATTERN, EDGE]].max(initial=0) < 2**16
    counts = arrays["term_count"]
    small = np.all(abs(counts) < 2**7) and np.array_equal(counts, counts.astype(np.int8))
    types = {
        "column": np.uint32,
        "term_count": np.int8 if small else np.float64,
        "bounds": np.float32 if small else np.float64,
        "mass": np.float32,
    }
    typed = {
        name: array.astype(types.get(name, np.uint16 if short else np.uint32), order="C")
        for name, array in arrays.items()
    }
    starts = np.cumsum(np.vstack([np.zeros(5, int), lengths.astype(int)]), axis=0)
    return Packed(starts=starts, size=size.astype(np.float32), **typed)


def union(matrices: Sequence[Packed]) -> Packed:
    """The matrices side by side, along the spanning trees of the first."""
    offsets = np.cumsum([0] + [len(matrix.size) for matrix in matrices])
    parts = []
    for s in matrices[0].rows:
        blocks = [unpack(matrix, s) for matrix in matrices]
        widths = np.cumsum([0] + [block.shape[1] for block in blocks])
        tree = part(matrices[0], "child", s), part(matrices[0], "parent", s)
        shifts = {"column": offsets, "member_of": widths, "mass": 0 * widths}
        parts.append(
            span(np.hstack(blocks), tree)
            | {
                name: np.concatenate([part(m, name, s) + shift[k] for k, m in enumerate(matrices)])
                for name, shift in shifts.items()
            }
        )
    return join(parts, np.concatenate([matrix.size for matrix in matrices]))


def span(
    patterns: np.ndarray, tree: tuple[np.ndarray, np.ndarray] | None = None
) -> dict[str, np.ndarray]:
    """One sentence's (parses, patterns) counts as a spanning tree of distinct differences."""
    if tree is None and len(patterns) > _SEARCHED:
        tree = np.arange(len(patterns)), np.arange(-1, len(patterns) - 1).clip(0)
    child, parent = tree or _by_depth(*_spanning_tree(np.array(patterns, order="C")))
    steps = patterns[child] - patterns[parent]
    seen = {steps[0].tobytes(): 0}
    distinct, edge = [steps[0]], []
    for step in steps:
        if step.tobytes() not in seen:
            seen[step.tobytes()] = 2 * len(distinct)
            seen[(0 - step).tobytes()] = 2 * len(distinct) + 1  # -step would have -0.0 in it
            distinct.append(step)
        edge.append(seen[step.tobytes()])
    bounds = np.column_stack([patterns.min(axis=0), patterns.max(axis=0)]) - patterns[0, :, None]
    arrays = {"child": child, "parent": parent, "edge": np.array(edge), "bounds": bounds}
    return arrays | _terms(np.array(distinct))


def _terms(edges: np.ndarray) -> dict[str, np.ndarray]:
    rows, columns = np.nonzero(edges)
    counts = edges[rows, columns]
    fill = np.repeat(np.arange(len(edges)), -np.count_nonzero(edges, axis=1) % GROUP)
    rows = np.concatenate([rows, fill])
    columns = np.concatenate([columns, np.arange(len(fill)) % max(edges.shape[1], 1)])
    counts = np.concatenate([counts, np.zeros(len(fill), edges.dtype)])
    # Neighbouring groups should add to different cells, or each waits for the one before it.
    groups = np.argsort(rows, kind="stable").reshape(-1, GROUP)
    order = np.random.default_rng(0).permutation(groups)
    index = np.min_scalar_type(max(2 * len(edges), edges.shape[1]))  # a corpus has millions
    return {
        "term_edge": 2 * rows[order[:, 0]].astype(index),
        "term_pattern": columns[order].astype(index),
        "term_count": counts[order],
    }


@kernel
def _spanning_tree(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Prim's algorithm under Hamming distance. The first parse is its own parent."""
    n, width = counts.shape
    child, parent = np.zeros(n, np.int64), np.zeros(n, np.int64)
    nearest, distance = np.zeros(n, np.int64), np.full(n, width + 1)
    distance[0] = -1  # marks a parse that is in the tree
    for step in range(1, n):
        last, best = counts[child[step - 1]], -1
        for i in range(n):
            if distance[i] >= 0:
                row, differences = counts[i], np.int32(0)
                for j in range(width):
                    differences = np.int32(differences + np.int32(row[j] != last[j]))
                if differences < distance[i]:
                    distance[i], nearest[i] = differences, child[step - 1]
                if best < 0 or distance[i] < distance[best]:
                    best = i
        child[step], parent[step], distance[best] = best, nearest[best], -1
    return child, parent


def _by_depth(child: np.ndarray, parent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The steps of a tree in an order in which one seldom waits for the one before it."""
    depth = [0] * len(child)
    for this, earlier in zip(child.tolist()[1:], parent.tolist()[1:], strict=True):
        depth[this] = depth[earlier] + 1
    order = np.argsort(np.array(depth)[child], kind="stable")
    return child[order], parent[order]


def _merge_equal(sentences: Sequence[tuple[np.ndarray, np.ndarray]], features: int) -> np.ndarray:
    """Split the features by each sentence in turn. Those never split apart share a column."""
    group, groups = np.zeros(features, np.int64), 1
    for ids, pattern in sentences:
        split, which = np.unique(group[ids] << 24 | pattern, return_inverse=True)
        group[ids] = groups + which
        groups += len(split)
    # Frequent columns go first, so that their weights stay in the processor's cache.
    _, first, column = np.unique(group, return_index=True, return_inverse=True)
    frequency = np.bincount(np.concatenate([ids for ids, _ in sentences]), minlength=features)
    return np.argsort(np.argsort(-frequency[first], kind="stable"))[column]
