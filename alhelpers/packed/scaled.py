"""A user's features, on any scale, and an expert for them that learns from grades too."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray

from alhelpers.models import Distribution, loss
from alhelpers.numerics.gold import grades_of, is_right
from alhelpers.packed.ambiguity import PackedAmbiguities
from alhelpers.packed.dual import DualLogLinear
from alhelpers.packed.layout import GROUP, PATTERN, TERM, Layout, member_patterns
from alhelpers.packed.matrix import Packed

COUNTED = 20  # steps, at most, over which a count ranges within an item
TOLERANCE = 1e-4
_ROUNDING = 1e-5  # of a step


class Scaled(Packed):
    __slots__ = ()
    earns_weight = True

    def units(self) -> ndarray:
        """A count's is the step in which it goes, and any other's its mean range within an item.

        Both grow with the feature's scale, and ignore its offset.
        """
        width, pattern = len(self.size), member_patterns(self)
        ranges = (self.bounds[:, 1] - self.bounds[:, 0]).astype(float)
        met = np.maximum(np.bincount(self.column, minlength=width), 1)
        mean = np.bincount(self.column, ranges[pattern], width) / met
        first = np.repeat(self.starts[:-1, PATTERN], GROUP * np.diff(self.starts[:, TERM]))
        steps = abs(self.term_count.ravel().astype(float))
        owner, finest = (first + self.term_pattern.ravel())[steps > 0], 1 / (COUNTED + 0.5)
        within_item = _common_step(owner, steps[steps > 0], ranges * finest**2)
        step = _common_step(self.column, within_item[pattern], mean * finest)
        return np.where(mean > 0, np.where(step > mean * finest, step, mean), 1.0)

    def log_linear(self, variance: float) -> "ScaledLogLinear":
        return ScaledLogLinear(self, variance)

    def ambiguities(self) -> PackedAmbiguities:
        return PackedAmbiguities(self, has_units=True)


def _common_step(owner: ndarray, values: ndarray, finest: ndarray) -> ndarray:
    """Euclid's algorithm on each owner's values. It gives up below the `finest` step."""
    step = np.full(len(finest), np.inf)
    np.minimum.at(step, owner, values)
    while len(owner):
        rest = abs(values - step[owner] * np.round(values / step[owner]))
        off = (rest > _ROUNDING * step[owner]) & (step > finest)[owner]
        np.minimum.at(step, owner[off], rest[off])
        again = (np.bincount(owner[off], minlength=len(step)) > 0)[owner]
        owner, values = owner[again], values[again]
    return step


class ScaledLogLinear(DualLogLinear):
    """Always by L-BFGS, which takes the very same steps on any scale."""

    def __init__(self, matrix: Layout, variance: float):
        super().__init__(matrix, variance, TOLERANCE)
        self._by_dual = False

    def _objective(self, known: Layout, columns: ndarray) -> tuple[Callable, ndarray]:
        counts, variance = self._counts(known, columns)
        return loss_for(self.gold, known.parses(known.rows), counts, variance), variance


def loss_for(gold: ndarray, parses: ndarray, counts: Any, variance: Any) -> Callable:
    """The paper's loss, or that for grades if these items have them."""
    if (grades := grades_of(gold)) is None:
        right = is_right(gold, parses)
        return partial(loss, counts=counts, parses=parses, right=right, variance=variance)
    shape = Distribution(grades, parses)
    centred = grades - shape.per_parse(shape.sum(grades) / parses)
    target = Distribution.of_scores(centred / centred.std(), parses).p
    return partial(graded_loss, counts=counts, parses=parses, target=target, variance=variance)


def graded_loss(
    weights: ndarray, counts: Any, parses: ndarray, target: ndarray, variance: Any
) -> tuple[float, ndarray]:
    """ListNet's (Cao et al., 2007): -Σ_t target(t) log P(t | s), under a Gaussian prior."""
    belief, pull = Distribution.of_scores(counts @ weights, parses), weights / variance
    value = np.sum(weights * pull) / 2 - np.sum(target * belief.log_p)
    return float(value), counts.T @ (belief.p - target) + pull
