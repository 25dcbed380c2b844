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


def points(unit: str = "discriminants") -> pd.DataFrame:
    """Where the paper's curves reach its three accuracies: curve, cost and accuracy.

    It gives most-ambiguous only as a percentage of rand-product, and no cost in sentences. Those
    follow from what a random sentence cost on average.
    """
    costs = _table().filter(regex="^cost ")
    rows = [(*quantity.split()[1:], cost) for quantity, cost in costs.items()]
    if unit == "sentences":
        each = figure("corpus", "cost")
        rows = [(curve, level, cost / each) for curve, level, cost in rows if "rand-" in curve]
    table = pd.DataFrame(rows, columns=["curve", "level", "cost"])
    random = table.query("curve == 'rand-product' and level == 'low'")["cost"].item()
    saved = figure(unit, "most-ambiguous", "rand-product", "low")
    table.loc[len(table)] = "most-ambiguous", "low", random * (1 - saved / 100)
    return table.assign(accuracy=table["level"].map(levels()))


def levels() -> dict[str, float]:
    return {level: figure("level", level) for level in LEVELS}


def main_saving() -> float:
    """What us-product saves against rand-product, as the mean of the three levels."""
    return float(np.mean([reduction("us-product", "rand-product", level) for level in LEVELS]))


def reduction(curve: str, baseline: str, level: str, unit: str = "discriminants") -> float:
    """The paper's reduction in percent: from Table 2's costs, or else as its text gives it."""
    saved = 100 * (1 - figure("cost", curve, level) / figure("cost", baseline, level))
    if unit == "discriminants" and not np.isnan(saved):
        return saved
    return figure(unit, curve, baseline, level)
