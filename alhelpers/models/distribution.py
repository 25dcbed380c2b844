"""Probabilities over the parses of many sentences at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from alhelpers.models.gold import is_right
from alhelpers.models.kernels import exps, logs

CALIBRATED = 0.4  # the product's power under which a top parse is right as often as it is probable
_TIE = 1e-9  # equal scores may differ in the order of their sums
_LOWEST = -1e100  # finite, so that sums and differences of scores are numbers


@dataclass(frozen=True, eq=False)
class Distribution:
    """`log_p` holds the parses of all sentences end to end, and `parses` how many each has."""

    log_p: np.ndarray
    parses: np.ndarray

    @classmethod
    def of_scores(cls, scores: np.ndarray, parses: np.ndarray) -> "Distribution":
        """P ∝ exp(score) within each sentence. A score of -inf stands for a very small P."""
        shape = cls(np.maximum(np.asarray(scores, float), _LOWEST), np.asarray(parses))
        scores = shape.log_p - shape.per_parse(shape.max(shape.log_p))
        return cls(scores - shape.per_parse(logs(shape.sum(exps(scores)))), shape.parses)

    @property
    def size(self) -> int:
        """How many priorities `best` takes."""
        return len(self.log_p)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.parses) - self.parses

    @cached_property
    def p(self) -> np.ndarray:
        return exps(self.log_p)

    def sum(self, values: np.ndarray) -> np.ndarray:
        """From a value per parse to their sum per sentence."""
        return np.add.reduceat(values, self.starts)

    def max(self, values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values, self.starts)

    def per_parse(self, values: np.ndarray) -> np.ndarray:
        return np.repeat(values, self.parses)

    def each(self) -> list["Distribution"]:
        """Sentence by sentence."""
        return [
            Distribution(own, np.array([len(own)])) for own in np.split(self.log_p, self.starts[1:])
        ]

    def entropy(self) -> np.ndarray:
        return -self.sum(self.p * self.log_p)

    def top(self) -> np.ndarray:
        """The probability of each sentence's best parse."""
        return self.max(self.p)

    def is_best(self) -> np.ndarray:
        return self.log_p >= self.per_parse(self.max(self.log_p)) - _TIE

    def best(self, priority: np.ndarray | None = None) -> np.ndarray:
        """Each sentence's top parse. A tie goes to the highest priority, or else the first."""
        place = np.arange(len(self.log_p)) - self.per_parse(self.starts)
        rank = np.where(self.is_best(), -place if priority is None else priority, -np.inf)
        return self.max(np.where(rank == self.per_parse(self.max(rank)), place, -1))

    def credit(self, gold: np.ndarray) -> np.ndarray:
        """Exact match: the share of right parses among those that tie for first."""
        best = self.is_best().astype(float)
        return self.sum(best * is_right(gold, self.parses)) / self.sum(best)


def marginals(
    parses: np.ndarray, allowed: np.ndarray | bool, scores: np.ndarray
) -> tuple[float, np.ndarray]:
    """The `learner`'s question, put to a list: each parse is a part, and only some may count."""
    scores = np.where(allowed, scores, _LOWEST)
    among = Distribution.of_scores(scores, parses)
    return float(np.sum(among.max(scores) - among.max(among.log_p))), among.p


def calibrated(experts: float) -> float:
    """The power of a product of so many experts. It was measured for three, and one needs none."""
    return min(1.0, CALIBRATED * (3 / experts))


def product(
    experts: Sequence[Distribution], power: float = 1.0, weights: Sequence[float] = ()
) -> Distribution:
    """The renormalised product of experts (Hinton, 1999), each to `power` times its weight."""
    weighted = zip(weights or [1.0] * len(experts), experts, strict=True)
    scores = power * np.sum([weight * expert.log_p for weight, expert in weighted], axis=0)
    return Distribution.of_scores(scores, experts[0].parses)
