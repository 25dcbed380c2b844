"""The inner loops: scoring a packed sentence, its transpose, and the solver built on them.

They share one file because Numba's cache does not notice a change in a function that is called
from another file. `dual` states the objective.

Selection turns a difference in the last bit into another batch, so the arithmetic is the same on
every processor: no `fastmath`, sums in a written order, and our own `exp` and `log`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, overload
from numpy import ndarray

from alhelpers.numerics.arithmetic import TINY, exp, kernel, log
from alhelpers.packed.layout import EDGE, GROUP, MEMBER, PARSE, PATTERN, TERM, Layout

# A step of a kernel allocates nothing, so it can do without Numba's costly reference counts.
# Python never calls one, and wrappers take long to compile.
_BARE: Any = {"forceinline": True, "_nrt": False, "error_model": "numpy"}
_BARE |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
step = numba.njit(**_BARE)


_AHEAD = 256  # bytes of each array. From there the processor goes on by itself
_LANES = 256  # running sums, which the processor can work on side by side


class Dense(NamedTuple):
    """Weights for cells that hold vectors. A member scores its column's row times its word's."""

    table: ndarray  # (columns, width)
    vectors: ndarray  # (words, width)
    word: ndarray  # per member. A sentence's members are in the order of their columns
    total: ndarray  # (width): work space


Weights = Any  # an array with one for each column, or `Dense`


class Dual(NamedTuple):
    """The solver's state. Entries of sentences that are not annotated stay at zero."""

    weights: Weights  # per column: the sum of its features' weights
    alpha: ndarray  # per parse: the dual variable, a distribution over each sentence
    gold: ndarray  # per sentence
    entropy: ndarray  # per sentence: of alpha
    gap: ndarray  # per sentence: KL(alpha || P) when last measured
    work: ndarray  # per sentence: about how long a visit takes


class Scratch(NamedTuple):
    """Work space for one sentence at a time."""

    patterns: ndarray
    squares: ndarray
    edges: ndarray
    scores: ndarray
    p: ndarray
    step: ndarray
    slopes: ndarray
    bends: ndarray


@kernel
def _scratch(starts: ndarray, sentences: ndarray) -> Scratch:
    a = b = c = 0
    for s in sentences:
        a = max(a, starts[s + 1, PATTERN] - starts[s, PATTERN])
        b = max(b, starts[s + 1, EDGE] - starts[s, EDGE])
        c = max(c, starts[s + 1, PARSE] - starts[s, PARSE])
    scores, p, move, slopes, bends = np.zeros(c), np.zeros(c), np.zeros(c), np.zeros(c), np.zeros(c)
    return Scratch(np.zeros(a), np.zeros(a), np.zeros(b), scores, p, move, slopes, bends)


