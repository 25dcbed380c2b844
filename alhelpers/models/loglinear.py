"""The log-linear parse ranker."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.sparse.linalg import LinearOperator

from alhelpers.errors import AlhelpersError
from alhelpers.features import packing
from alhelpers.features.packing import MEMBER, PARSE, TERM, Packed
from alhelpers.models import kernels, learner
from alhelpers.models.distribution import Distribution, marginals
from alhelpers.models.gold import as_gold, is_right, teaches

VARIANCE = 1.0
TOLERANCE = 1e-3
# A few sentences, mostly repeats with clashing annotations, hold most of the duality gap. So a
# fit sweeps these shares of the sentences, those with the most gap for the work, before it
# measures the whole gap.
_FIRST_SWEEPS = (0.3, 0.12, 0.1, 1.0, 0.3, 0.2, 0.2, 0.2, 0.06, 0.08, 0.05)
_LATER_SWEEPS = (0.3, 0.15, 0.1, 0.1)
_PATIENCE = 200  # rounds of later sweeps, after which the general learner takes over


class LogLinear:
    """P(t | s) ∝ exp(w · f(t)), with a Gaussian prior. Over the annotated sentences it minimises

        L(w) = -Σ_s log P(a right parse | s) + |w|² / (2 variance),

    where each feature is taken in its own unit (`packing.units`). The general `learner` can always
    do that. For counted features and one right parse, dual coordinate ascent (Shalev-Shwartz and
    Zhang, 2013) is far quicker. Each sentence has a distribution α over its parses, and
    w = variance Σ_s (f(gold_s) - E_α f). A new sentence starts with all of α on its preferred
    parse, which leaves w as it was, so nothing is rebuilt. The gap Σ_s KL(α_s || P_s) bounds
    L(w) - min L, so a fit ends *provably* within `tolerance` of min L.
    """

    def __init__(self, matrix: Packed, variance: float = VARIANCE, tolerance: float = TOLERANCE):
        self.matrix, self.variance, self.tolerance = matrix, float(variance), tolerance
        self.sentences = self.gold = np.zeros(0, np.int64)
        lengths = np.diff(matrix.starts, axis=0)
        self._parses, n = lengths[:, PARSE], len(lengths)
        self._units, self._weights, kept = self._start()
        self._dual = kernels.Dual(
            kept,
            np.zeros(self._parses.sum()),
            np.zeros(n, np.int64),
            np.zeros(n),
            np.zeros(n),
            lengths[:, MEMBER] + 4.0 * (lengths[:, TERM] + self._parses) + 300,
        )
        self._by_dual = bool(np.all(self._units == 1))
        self._moving, self._objective = self._weights, 0.0  # the weights that the dual gives
        self._rng = np.random.default_rng(0)

    def _start(self) -> tuple[np.ndarray, np.ndarray, kernels.Weights]:
        """Each column's unit, and weights of zero: as they are, and as the kernels take them."""
        zeros = np.zeros(len(self.matrix.size))
        return packing.units(self.matrix), zeros, zeros

    def _squares(self) -> float:
        return float(np.sum(self._moving**2 / self.matrix.size))

    @property
    def weights(self) -> np.ndarray:
        """Per column, the sum of the weights of its `matrix.size` equal features."""
        return self._weights

    def learn(self, sentences: np.ndarray, gold: np.ndarray) -> "LogLinear":
        """Add rows of the matrix, with the places of their right parses, and refit."""
        new, gold = np.array(sentences, np.int64), as_gold(gold)
        known = np.sort(np.concatenate([self.sentences, new]))
        # The kernels do not check bounds.
        if np.any(known[1:] == known[:-1]) or np.any(new < 0):
            raise AlhelpersError("A sentence can be learnt once. Give new rows of the matrix.")
        useful = teaches(gold, self._parses[new])
        if not useful.any():
            return self
        new, gold = new[useful], as_gold(gold[useful])
        self.sentences = np.concatenate([self.sentences, new])
        self.gold = np.concatenate([self.gold, gold])
        self._by_dual = self._by_dual and gold.dtype != object and self._ascend(new, gold)
        if not self._by_dual:
            problem, columns = self._problem()
            start, self._weights = self._weights[columns], np.zeros_like(self._weights)
            found = learner.fit(problem, start.ravel(), self.tolerance)
            self._weights[columns] = found.reshape(start.shape)
        return self

    def _ascend(self, new: np.ndarray, gold: np.ndarray) -> bool:
        """Whether the dual solver has reached the optimum."""
        known, dual = np.sort(self.sentences), self._dual
        dual.gold[new] = gold
        dual.alpha[self.matrix.starts[new, PARSE] + gold] = 1.0
        negligible = 0.7 * self.tolerance * self._objective / dual.work[known].sum()
        for _ in range(2):
            kernels.sweep(self.matrix, self._rng.permutation(new), dual, self.variance, negligible)
        dual.gap[new] = np.inf  # so that they count among the worst
        self._sweep(known, _FIRST_SWEEPS)
        for _ in range(_PATIENCE):
            self._weights = self._moving
            self._objective = kernels.sweep(self.matrix, known, dual, self.variance, np.inf)
            if self._is_close(self._objective - dual.gap[known].sum()):
                return True
            # These weights may be good enough already, and a higher dual would prove it.
            self._weights = self._moving.copy()
            self._sweep(known, _LATER_SWEEPS)
            penalty = self._squares() / (2 * self.variance)
            if self._is_close(dual.entropy[known].sum() - penalty):
                return True
        return False

    def _is_close(self, dual: float) -> bool:
        rounding = 1e-9 * len(self.sentences)
        return self._objective - dual <= self.tolerance * max(dual, 0.0) + rounding

    def _sweep(self, known: np.ndarray, shares: Sequence[float]) -> None:
        work = self._dual.work[known]
        negligible = 0.7 * self.tolerance * self._objective / work.sum()
        for share in shares:
            # `argpartition` would not do: its order depends on the processor.
            gaps, place = self._dual.gap[known] / work, int((1 - share) * len(known))
            worst = self._rng.permutation(known[gaps >= np.partition(gaps, place)[place]])
            kernels.sweep(self.matrix, worst, self._dual, self.variance, negligible)

    def predict(self, sentences: np.ndarray, matrix: Packed | None = None) -> Distribution:
        """P over the parses of rows of the model's matrix, or of another with its columns."""
        return predict(self.matrix if matrix is None else matrix, sentences, self.weights)

    def objective(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """L and its gradient at `weights`, by column."""
        return self._problem(np.arange(len(weights)))[0].objective(weights.ravel())

    def _problem(self, columns: np.ndarray | None = None) -> tuple[learner.Problem, np.ndarray]:
        """The annotated sentences, over some columns: by default those that vary in them."""
        known = packing.take(self.matrix, self.sentences)
        if columns is None:
            columns = np.unique(known.column)
        known = known._replace(column=np.searchsorted(columns, known.column).astype(np.uint32))
        rows, pattern = known.rows, packing.member_patterns(known)
        parses = known.parses(rows)

        def sums(by_parse: np.ndarray) -> np.ndarray:
            by_pattern = kernels.pattern_sums(known, rows, by_parse)
            return np.bincount(known.column, by_pattern[pattern], len(columns))

        scores = partial(kernels.scores, known, rows, normalised=False)
        problem = learner.Problem(
            LinearOperator((parses.sum(), len(columns)), scores, sums, dtype=float),
            partial(marginals, parses, True),
            partial(marginals, parses, is_right(self.gold, parses)),
            self.variance * self.matrix.size[columns].astype(float) / self._units[columns] ** 2,
        )
        return problem, columns


def predict(matrix: Packed, sentences: np.ndarray, weights: np.ndarray) -> Distribution:
    rows = matrix.rows[sentences]  # checks the bounds, which the kernels do not
    return Distribution(kernels.scores(matrix, rows, weights, True), matrix.parses(rows))
