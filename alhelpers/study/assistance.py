"""What assisted annotation saves: against which rival, on which text, and at what price of a look.

An assisted curve always carries the word in its name, but for thrift, which always is.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from alhelpers.study import statistics
from alhelpers.study.published import LEVELS
from alhelpers.study.statistics import Costs
from alhelpers.study.study import Study

RIVALS = ["us-product", "lbp-product", "qbc"]


def together(recorded: pd.DataFrame, assisted: pd.DataFrame, price: float = 0) -> pd.DataFrame:
    """Both kinds of curve in one table, where a rejected tree costs `price` decisions more."""
    names = assisted["method"].where(
        assisted["method"].isin(["thrift", "thrift-lm"]), "assisted " + assisted["method"]
    )
    paid = assisted["discriminants"] + price * assisted["rejected"]
    return pd.concat([recorded, assisted.assign(method=names, discriminants=paid)])


def reached(costs: Costs) -> Sequence[str]:
    """The three levels, or only the lowest if the runs are too short for a saving at all three."""
    saved = [costs.reduction("thrift", rival).value for rival in RIVALS]
    return LEVELS[:1] if np.isnan(saved).all() else LEVELS


def best_rival(costs: Costs) -> str:
    """The method of the paper against which thrift saves least."""
    saved = [costs.reduction("thrift", rival, reached(costs)).value for rival in RIVALS]
    return RIVALS[int(np.argmin(np.nan_to_num(saved, nan=np.inf)))]


def savings(
    study: Study, recorded: pd.DataFrame, assisted: pd.DataFrame, pairs: Mapping[str, Sequence[str]]
) -> pd.DataFrame:
    """Each curve against its baselines: on new and on all text, with free looks and at 1 each."""
    tables = []
    for text, price in pd.MultiIndex.from_product([["new", "all"], [0, 1]]):
        costs = study.costs(together(recorded, assisted, price), new_text=text == "new")
        rival = best_rival(costs)
        for curve, baselines in pairs.items():
            table = costs.savings(curve, baselines)
            best = (table["baseline"] == rival) & (curve == "thrift")
            tables.append(table.assign(text=text, price=price, curve=curve, best=best))
    columns = ["text", "price", "curve", "baseline", "level", "reduction", "low", "high", "best"]
    return pd.concat(tables)[columns]


def by_price(
    study: Study, recorded: pd.DataFrame, assisted: pd.DataFrame, prices: Sequence[float]
) -> pd.DataFrame:
    """What thrift saves against its best rival on new text, at each price of a look."""
    rows = []
    for price in prices:
        costs = study.costs(together(recorded, assisted, price), new_text=True)
        rival, levels = best_rival(costs), reached(costs)
        level = "mean" if levels == LEVELS else levels[0]
        rows.append((price, rival, level, *costs.reduction("thrift", rival, levels)))
    return pd.DataFrame(rows, columns=["price", "baseline", "level", "reduction", "low", "high"])


def break_even(prices: pd.DataFrame) -> float:
    """The price at which nothing is saved: on the line through the table's first and last rows."""
    (cheap, most), (dear, least) = prices[["price", "reduction"]].iloc[[0, -1]].to_numpy()
    if most == least:  # no tree was ever rejected
        return np.inf if most > 0 else 0.0
    return float(np.maximum(cheap + (dear - cheap) * most / (most - least), 0))


def per_sentence(curves: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """By annotator, the decisions and rejected trees of an average sentence of some runs."""
    rows = []
    for annotator, curve in curves.items():
        ends = curve.groupby("fold").last()
        decisions = statistics.mean(ends["discriminants"] / ends["sentences"])
        rejected = (ends.get("rejected", 0) / ends["sentences"]).mean()
        rows.append((annotator, *decisions, rejected, ends["sentences"].mean(), len(ends)))
    columns = ["annotator", "decisions", "low", "high", "rejected", "sentences", "folds"]
    return pd.DataFrame(rows, columns=columns)
