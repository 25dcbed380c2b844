"""The log-linear parse ranker, and the ensemble of one ranker per feature set."""

from collections.abc import Mapping

import numpy as np

from alhelpers import kernels
from alhelpers.distribution import Distribution, product
from alhelpers.errors import AlhelpersError
from alhelpers.packing import PARSE, Packed

VARIANCE = 1.0
TOLERANCE = 1e-3
# A few sentences, mostly repeats with clashing annotations, hold most of the duality gap. So a
# fit sweeps these shares of the sentences, worst first, before it measures the whole gap.
_FIRST_SWEEPS = (0.3, 0.1, 0.1, 1.0, 0.5, 0.2, 0.1, 0.1, 0.05, 0.05, 0.02, 0.02)
_LATER_SWEEPS = (0.1, 0.05, 0.05, 0.05)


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
        self._parses = np.diff(matrix.starts[:, PARSE])
        n = len(self._parses)
        self._dual = kernels.Dual(
            np.zeros(len(matrix.size)),
            np.zeros(self._parses.sum()),
            np.zeros(n, np.int64),
            np.zeros(n),
            np.zeros(n),
        )
        self._objective = 0.0
        self._rng = np.random.default_rng(0)

    @property
    def weights(self) -> np.ndarray:
        """Per column, the sum of the weights of its `matrix.size` equal features."""
        return self._dual.weights

    def learn(self, sentences: np.ndarray, gold: np.ndarray) -> "LogLinear":
        """Add rows of the matrix, with the place of each one's preferred parse, and refit."""
        new, gold, dual = np.array(sentences, np.int64), np.asarray(gold), self._dual
        if not len(new):
            return self
        known = np.concatenate([self.sentences, new])
        # The kernels do not check bounds.
        if len(np.unique(known)) < len(known) or new.min() < 0:
            raise AlhelpersError("A sentence can be learnt once. Give new rows of the matrix.")
        if np.any((gold < 0) | (gold >= self._parses[new])):
            raise AlhelpersError("A preferred parse is out of range. Give its place, from 0.")
        self.sentences = known
        dual.gold[new] = gold
        dual.alpha[self.matrix.starts[new, PARSE] + gold] = 1.0
        for _ in range(3):
            self._sweep(new)
        dual.gap[new] = np.inf  # so that they count among the worst
        shares: tuple[float, ...] = _FIRST_SWEEPS
        while True:
            for share in shares:
                count = int(share * (len(known) - 1)) + 1
                self._sweep(known[np.argpartition(-dual.gap[known], count - 1)[:count]])
            self._objective = kernels.sweep(self.matrix, known, dual, self.variance, np.inf)
            gap = dual.gap[known].sum()
            allowed = self.tolerance * max(self._objective - gap, 0.0)
            if gap <= allowed + 1e-9 * len(known):  # the floor is the kernels' rounding
                return self
            # If the worst tenth cannot close the gap alone, it is spread over all sentences.
            rest = np.sort(dual.gap[known])[: int(0.9 * len(known))].sum()
            shares = _FIRST_SWEEPS[3:] if rest > 0.7 * allowed else _LATER_SWEEPS

    def _sweep(self, sentences: np.ndarray) -> None:
        negligible = 0.7 * self.tolerance * self._objective / len(self.sentences)
        order = self._rng.permutation(sentences)
        kernels.sweep(self.matrix, order, self._dual, self.variance, negligible)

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
        gradient = kernels.feature_sums(self.matrix, self.sentences, residual) + pull
        return float(weights @ pull / 2 - model.log_p[gold].sum()), gradient


def predict(matrix: Packed, sentences: np.ndarray, weights: np.ndarray) -> Distribution:
    parses = np.diff(matrix.starts[:, PARSE])
    rows = np.arange(len(parses))[sentences]  # checks the bounds, which the kernels do not
    return Distribution(kernels.log_probabilities(matrix, rows, weights), parses[rows])


class Ensemble:
    """One model per feature set, and their product. A model is refitted only when it is asked."""

    def __init__(self, matrices: Mapping[str, Packed], variance: float = VARIANCE):
        self.matrices = dict(matrices)
        self._models = {name: LogLinear(matrix, variance) for name, matrix in matrices.items()}
        self.sentences = self.gold = np.zeros(0, np.int64)

    @property
    def committee(self) -> list[str]:
        """The single models. One with no features has no opinion, and gets no vote."""
        return [name for name, m in self.matrices.items() if len(m.size)] or list(self.matrices)

    def learn(self, sentences: np.ndarray, gold: np.ndarray) -> "Ensemble":
        self.sentences = np.concatenate([self.sentences, np.asarray(sentences, np.int64)])
        self.gold = np.concatenate([self.gold, np.asarray(gold, np.int64)])
        return self

    def model(self, name: str) -> LogLinear:
        if name not in self._models:
            names = ", ".join([*self._models, "product"])
            raise AlhelpersError(f"There is no model {name!r}. Choose from: {names}.")
        model = self._models[name]
        seen = len(model.sentences)
        return model.learn(self.sentences[seen:], self.gold[seen:])

    def predict(
        self, name: str, sentences: np.ndarray, matrices: Mapping[str, Packed] | None = None
    ) -> Distribution:
        """P under one feature set's model, or under "product"."""
        if name == "product":
            return self.predict_all(sentences, matrices)[name]
        return self.model(name).predict(sentences, matrices[name] if matrices else None)

    def predict_all(
        self, sentences: np.ndarray, matrices: Mapping[str, Packed] | None = None
    ) -> dict[str, Distribution]:
        singles = {name: self.predict(name, sentences, matrices) for name in self.matrices}
        return singles | {"product": product(list(singles.values()))}
