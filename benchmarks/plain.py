"""The baseline: a SciPy CSR matrix, and L-BFGS-B from zero."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import optimize, sparse

from alhelpers.packed.patterns import Patterns

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]


def block(counts: Patterns, index: dict[str, int]) -> sparse.csr_array:
    """One sentence's counts, less what all of its parses share. New names extend `index`."""
    columns = np.array([index.setdefault(name, len(index)) for name in counts.names], np.int32)
    local = sparse.csr_array(counts.patterns[:, counts.pattern], dtype=float)
    shape = local.shape[0], max(len(index), 1)
    return sparse.csr_array((local.data, columns[local.indices], local.indptr), shape)


def stack(blocks: Sequence[sparse.csr_array]) -> sparse.csr_array:
    """Blocks made in this order, over their own columns alone."""
    width = blocks[-1].shape[1]
    wide = [sparse.csr_array((b.data, b.indices, b.indptr), (b.shape[0], width)) for b in blocks]
    return sparse.vstack(wide, format="csr")


def objective(x: sparse.csr_array, parses: np.ndarray, gold: np.ndarray) -> Objective:
    """The negative log posterior with variance 1, and its gradient."""
    starts = np.cumsum(parses) - parses

    def evaluate(w: np.ndarray) -> tuple[float, np.ndarray]:
        scores = x @ w
        scores -= np.repeat(np.maximum.reduceat(scores, starts), parses)
        p = np.exp(scores)
        totals = np.add.reduceat(p, starts)
        p /= np.repeat(totals, parses)
        p[starts + gold] -= 1
        return np.log(totals).sum() - scores[starts + gold].sum() + w @ w / 2, x.T @ p + w

    return evaluate


def fit(evaluate: Objective, width: int, target: float) -> float:
    """Minimise from zero, and stop at the first iterate whose objective is at most `target`."""

    def stop(intermediate_result: optimize.OptimizeResult) -> None:
        if intermediate_result.fun <= target:
            raise StopIteration

    options = {"ftol": 0, "gtol": 0, "maxiter": 5000}
    start = np.zeros(width)
    return optimize.minimize(
        evaluate, start, jac=True, method="L-BFGS-B", callback=stop, options=options
    ).fun
