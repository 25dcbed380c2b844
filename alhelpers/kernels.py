"""The inner loops: scoring a packed sentence, its transpose, and the solver built on them.

They share one file because Numba's cache does not notice a change in a function that is called
from another file. `models.LogLinear` states the objective.
"""

from typing import NamedTuple

import numba
import numpy as np
from numpy import ndarray

from alhelpers.packing import EDGE, MEMBER, PARSE, PATTERN, TERM, Packed

_FLAGS = {"contract", "reassoc", "nsz", "arcp", "nnan", "ninf"}
kernel = numba.njit(cache=True, nogil=True, fastmath=_FLAGS, error_model="numpy")
_LN2, _TINY = 0.6931471805599453, 1e-200


class Dual(NamedTuple):
    """The solver's state. Entries of sentences that are not annotated stay at zero."""

    weights: ndarray  # per column: the sum of its features' weights
    alpha: ndarray  # per parse: the dual variable, a distribution over each sentence
    gold: ndarray  # per sentence
    entropy: ndarray  # per sentence: of alpha
    gap: ndarray  # per sentence: KL(alpha || P) when last measured


class Scratch(NamedTuple):
    """Work space for one sentence at a time."""

    patterns: ndarray
    edges: ndarray
    scores: ndarray
    p: ndarray
    step: ndarray


@kernel
def _scratch(m: Packed, sentences: ndarray) -> Scratch:
    a = b = c = 0
    for s in sentences:
        a = max(a, m.starts[s + 1, PATTERN] - m.starts[s, PATTERN])
        b = max(b, m.starts[s + 1, EDGE] - m.starts[s, EDGE])
        c = max(c, m.starts[s + 1, PARSE] - m.starts[s, PARSE])
    return Scratch(np.zeros(a), np.zeros(b), np.zeros(c), np.zeros(c), np.zeros(c))


@kernel
def exp(x: float) -> float:
    """exp(x) for x <= 0, to ten digits. Unlike the C library's, a loop over it is vectorised."""
    x = max(x, -600.0)
    k = np.rint(x * (1 / _LN2))
    r = x - k * _LN2
    y = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r / 362880))))
    y = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * y)))
    return y * np.int64((np.int64(np.int32(k)) + 1023) << 52).view(np.float64)


@kernel
def log(x: float) -> float:
    """log(x), to ten digits and vectorised. Anything below 1e-200 counts as 1e-200."""
    bits = np.float64(max(x, _TINY)).view(np.int64)
    k = (bits - 0x3FE6A09E667F3BCD) >> 52  # so that x / 2^k lies between √½ and √2
    mantissa = np.int64(bits - (k << 52)).view(np.float64)
    r = (mantissa - 1) / (mantissa + 1)
    q = r * r
    y = 2 + q * (2 / 3 + q * (2 / 5 + q * (2 / 7 + q * (2 / 9 + q * (2 / 11)))))
    return np.int32(k) * _LN2 + r * y


@kernel
def _range(m: Packed, s: int, kind: int) -> tuple[np.uint64, np.uint64]:
    return np.uint64(m.starts[s, kind]), np.uint64(m.starts[s + 1, kind])


@kernel
def _count(m: Packed, s: int, kind: int) -> int:
    return m.starts[s + 1, kind] - m.starts[s, kind]


@kernel
def _gather(m: Packed, s: int, weights: ndarray, patterns: ndarray) -> None:
    """Columns to patterns."""
    for c in range(_count(m, s, PATTERN)):
        patterns[c] = 0.0
    for k in range(*_range(m, s, MEMBER)):
        patterns[m.member_of[k]] += weights[m.column[k]]


