"""The paper's figures (Osborne and Baldridge, 2004). None of them was measured here."""

import functools
from importlib.resources import files

import numpy as np
import pandas as pd

LEVELS = ("low", "middle", "top")


@functools.cache
def _table() -> pd.Series:
    with files(__package__).joinpath("published.csv").open() as stream:
        return pd.read_csv(stream, index_col="quantity")["value"]


def figure(*quantity: str) -> float:
    """A published figure, such as `figure("accuracy", "product")`. NaN if there is none."""
    return float(_table().get(" ".join(quantity), np.nan))


def main_saving() -> float:
    """What us-product saves against rand-product, as the mean of the three levels."""
    return float(np.mean([reduction("us-product", "rand-product", level) for level in LEVELS]))


def reduction(curve: str, baseline: str, level: str, unit: str = "discriminants") -> float:
    """The paper's reduction in percent: from Table 2's costs, or else as its text gives it."""
    saved = 100 * (1 - figure("cost", curve, level) / figure("cost", baseline, level))
    if unit == "discriminants" and not np.isnan(saved):
        return saved
    return figure(unit, curve, baseline, level)
