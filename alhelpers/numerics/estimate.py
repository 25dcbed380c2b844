"""A measured value with its interval."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit


class Estimate(NamedTuple):
    """A value with its 95% interval. A value that needs an unreached level is NaN."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return self.rounded(1)

    def rounded(self, digits: int, unit: str = "") -> str:
        if np.isnan(self.value):
            return "not reached"
        low, high = (_end(end, digits) for end in (self.low, self.high))
        return f"{self.value:z.{digits}f}{unit} [{low}, {high}]"

    def bounded(self) -> str:
        """As `str`, but where a curve ends below a level, with what is still known."""
        if not np.isnan(self.value):
            return str(self)
        if np.isfinite(self.low):
            return f"at least {self.low:z.1f}"
        return f"at most {self.high:z.1f}" if self.high < 100 else "unknown"


def _end(value: float, digits: int) -> str:
    """An interval has no bound where, on some of the folds, a curve ends below a level."""
    return f"{value:z.{digits}f}" if np.isfinite(value) else "no bound"


def mean(per_fold: ArrayLike) -> Estimate:
    """The mean over folds, with Student's interval."""
    values = np.asarray(per_fold, float)
    value, folds = float(values.mean()), len(values)
    if folds < 2:  # one fold says nothing about the spread
        return Estimate(value, -np.inf, np.inf)
    reach = float(stdtrit(folds - 1, 0.975) * values.std(ddof=1) / folds**0.5)
    return Estimate(value, value - reach, value + reach)
