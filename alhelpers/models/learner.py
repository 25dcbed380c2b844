"""The general learner. It asks for scores and marginals, and never sees a list of candidates.

A candidate is made of parts, and `features @ weights` gives each part a score. With Z the sum of
exp(score) over some of an item's candidates, the learner minimises

    L(w) = Σ_items (log Z_all - log Z_right) + Σ_j w_j² / (2 variance_j),
    ∇L(w) = featuresᵀ (marginals_all - marginals_right) + w / variance.
"""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import optimize
from scipy.sparse.linalg import LinearOperator
from threadpoolctl import ThreadpoolController

MOST_STEPS = 1000
_THREADS = ThreadpoolController()  # made once, since it searches all loaded libraries
# From the parts' scores to log Z, summed over the items, and the expected count of each part.
Marginals = Callable[[np.ndarray], tuple[float, np.ndarray]]


class Problem(NamedTuple):
    features: LinearOperator  # (parts, weights)
    over_all: Marginals
    over_right: Marginals
    variance: np.ndarray  # of each weight's prior

    def objective(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """L and its gradient."""
        scores, pull = self.features.matvec(weights), weights / self.variance
        log_z, expected = self.over_all(scores)
        log_z_right, wanted = self.over_right(scores)
        loss = log_z - log_z_right + np.sum(weights * pull) / 2
        return float(loss), self.features.rmatvec(expected - wanted) + pull


def fit(problem: Problem, start: np.ndarray, tolerance: float) -> np.ndarray:
    """L-BFGS from `start`, until L is within the share `tolerance` of its minimum.

    Weights are counted in standard deviations of their priors. So a feature's unit does not slow
    the search, and half the squared gradient bounds L - min L. Where several candidates are right
    L need not be convex, and the minimum is a local one.
    """
    spread, gap = np.sqrt(problem.variance), np.inf

    def evaluate(steps: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal gap
        loss, gradient = problem.objective(steps * spread)
        gap = np.sum((gradient * spread) ** 2) / 2
        return loss, gradient * spread

    def stop_if_close(intermediate_result: optimize.OptimizeResult) -> None:
        if gap <= tolerance * (intermediate_result.fun - gap):
            raise StopIteration

    if not len(start):
        return start
    options = {"maxiter": MOST_STEPS, "ftol": 1e-12}
    with _THREADS.limit(limits=1):  # on a busy machine, BLAS's threads mostly wait for each other
        found = optimize.minimize(
            evaluate, start / spread, (), "L-BFGS-B", True, callback=stop_if_close, options=options
        )
    if found.nit >= MOST_STEPS:
        warnings.warn(
            f"A fit was stopped after {MOST_STEPS:,} steps, short of its optimum. A smaller "
            "variance makes it easier.",
            stacklevel=2,
        )
    return found.x * spread