@step
def _sum(n: int, values: ndarray) -> float:
    """Four running sums, so that an addition need not wait for the one before it."""
    a = b = c = d = 0.0
    for i in range(n // 4):
        a += values[4 * i]
        b += values[4 * i + 1]
        c += values[4 * i + 2]
        d += values[4 * i + 3]
    for i in range(n // 4 * 4, n):
        a += values[i]
    return (a + b) + (c + d)


@step
def _dot(n: int, x: ndarray, y: ndarray) -> float:
    a = b = c = d = 0.0
    for i in range(n // 4):
        a += x[4 * i] * y[4 * i]
        b += x[4 * i + 1] * y[4 * i + 1]
        c += x[4 * i + 2] * y[4 * i + 2]
        d += x[4 * i + 3] * y[4 * i + 3]
    for i in range(n // 4 * 4, n):
        a += x[i] * y[i]
    return (a + b) + (c + d)


@step
def _range(starts: ndarray, s: int, kind: int) -> tuple[np.uint64, np.uint64]:
    return np.uint64(starts[s, kind]), np.uint64(starts[s + 1, kind])


@step
def _count(starts: ndarray, s: int, kind: int) -> int:
    return starts[s + 1, kind] - starts[s, kind]


@intrinsic
def _prefetch(typing_context: Any, array: Any, byte: Any) -> tuple:
    """C's `__builtin_prefetch(array + byte)`, which Numba lacks. No address is an error.

    An intrinsic returns its signature, and a function that writes its LLVM instructions.
    """

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        (array_type, _), (array_value, offset) = signature.args, arguments
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        start = context.make_array(array_type)(context, builder, array_value).data
        address = builder.gep(builder.bitcast(start, pointer), [offset])
        function_type = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [pointer], function_type)
        to_read, soon, as_data = flag(0), flag(2), flag(1)
        builder.call(prefetch, [address, to_read, soon, as_data])

    return numba.void(array, numba.int64), write


@step
def _fetch(array: ndarray, start: int, end: int) -> None:
    first = start * array.strides[0]
    for byte in range(first, min(end * array.strides[0], first + _AHEAD), 64):
        _prefetch(array, byte)  # type: ignore[call-arg]  # Numba gives the context


@step
def _look_ahead(m: Layout, s: int, alpha: ndarray) -> None:
    """Sentences come in a random order, so the processor cannot guess what is read next."""
    start, end = m.starts[s, MEMBER], m.starts[s + 1, MEMBER]
    _fetch(m.column, start, end)
    _fetch(m.member_of, start, end)
    start, end = m.starts[s, TERM], m.starts[s + 1, TERM]
    _fetch(m.term_edge, start, end)
    _fetch(m.term_pattern, start, end)
    _fetch(m.term_count, start, end)
    start, end = m.starts[s, PARSE], m.starts[s + 1, PARSE]
    _fetch(m.child, start, end)
    _fetch(m.parent, start, end)
    _fetch(m.edge, start, end)
    _fetch(alpha, start, end)
    _fetch(m.mass, m.starts[s, PATTERN], m.starts[s + 1, PATTERN])


def _by_weights(for_array: Callable, for_dense: Callable) -> Callable:
    """One step in two versions. Numba compiles in that which suits the type of its `weights`.

    An encoder's vectors differ between processors anyway, so the dense one may sum in any order.
    """

    def either(m: Layout, s: int, weights: Weights, w: Any) -> None:
        raise NotImplementedError("Only a kernel can call this.")

    @overload(either, _BARE, strict=False)
    def if_array(m: Any, s: Any, weights: Any, w: Any) -> Callable | None:
        return for_array if isinstance(weights, numba.types.Array) else None

    @overload(either, _BARE | {"fastmath": True}, strict=False)
    def if_dense(m: Any, s: Any, weights: Any, w: Any) -> Callable | None:
        return for_dense if isinstance(weights, numba.types.NamedTuple) else None

    return either


def _gather_dense(m: Layout, s: int, weights: Dense, patterns: ndarray) -> None:
    for c in range(_count(m.starts, s, PATTERN)):
        patterns[c] = 0.0
    for k in range(*_range(m.starts, s, MEMBER)):
        column, word, total = m.column[k], weights.word[k], np.float32(0)
        for j in range(len(weights.total)):
            total += weights.table[column, j] * weights.vectors[word, j]
        patterns[m.member_of[k]] += total


def _scatter_dense(m: Layout, s: int, weights: Dense, patterns: ndarray) -> None:
    for k in range(*_range(m.starts, s, MEMBER)):
        column, word, by = m.column[k], weights.word[k], np.float32(patterns[m.member_of[k]])
        if abs(by) > 1e-12:  # smaller numbers change nothing, and are slow
            for j in range(len(weights.total)):
                weights.table[column, j] += by * weights.vectors[word, j]


def _curvature_dense(m: Layout, s: int, weights: Dense, w: Scratch) -> float:
    (first, end), squares, total = _range(m.starts, s, MEMBER), np.float32(0), weights.total
    for k in range(first, end):
        word, by = weights.word[k], np.float32(w.patterns[m.member_of[k]])
        if abs(by) > 1e-12:
            for j in range(len(total)):
                total[j] += by * weights.vectors[word, j]
        if k + np.uint64(1) == end or m.column[k + np.uint64(1)] != m.column[k]:
            for j in range(len(total)):
                squares += total[j] * total[j]
                total[j] = 0
    return float(squares)


def _curvature_array(m: Layout, s: int, weights: Weights, w: Scratch) -> float:
    """The squared length of what `_scatter` would add for `w.patterns`."""
    width = _count(m.starts, s, PATTERN)
    for c in range(width):
        w.squares[c] = w.patterns[c] * w.patterns[c]
    return _dot(width, m.mass[m.starts[s, PATTERN] :], w.squares)


def _gather_array(m: Layout, s: int, weights: Weights, patterns: ndarray) -> None:
    """Columns to patterns."""
    for c in range(_count(m.starts, s, PATTERN)):
        patterns[c] = 0.0
    for k in range(*_range(m.starts, s, MEMBER)):
        patterns[m.member_of[k]] += weights[m.column[k]]


@step
def _spread(m: Layout, s: int, patterns: ndarray, edges: ndarray, scores: ndarray) -> float:
    """Patterns to parses. The first parse scores 0. Returns the highest score."""
    for e in range(_count(m.starts, s, EDGE)):
        edges[e] = 0.0
    for k in range(*_range(m.starts, s, TERM)):
        total = m.term_count[k, 0] * patterns[m.term_pattern[k, 0]]
        for j in range(1, GROUP):
            total += m.term_count[k, j] * patterns[m.term_pattern[k, j]]
        edges[m.term_edge[k]] += total
    for e in range(_count(m.starts, s, EDGE) // 2):
        edges[2 * e + 1] = -edges[2 * e]
    scores[0] = top = 0.0
    for k in range(*_range(m.starts, s, PARSE)):
        scores[m.child[k]] = score = scores[m.parent[k]] + edges[m.edge[k]]
        top = score if score > top else top
    return top


@step
def _collect(m: Layout, s: int, parses: ndarray, edges: ndarray, patterns: ndarray) -> None:
    """The transpose of `_spread`. It overwrites `parses`."""
    for e in range(_count(m.starts, s, EDGE)):
        edges[e] = 0.0
    for c in range(_count(m.starts, s, PATTERN)):
        patterns[c] = 0.0
    for back in range(_count(m.starts, s, PARSE) - 1):
        k = np.uint64(m.starts[s + 1, PARSE] - 1 - back)
        below = parses[m.child[k]]
        parses[m.parent[k]] += below
        edges[m.edge[k]] += below
    for e in range(_count(m.starts, s, EDGE) // 2):
        edges[2 * e] -= edges[2 * e + 1]
    for g in range(*_range(m.starts, s, TERM)):
        total = edges[m.term_edge[g]]
        for j in range(GROUP):
            patterns[m.term_pattern[g, j]] += m.term_count[g, j] * total


def _scatter_array(m: Layout, s: int, weights: Weights, patterns: ndarray) -> None:
    """The transpose of `_gather`, times each column's size."""
    for k in range(*_range(m.starts, s, MEMBER)):
        weights[m.column[k]] += m.size[m.column[k]] * patterns[m.member_of[k]]


_gather = _by_weights(_gather_array, _gather_dense)
_scatter = _by_weights(_scatter_array, _scatter_dense)
_curvature = _by_weights(_curvature_array, _curvature_dense)


@step
def _softmax(n: int, top: float, scores: ndarray, p: ndarray) -> None:
    """Fill `p` with probabilities, and turn `scores` into their logarithms."""
    for i in range(n):
        p[i] = exp(scores[i] - top)
    total = _sum(n, p)
    shift, scale = top + log(total), 1 / total
    for i in range(n):
        p[i] *= scale
        scores[i] -= shift


@kernel
def scores(m: Layout, sentences: ndarray, weights: Weights, normalised: bool) -> ndarray:
    """Of every parse of `sentences`, end to end: log P, or its score less the first parse's."""
    w, size = _scratch(m.starts, sentences), 0
    for s in sentences:
        size += _count(m.starts, s, PARSE)
    out, at = np.empty(size), 0
    for s in sentences:
        n = _count(m.starts, s, PARSE)
        _gather(m, s, weights, w.patterns)
        top = _spread(m, s, w.patterns, w.edges, w.scores)
        if normalised:
            _softmax(n, top, w.scores, w.p)
        for i in range(n):
            out[at + i] = w.scores[i]
        at += n
    return out


@kernel
def pattern_sums(m: Layout, sentences: ndarray, parses: ndarray) -> ndarray:
    """Σ parses[t] (f(t) - f(first parse)) for each pattern of the matrix."""
    w, out, at = _scratch(m.starts, sentences), np.zeros(len(m.mass)), 0
    for s in sentences:
        for i in range(_count(m.starts, s, PARSE)):
            w.p[i] = parses[at + i]
        _collect(m, s, w.p, w.edges, out[m.starts[s, PATTERN] :])
        at += _count(m.starts, s, PARSE)
    return out


@kernel
def add_sums(m: Layout, sentences: ndarray, parses: ndarray, weights: Weights) -> None:
    """Add Σ parses[t] (f(t) - f(first parse)) to the weights: the transpose of `scores`."""
    w, at = _scratch(m.starts, sentences), 0
    for s in sentences:
        for i in range(_count(m.starts, s, PARSE)):
            w.p[i] = parses[at + i]
        _collect(m, s, w.p, w.edges, w.patterns)
        _scatter(m, s, weights, w.patterns)
        at += _count(m.starts, s, PARSE)


@step
def _measure(m: Layout, s: int, weights: Weights, alpha: ndarray, w: Scratch) -> float:
    """Score a sentence into `w`, and return the cross entropy of P under `alpha`."""
    n = _count(m.starts, s, PARSE)
    _gather(m, s, weights, w.patterns)
    _softmax(n, _spread(m, s, w.patterns, w.edges, w.scores), w.scores, w.p)
    return -_dot(n, alpha, w.scores)


@step
def _ascend(
    m: Layout, s: int, variance: float, weights: Weights, alpha: ndarray, w: Scratch
) -> float:
    """Move a measured sentence's `alpha` towards P, and `weights` with it. Return its entropy."""
    n, width = _count(m.starts, s, PARSE), _count(m.starts, s, PATTERN)
    for i in range(n):
        w.step[i] = w.p[i] = w.p[i] - alpha[i]
    _collect(m, s, w.p, w.edges, w.patterns)
    rate = _line_search(n, alpha, w, variance * _curvature(m, s, weights, w))
    for i in range(n):
        alpha[i] += rate * w.step[i]
        w.p[i] = alpha[i] * log(alpha[i])
    for c in range(width):
        w.patterns[c] *= -rate * variance
    _scatter(m, s, weights, w.patterns)
    return -_sum(n, w.p)


@step
def _line_search(n: int, alpha: ndarray, w: Scratch, curvature: float) -> float:
    """The rate in (0, 1) that maximises the dual, by Newton's method kept inside a bracket."""
    low, high, rate = 0.0, 1.0, 0.3
    for _ in range(50):
        for i in range(n):
            moved = max(alpha[i] + rate * w.step[i], TINY)
            w.slopes[i] = w.step[i] * (w.scores[i] - log(moved))
            w.bends[i] = w.step[i] * w.step[i] / moved
        slope, bend = _sum(n, w.slopes) - rate * curvature, _sum(n, w.bends) + curvature + TINY
        if slope > 0:
            low = rate
        else:
            high = rate
        better = rate + slope / bend
        if not low <= better <= high:
            better = low + 0.2 * (high - low)
        elif abs(better - rate) < 0.5 * rate:
            return better
        rate = better
    return low


@kernel
def sweep(m: Layout, sentences: ndarray, dual: Dual, variance: float, threshold: float) -> float:
    """Measure each sentence's duality gap in turn, and ascend where that is worth the work.

    It is if the gap for each unit of work is over `threshold`.
    Returns the sentences' share of the objective, which is exact if nothing moved: the penalty
    is then half of Σ (score of the preferred parse - expected score under alpha).
    """
    w, objective = _scratch(m.starts, sentences), 0.0
    for k, s in enumerate(sentences):
        _look_ahead(m, sentences[min(k + 1, len(sentences) - 1)], dual.alpha)
        alpha = dual.alpha[m.starts[s, PARSE] :]
        cross = _measure(m, s, dual.weights, alpha, w)
        dual.gap[s] = cross - dual.entropy[s]
        objective += (cross - w.scores[dual.gold[s]]) / 2
        if dual.gap[s] > threshold * dual.work[s]:
            dual.entropy[s] = _ascend(m, s, variance, dual.weights, alpha, w)
    return objective


@kernel
def sweep_worst(
    m: Layout,
    sentences: ndarray,
    shares: ndarray,
    rng: np.random.Generator,
    dual: Dual,
    variance: float,
    threshold: float,
) -> None:
    """For each share, sweep that many of the sentences: those with the most gap for the work."""
    for share in shares:
        gaps, place = dual.gap[sentences] / dual.work[sentences], int((1 - share) * len(sentences))
        worst, count, least = np.empty_like(sentences), 0, _ranked(gaps.copy(), place)
        for k in range(len(sentences)):
            worst[count] = sentences[k]
            count += gaps[k] >= least
        _shuffle(worst[:count], rng)
        sweep(m, worst[:count], dual, variance, threshold)


@kernel
def _ranked(values: ndarray, place: int) -> float:
    """What sorting would put at `place`: a quickselect with no branch to mispredict in its loop.

    It overwrites `values`.
    """
    spare, n = np.empty_like(values), len(values)
    while True:
        pivot, below, above = values[n // 2], 0, 0
        for i in range(n):
            spare[above] = values[below] = value = values[i]
            below += value < pivot
            above += value > pivot
        if place < below:
            n = below
        elif place >= n - above:
            values, spare, place, n = spare, values, place - (n - above), above
        else:
            return pivot


@kernel
def squares(weights: ndarray, size: ndarray) -> float:
    """Σ w² over the features. A column's weight is shared among `size` of them."""
    lanes, whole = np.zeros(_LANES), len(weights) // _LANES * _LANES
    for start in range(0, whole, _LANES):
        w, n = weights[start:], size[start:]
        for j in range(_LANES):
            lanes[j] += w[j] * w[j] / n[j]
    for i in range(whole, len(weights)):
        lanes[0] += weights[i] * weights[i] / size[i]
    return _sum(_LANES, lanes)


@kernel
def _shuffle(values: ndarray, rng: np.random.Generator) -> None:
    """As `rng.shuffle` does it, which Numba's own copies draw for draw, but slowly."""
    mask = 2**32 - 1
    for i in range(len(values) - 1, 0, -1):
        while mask >> 1 >= i:
            mask >>= 1
        j = i + 1
        while j > i:
            j = int(rng.integers(0, 2**32, dtype=np.uint32)) & mask
        values[i], values[j] = values[j], values[i]


@kernel
def perceive(m: Layout, visits: ndarray, right: ndarray) -> ndarray:
    """The perceptron's weights, averaged over its visits to these rows. `right` is per parse."""
    w, weights, average = _scratch(m.starts, visits), np.zeros(len(m.size)), np.zeros(len(m.size))
    for done, s in enumerate(visits):
        gold = rival = -1  # the best right parse, and the best wrong one
        _gather(m, s, weights, w.patterns)
        _spread(m, s, w.patterns, w.edges, w.scores)
        for i in range(_count(m.starts, s, PARSE)):
            w.p[i] = 0.0
            if right[m.starts[s, PARSE] + i]:
                if gold < 0 or w.scores[i] > w.scores[gold]:
                    gold = i
            elif rival < 0 or w.scores[i] > w.scores[rival]:
                rival = i
        if min(gold, rival) >= 0 and w.scores[rival] >= w.scores[gold]:
            w.p[gold], w.p[rival] = 1.0, -1.0
            _collect(m, s, w.p, w.edges, w.patterns)
            _scatter(m, s, weights, w.patterns)
            for c in range(_count(m.starts, s, PATTERN)):
                w.patterns[c] *= 1 - done / len(visits)  # the share of visits that it lasts for
            _scatter(m, s, average, w.patterns)
    return average
