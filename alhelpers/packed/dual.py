"""The log-linear model on a packed matrix, fitted by dual coordinate ascent."""

from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np
from numpy import ndarray
from scipy.sparse.linalg import LinearOperator

from alhelpers.errors import AlhelpersError
from alhelpers.models import TOLERANCE, VARIANCE, Distribution, LogLinear, loss, minimise
from alhelpers.numerics.gold import as_gold, is_right, teaches
from alhelpers.packed import kernels
from alhelpers.packed.layout import MEMBER, PARSE, TERM, Layout

# A few sentences, mostly repeats with clashing annotations, hold most of the duality gap. So a
# fit sweeps these shares of the sentences, those with the most gap for the work, before it
# measures the whole gap.
_FIRST_SWEEPS = np.array([0.3, 0.12, 0.1, 1.0, 0.3, 0.2, 0.2, 0.2, 0.06, 0.08, 0.05])
_LATER_SWEEPS = np.array([0.3, 0.15, 0.1, 0.1])
_PATIENCE = 200  # rounds of later sweeps, after which L-BFGS takes over


class DualLogLinear(LogLinear):
    """The same loss and the same optimum, with each feature in its own unit (`Layout.units`).

    For counted features and one right parse, dual coordinate ascent (Shalev-Shwartz and Zhang,
    2013) is far quicker than L-BFGS. Each sentence has a distribution α over its parses, and
    w = variance Σ_s (f(gold_s) - E_α f). A new sentence starts with all of α on its preferred
    parse, which leaves w as it was, so nothing is rebuilt. The gap Σ_s KL(α_s || P_s) bounds
    L(w) - min L, so a fit ends *provably* within `tolerance` of min L.

    A column's weight is the sum of those of its `matrix.size` equal features.
    """

    def __init__(self, matrix: Layout, variance: float = VARIANCE, tolerance: float = TOLERANCE):
        super().__init__(matrix, variance, tolerance)
        lengths = np.diff(matrix.starts, axis=0)
        self._parses, count = lengths[:, PARSE], len(lengths)
        self._units, self.weights, for_kernels = self._start()
        self._dual = kernels.Dual(
            weights=for_kernels,
            alpha=np.zeros(self._parses.sum()),
            gold=np.zeros(count, np.int64),
            entropy=np.zeros(count),
            gap=np.zeros(count),
            work=lengths[:, MEMBER] + 4.0 * (lengths[:, TERM] + self._parses) + 300,
        )
        self._by_dual = True
        self._moving = self.weights  # those that α gives, which the sweeps change in place
        self._kept = np.zeros_like(self.weights)  # room for a copy, as new memory is slow to get
        self._loss = 0.0
        self._rng = np.random.default_rng(0)

    def learn(self, sentences: ndarray, gold: ndarray) -> Self:
        new, gold = np.array(sentences, np.int64), as_gold(gold)
        # The kernels do not check bounds.
        known = np.sort(np.concatenate([self.sentences, new]))
        if np.any(known[1:] == known[:-1]) or np.any(new < 0):
            raise AlhelpersError("A sentence can be learnt once. Give new rows of the matrix.")
        is_right(gold, self._parses[new])  # which checks their range
        useful = teaches(gold, self._parses[new])
        if not useful.any():
            return self
        new, gold = new[useful], as_gold(gold[useful])
        self.sentences = np.concatenate([self.sentences, new])
        self.gold = np.concatenate([self.gold, gold])
        self._by_dual = self._by_dual and gold.dtype != object and self._ascend(new, gold)
        if not self._by_dual:
            self._descend()
        return self

    def predict(self, sentences: ndarray, matrix: Layout | None = None) -> Distribution:
        return predict(self.matrix if matrix is None else matrix, sentences, self.weights)

    def objective(self, weights: ndarray) -> tuple[float, ndarray]:
        """The loss and its gradient at `weights`, by column."""
        known = self.matrix.take(self.sentences)
        return self._objective(known, np.arange(len(weights)))[0](weights.ravel())

    def _ascend(self, new: ndarray, gold: ndarray) -> bool:
        """Whether the dual solver has reached the optimum."""
        known, dual = np.sort(self.sentences), self._dual
        dual.gold[new] = gold
        dual.alpha[self.matrix.starts[new, PARSE] + gold] = 1.0
        negligible = 0.7 * self.tolerance * self._loss / dual.work[known].sum()
        for _ in range(2):
            kernels.sweep(self.matrix, self._rng.permutation(new), dual, self.variance, negligible)
        dual.gap[new] = np.inf  # so that they count among the worst
        self._sweep(known, _FIRST_SWEEPS)
        for _ in range(_PATIENCE):
            self.weights = self._moving
            self._loss = kernels.sweep(self.matrix, known, dual, self.variance, np.inf)
            if self._is_close(self._loss - dual.gap[known].sum()):
                return True
            # These weights may be good enough already, and a higher dual would prove it.
            np.copyto(self._kept, self._moving)
            self.weights = self._kept
            self._sweep(known, _LATER_SWEEPS)
            penalty = self._squares() / (2 * self.variance)
            if self._is_close(dual.entropy[known].sum() - penalty):
                return True
        return False

    def _is_close(self, lower_bound: float) -> bool:
        rounding = 1e-9 * len(self.sentences)
        return self._loss - lower_bound <= self.tolerance * max(lower_bound, 0.0) + rounding

    def _sweep(self, known: ndarray, shares: ndarray) -> None:
        negligible = 0.7 * self.tolerance * self._loss / self._dual.work[known].sum()
        kernels.sweep_worst(
            self.matrix, known, shares, self._rng, self._dual, self.variance, negligible
        )

    def _descend(self) -> None:
        """By L-BFGS, over the columns that vary in the annotated sentences."""
        known = self.matrix.take(self.sentences)
        columns = np.flatnonzero(np.bincount(known.column))
        objective, variance = self._objective(known, columns)
        start, self.weights = self.weights[columns], np.zeros_like(self.weights)
        fitted = minimise(objective, start.ravel(), variance, self.tolerance)
        self.weights[columns] = fitted.reshape(start.shape)

    def _objective(self, known: Layout, columns: ndarray) -> tuple[Callable, ndarray]:
        counts, variance = self._counts(known, columns)
        parses = known.parses(known.rows)
        right = is_right(self.gold, parses)
        return partial(loss, counts=counts, parses=parses, right=right, variance=variance), variance

    # The encoder's expert has its own form of these three.

    def _start(self) -> tuple[ndarray, ndarray, kernels.Weights]:
        """Each column's unit, and weights of zero: as they are, and as the kernels take them."""
        zeros = np.zeros(len(self.matrix.size))
        return self.matrix.units(), zeros, zeros

    def _squares(self) -> float:
        return kernels.squares(self._moving, self.matrix.size)

    def _counts(self, known: Layout, columns: ndarray) -> tuple[LinearOperator, ndarray]:
        """What `loss` takes for the sparse matrix of these columns, and their priors' variances."""
        variance = self.variance * known.size[columns].astype(float) / self._units[columns] ** 2
        place = np.zeros(len(known.size), np.uint32)
        place[columns] = np.arange(len(columns))
        known = known._replace(column=place[known.column], size=np.ones(len(columns), np.float32))
        rows = known.rows

        def sums(by_parse: ndarray) -> ndarray:
            kernels.add_sums(known, rows, by_parse, total := np.zeros(len(columns)))
            return total

        scores = partial(kernels.scores, known, rows, normalised=False)
        counts = LinearOperator((known.parses(rows).sum(), len(columns)), scores, sums, dtype=float)
        return counts, variance


def predict(matrix: Layout, sentences: ndarray, weights: kernels.Weights) -> Distribution:
    rows = matrix.rows[sentences]  # checks the bounds, which the kernels do not
    return Distribution(kernels.scores(matrix, rows, weights, True), matrix.parses(rows))