@kernel
def _spread(m: Packed, s: int, patterns: ndarray, edges: ndarray, scores: ndarray) -> None:
    """Patterns to parses. The first parse scores 0."""
    for e in range(_count(m, s, EDGE)):
        edges[e] = 0.0
    for k in range(*_range(m, s, TERM)):
        edges[m.term_edge[k]] += m.term_count[k] * patterns[m.term_pattern[k]]
    for e in range(_count(m, s, EDGE) // 2):
        edges[2 * e + 1] = -edges[2 * e]
    scores[0] = 0.0
    for k in range(*_range(m, s, PARSE)):
        scores[m.child[k]] = scores[m.parent[k]] + edges[m.edge[k]]


@kernel
def _collect(m: Packed, s: int, parses: ndarray, edges: ndarray, patterns: ndarray) -> None:
    """The transpose of `_spread`. It overwrites `parses`."""
    for e in range(_count(m, s, EDGE)):
        edges[e] = 0.0
    for c in range(_count(m, s, PATTERN)):
        patterns[c] = 0.0
    for back in range(_count(m, s, PARSE) - 1):
        step = np.uint64(m.starts[s + 1, PARSE] - 1 - back)
        below = parses[m.child[step]]
        parses[m.parent[step]] += below
        edges[m.edge[step]] += below
    for e in range(_count(m, s, EDGE) // 2):
        edges[2 * e] -= edges[2 * e + 1]
    for k in range(*_range(m, s, TERM)):
        patterns[m.term_pattern[k]] += m.term_count[k] * edges[m.term_edge[k]]


@kernel
def _scatter(m: Packed, s: int, patterns: ndarray, weights: ndarray) -> None:
    """The transpose of `_gather`, times each column's size."""
    for k in range(*_range(m, s, MEMBER)):
        weights[m.column[k]] += m.size[m.column[k]] * patterns[m.member_of[k]]


@kernel
def _softmax(n: int, scores: ndarray, p: ndarray) -> None:
    """Fill `p` with probabilities, and turn `scores` into their logarithms."""
    top, total = scores[0], 0.0
    for i in range(n):
        top = max(top, scores[i])
    for i in range(n):
        p[i] = exp(scores[i] - top)
        total += p[i]
    shift = top + log(total)
    for i in range(n):
        p[i] /= total
        scores[i] -= shift


@kernel
def log_probabilities(m: Packed, sentences: ndarray, weights: ndarray) -> ndarray:
    """log P of every parse of `sentences`, end to end."""
    w, size = _scratch(m, sentences), 0
    for s in sentences:
        size += _count(m, s, PARSE)
    out, at = np.empty(size), 0
    for s in sentences:
        n = _count(m, s, PARSE)
        _gather(m, s, weights, w.patterns)
        _spread(m, s, w.patterns, w.edges, w.scores)
        _softmax(n, w.scores, w.p)
        for i in range(n):
            out[at + i] = w.scores[i]
        at += n
    return out


@kernel
def feature_sums(m: Packed, sentences: ndarray, parses: ndarray) -> ndarray:
    """Σ parses[t] f(t) by column, for values that sum to zero within each sentence."""
    w, out, at = _scratch(m, sentences), np.zeros(len(m.size)), 0
    for s in sentences:
        n = _count(m, s, PARSE)
        w.p[:n] = parses[at : at + n]
        _collect(m, s, w.p, w.edges, w.patterns)
        _scatter(m, s, w.patterns, out)
        at += n
    return out / m.size


@kernel
def _measure(m: Packed, s: int, weights: ndarray, alpha: ndarray, w: Scratch) -> float:
    """Score a sentence into `w`, and return the cross entropy of P under `alpha`."""
    n, cross = _count(m, s, PARSE), 0.0
    _gather(m, s, weights, w.patterns)
    _spread(m, s, w.patterns, w.edges, w.scores)
    _softmax(n, w.scores, w.p)
    for i in range(n):
        cross -= alpha[i] * w.scores[i]
    return cross


@kernel
def _ascend(
    m: Packed, s: int, variance: float, weights: ndarray, alpha: ndarray, w: Scratch
) -> float:
    """Move a measured sentence's `alpha` towards P, and `weights` with it. Return its entropy."""
    n, width = _count(m, s, PARSE), _count(m, s, PATTERN)
    for i in range(n):
        w.step[i] = w.p[i] = w.p[i] - alpha[i]
    _collect(m, s, w.p, w.edges, w.patterns)
    first, curvature = np.uint64(m.starts[s, PATTERN]), 0.0
    for c in range(width):
        curvature += m.mass[first + np.uint64(c)] * w.patterns[c] ** 2
    rate = _line_search(n, alpha, w.step, w.scores, variance * curvature)
    entropy = 0.0
    for i in range(n):
        alpha[i] += rate * w.step[i]
        entropy -= alpha[i] * log(alpha[i])
    for c in range(width):
        w.patterns[c] *= -rate * variance
    _scatter(m, s, w.patterns, weights)
    return entropy


@kernel
def _line_search(n: int, alpha: ndarray, step: ndarray, log_p: ndarray, curvature: float) -> float:
    """The rate in (0, 1) that maximises the dual, by Newton's method kept inside a bracket."""
    low, high, rate = 0.0, 1.0, 0.3
    for _ in range(50):
        slope, bend = -rate * curvature, curvature + _TINY
        for i in range(n):
            moved = max(alpha[i] + rate * step[i], _TINY)
            slope += step[i] * (log_p[i] - log(moved))
            bend += step[i] * step[i] / moved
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
def sweep(m: Packed, sentences: ndarray, dual: Dual, variance: float, threshold: float) -> float:
    """Measure each sentence's duality gap in turn, and ascend where it is over `threshold`.

    Returns the sentences' share of the objective, which is exact if nothing moved: the penalty
    is then half of Σ (score of the preferred parse - expected score under alpha).
    """
    w, objective = _scratch(m, sentences), 0.0
    for s in sentences:
        alpha = dual.alpha[m.starts[s, PARSE] :]
        cross = _measure(m, s, dual.weights, alpha, w)
        dual.gap[s] = cross - dual.entropy[s]
        objective += (cross - w.scores[dual.gold[s]]) / 2
        if dual.gap[s] > threshold:
            dual.entropy[s] = _ascend(m, s, variance, dual.weights, alpha, w)
    return objective
