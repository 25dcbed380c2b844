"""The log-linear parse ranker."""

from collections.abc import Sequence

import numpy as np

from alhelpers.errors import AlhelpersError
from alhelpers.features.packing import MEMBER, PARSE, TERM, Packed, member_patterns
from alhelpers.models import kernels
from alhelpers.models.distribution import Distribution

VARIANCE = 1.0
TOLERANCE = 1e-3
# A few sentences, mostly repeats with clashing annotations, hold most of the duality gap. So a
# fit sweeps these shares of the sentences, those with the most gap for the work, before it
# measures the whole gap.
_FIRST_SWEEPS = (0.3, 0.12, 0.1, 1.0, 0.3, 0.2, 0.2, 0.2, 0.06, 0.08, 0.05)
_LATER_SWEEPS = (0.3, 0.15, 0.1, 0.1)


class LogLinear:
    """P(t | s) ∝ exp(w · f(t)), with a Gaussian prior. Over the annotated sentences it minimises

        L(w) = -Σ_s log P(gold_s | s) + |w|² / (2 variance),
        ∇L(w) = Σ_s (E_P f - f(gold_s)) + w / variance.

    The solver is dual coordinate ascent (Shalev-Shwartz and Zhang, 2013). Each sentence has a
    distribution α over its parses, and w = variance Σ_s (f(gold_s) - E_α f). A new sentence starts
    with all of α on its preferred parse, which leaves w as it was, so nothing is rebuilt. The gap
    Σ_s KL(α_s || P_s) bounds L(w) - min L, so a fit ends *provably* within `tolerance` of min L.
    """

    def __init__(self, matrix: Packed, variance: float = VARIANCE, tolerance: float = TOLERANCE):
        self.matrix, self.variance, self.tolerance = matrix, float(variance), tolerance
        self.sentences = np.zeros(0, np.int64)
        lengths = np.diff(matrix.starts, axis=0)
        self._parses = lengths[:, PARSE]
        n = len(self._parses)
        self._dual = kernels.Dual(
            np.zeros(len(matrix.size)),
            np.zeros(self._parses.sum()),
            np.zeros(n, np.int64),
            np.zeros(n),
            np.zeros(n),
            lengths[:, MEMBER] + 4.0 * (lengths[:, TERM] + self._parses) + 300,
        )
        self._weights, self._objective = self._dual.weights, 0.0
        self._rng = np.random.default_rng(0)

    @property
    def weights(self) -> np.ndarray:
        """Per column, the sum of the weights of its `matrix.size` equal features."""
        return self._weights

    def learn(self, sentences: np.ndarray, gold: np.ndarray) -> "LogLinear":
        """Add rows of the matrix, with the place of each one's preferred parse, and refit."""
        new, gold, dual = np.array(sentences, np.int64), np.asarray(gold), self._dual
        if not len(new):
            return self
        known = np.sort(np.concatenate([self.sentences, new]))
        # The kernels do not check bounds.
        if np.any(known[1:] == known[:-1]) or known[0] < 0:
            raise AlhelpersError("A sentence can be learnt once. Give new rows of the matrix.")
        if np.any((gold < 0) | (gold >= self._parses[new])):
            raise AlhelpersError("A preferred parse is out of range. Give its place, from 0.")
        self.sentences = np.concatenate([self.sentences, new])
        dual.gold[new] = gold
        dual.alpha[self.matrix.starts[new, PARSE] + gold] = 1.0
        negligible = 0.7 * self.tolerance * self._objective / dual.work[known].sum()
        for _ in range(2):
            kernels.sweep(self.matrix, self._rng.permutation(new), dual, self.variance, negligible)
        dual.gap[new] = np.inf  # so that they count among the worst
        self._sweep(known, _FIRST_SWEEPS)
        while True:
            self._weights = dual.weights
            self._objective = kernels.sweep(self.matrix, known, dual, self.variance, np.inf)
            if self._is_close(self._objective - dual.gap[known].sum()):
                return self
            # These weights may be good enough already, and a higher dual would prove it.
            self._weights = dual.weights.copy()
            self._sweep(known, _LATER_SWEEPS)
            penalty = np.sum(dual.weights**2 / self.matrix.size) / (2 * self.variance)
            if self._is_close(dual.entropy[known].sum() - penalty):
                return self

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
        model = predict(self.matrix, self.sentences, weights)
        gold = model.starts + self._dual.gold[self.sentences]
        residual = model.p.copy()
        residual[gold] -= 1
        pull = weights / self.matrix.size / self.variance
        sums = kernels.pattern_sums(self.matrix, self.sentences, residual)
        gradient = pull + np.bincount(
            self.matrix.column, sums[member_patterns(self.matrix)], len(pull)
        )
        return float(weights @ pull / 2 - model.log_p[gold].sum()), gradient


def predict(matrix: Packed, sentences: np.ndarray, weights: np.ndarray) -> Distribution:
    parses = np.diff(matrix.starts[:, PARSE])
    rows = np.arange(len(parses))[sentences]  # checks the bounds, which the kernels do not
    return Distribution(kernels.log_probabilities(matrix, rows, weights), parses[rows])
