"""How many more decisions will a target accuracy take? docs/methods.md has the backtest."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from alhelpers.errors import AlhelpersError
from alhelpers.methods.benefit import believe
from alhelpers.models import Ensemble
from alhelpers.numerics.estimate import Estimate
from alhelpers.numerics.gold import count_right

LEAST = 100  # annotations; from fewer, the estimated accuracy was up to 6 points off
MARGIN = 3.0  # points by which the fitted curve may be off, as seen on English...
_SETTLED = 640  # ...from this many annotations on. With fewer it grows as a standard error does
REACH = 4.0  # times the decisions spent, which is as far as the backtest goes
WIDEST = 10.0  # an interval whose ends differ by a larger factor is no forecast
_FOLDS = 5
_SHARES = 2 ** np.linspace(-2, 0, 5)  # of the annotations, at which the curve is measured
_LEVELS_OFF, _RUNS_OUT = "the curve may level off below that", "the corpus may run out first"
_NOTHING = Estimate(np.nan, np.nan, np.nan)


class Forecast(NamedTuple):
    """The decisions still needed for a `target` accuracy, or else why that cannot be said."""

    target: float
    more: Estimate = _NOTHING
    refusal: str = ""
    unit: str = "decisions"

    def __str__(self) -> str:
        if self.refusal in (_LEVELS_OFF, _RUNS_OUT):
            return f"none for {self.target:g}%, which looks out of reach: {self.refusal}"
        if self.refusal:
            return f"none for {self.target:g}%, since {self.refusal}"
        if not self.more.high:
            return f"{self.target:g}% seems to have been reached"
        if not self.more[0]:
            return (
                f"{self.target:g}% may have been reached, or may need up to "
                f"{self.more.high:,.0f} more {self.unit}"
            )
        return (
            f"{self.target:g}% needs about {self.more.value:,.0f} more {self.unit}, and may need "
            f"{self.more.low:,.0f} to {self.more.high:,.0f}"
        )


class Outlook(NamedTuple):
    """A learning curve fitted to the annotations so far: ceiling - drop / √decisions."""

    spent: float
    affordable: float  # about the cost of the whole corpus
    ceiling: float = np.nan
    drop: float = np.nan
    margin: float = MARGIN

    @property
    def accuracy(self) -> float:
        """Now, on text like the corpus's. It is NaN if there are too few annotations."""
        return self.ceiling - self.drop / (self.spent or 1) ** 0.5

    def forecast(self, target: float) -> Forecast:
        if np.isnan(self.ceiling):
            return Forecast(target, refusal=f"it needs {LEAST} annotated sentences")
        if self.drop <= 0:
            return Forecast(target, refusal="accuracy has not been rising")
        if target + self.margin >= self.ceiling:
            return Forecast(target, refusal=_LEVELS_OFF)
        aims = target + np.array([0, -self.margin, self.margin])
        totals = np.maximum((self.drop / (self.ceiling - aims)) ** 2, self.spent)
        if totals[0] > self.affordable:
            return Forecast(target, refusal=_RUNS_OUT)
        if totals[0] > REACH * self.spent:
            return Forecast(target, refusal=f"it may take over {REACH:g} times the work so far")
        if totals[2] > WIDEST * totals[1]:
            return Forecast(target, refusal=f"its interval would span a factor over {WIDEST:g}")
        return Forecast(target, Estimate(*map(float, totals - self.spent)))


def check_target(target: float) -> None:
    if not 1 < target <= 100:
        raise AlhelpersError(f"The target is {target:g}. Give an accuracy in percent, such as 80.")


def outlook(
    untrained: Callable[[], Ensemble], order: np.ndarray, gold: np.ndarray, paid: np.ndarray
) -> Outlook:
    """From the annotated rows, oldest first, with the preferred parse and the cost of each."""
    spent = np.cumsum(paid)
    if len(order) < LEAST:
        return Outlook(float(np.sum(paid)), np.inf)
    sizes = np.round(_SHARES * len(order)).astype(int)
    x, y = 1 / np.sqrt(spent[sizes - 1]), accuracies(untrained, order, gold, sizes.tolist())
    drop = -np.sum((x - x.mean()) * y) / np.sum((x - x.mean()) ** 2)
    affordable = spent[-1] * len(untrained().first.rows) / len(order)
    margin = MARGIN * max(_SETTLED / len(order), 1) ** 0.5
    return Outlook(*map(float, (spent[-1], affordable, y.mean() + drop * x.mean(), drop, margin)))


def accuracies(
    untrained: Callable[[], Ensemble], order: np.ndarray, gold: np.ndarray, sizes: Sequence[int]
) -> np.ndarray:
    """The ranker's accuracy on ordinary text after each number of annotations, with no test set.

    Chosen sentences are harder than the others, and those left over are easier, but together they
    are the corpus. So the first count as cross-validation finds them, and the rest as the ranker
    itself expects, of the share that have a right parse at all.
    """
    whole, *parts = (untrained() for _ in range(1 + _FOLDS))
    count, estimates, known = len(whole.first.rows), [], 0
    some = count_right(gold) > 0
    for size in sizes:
        whole.learn(order[known:size], gold[known:size])
        belief = believe(whole, np.setdiff1d(np.arange(count), order[:size]))
        right, turns = belief.top().sum() * some[:size].mean(), np.arange(size)
        for fold, part in enumerate(parts):
            held = turns % _FOLDS == fold
            new = turns[~held & (turns >= known)]
            part.learn(order[new], gold[new])
            right += part.predict("product", order[:size][held]).credit(gold[:size][held]).sum()
        estimates.append(100 * right / count)
        known = size
    return np.array(estimates)
