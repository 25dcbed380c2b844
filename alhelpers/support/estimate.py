"""A measured value with its interval."""

from typing import NamedTuple

import numpy as np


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
