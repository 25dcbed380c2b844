"""The ensemble: one model for each feature set, and their product (section 2)."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from alhelpers.errors import AlhelpersError
from alhelpers.features.encoded import Encoded, Matrix
from alhelpers.features.packing import Packed
from alhelpers.models.contextual import Contextual
from alhelpers.models.distribution import Distribution, calibrated, product
from alhelpers.models.gold import as_gold, teaches
from alhelpers.models.loglinear import VARIANCE, LogLinear


class Learner(Protocol):
    def learn(self, sentences: np.ndarray, gold: np.ndarray) -> Any:
        """Take in more rows of the matrix, with their right parses as `models.gold` gives them."""

    def predict(self, sentences: np.ndarray, matrix: Packed) -> Distribution:
        """P over the parses of rows of `matrix`, which has the columns that were learnt from."""


Model = Callable[[Packed], Learner]


class Ensemble:
    """Each matrix gets a log-linear model, or the one that `models` gives under its name.

    A model is refitted only when it is asked.
    """

    def __init__(
        self,
        matrices: Mapping[str, Matrix],
        variance: float = VARIANCE,
        models: Mapping[str, Model] | None = None,
    ):
        self.matrices = dict(matrices)
        self._models: dict[str, Any] = {
            name: self._member(matrix, variance, (models or {}).get(name))
            for name, matrix in matrices.items()
        }
        self.weights = {name: _weight(self._models[name], m) for name, m in matrices.items()}
        self._seen = dict.fromkeys(matrices, 0)
        self.sentences = self.gold = np.zeros(0, np.int64)
        self.taught = np.zeros(0, bool)  # which of those have a right parse and a wrong one

    def _member(self, matrix: Matrix, variance: float, model: Model | None) -> Learner:
        if model:
            return model(matrix)
        return Contextual(matrix) if isinstance(matrix, Encoded) else LogLinear(matrix, variance)

    def _teaches(self, gold: np.ndarray, sentences: np.ndarray) -> np.ndarray:
        return teaches(gold, self.first.parses(sentences))

    @property
    def first(self) -> Packed:
        """The first member's matrix. Where one feature set must stand for all, it is this."""
        return next(iter(self.matrices.values()))

    @property
    def committee(self) -> list[str]:
        """The single models. One with no features has no opinion, and gets no vote."""
        return [name for name, m in self.matrices.items() if len(m.size)] or list(self.matrices)

    @property
    def calibration(self) -> float:
        """The product's power under which a top parse is right about as often as it is probable."""
        return calibrated(sum(self.weights[name] for name in self.committee))

    def learn(self, sentences: np.ndarray, gold: np.ndarray) -> "Ensemble":
        new, gold = np.asarray(sentences, np.int64), as_gold(gold)
        self.taught = np.concatenate([self.taught, self._teaches(gold, new)])
        self.sentences = np.concatenate([self.sentences, new])
        self.gold = np.concatenate([self.gold, gold])
        return self

    def model(self, name: str) -> Any:
        """One member, trained on all that the ensemble has been given."""
        if name not in self._models:
            names = ", ".join([*self._models, "product"])
            raise AlhelpersError(f"There is no model {name!r}. Choose from: {names}.")
        new = self._seen[name] + np.flatnonzero(self.taught[self._seen[name] :])
        if len(new):
            self._models[name].learn(self.sentences[new], as_gold(self.gold[new]))
        self._seen[name] = len(self.sentences)
        return self._models[name]

    def predict(
        self, name: str, sentences: np.ndarray, matrices: Mapping[str, Packed] | None = None
    ) -> Distribution:
        """P under one member, or under "product"."""
        if name == "product":
            return self.predict_all(sentences, matrices)[name]
        model, matrix = self.model(name), (matrices or self.matrices)[name]
        guess = model.predict(sentences, matrix)
        if not isinstance(model, LogLinear) and not _is_whole(guess, matrix.parses(sentences)):
            raise AlhelpersError(
                f"The model {name!r} must predict a finite log probability for every parse. "
                "Return `Distribution.of_scores(scores, matrix.parses(sentences))`."
            )
        return guess

    def predict_all(
        self, sentences: np.ndarray, matrices: Mapping[str, Packed] | None = None
    ) -> dict[str, Distribution]:
        singles = {name: self.predict(name, sentences, matrices) for name in self.matrices}
        return singles | {"product": self.product([*singles.values()])}

    def product(self, singles: Sequence[Distribution], power: float = 1.0) -> Distribution:
        """Of every member's prediction, in order."""
        return product(singles, power, [*self.weights.values()])


def _weight(model: Any, matrix: Matrix) -> float:
    """In the product."""
    return 1.0 if isinstance(matrix, Packed) else model.weight


def _is_whole(guess: Any, parses: np.ndarray) -> bool:
    return (
        isinstance(guess, Distribution)
        and np.array_equal(guess.parses, parses)
        and guess.log_p.shape == (parses.sum(),)
        and bool(np.isfinite(guess.log_p).all())
        and np.allclose(guess.sum(guess.p), 1)
    )
