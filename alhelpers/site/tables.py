"""Stored results laid out for reading, where several notebooks show them alike."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from alhelpers.study import published, statistics
from alhelpers.study.published import LEVELS
from alhelpers.study.statistics import Costs
from alhelpers.support.estimate import Estimate

NOT_GIVEN = "not given"  # by the paper


def number(value: float, form: str = ".1f", otherwise: str = "–") -> str:
    if np.isnan(value):
        return otherwise
    sign = "+" if form.startswith("+") else ""
    return format(value, f"{sign}z{form.removeprefix('+')}")  # z, so that it is never -0.0


def group(corpus: pd.DataFrame, name: str) -> pd.Series:
    """One group of `corpus.csv`, by quantity."""
    return corpus[corpus["group"] == name].set_index("quantity")["value"]


def estimates(rows: pd.DataFrame, value: str) -> list[Estimate]:
    """From a column of values, and the columns `low` and `high`."""
    return [Estimate(*row) for row in rows[[value, "low", "high"]].to_numpy(float)]


def accuracies(accuracy: pd.DataFrame, column: str = "accuracy") -> pd.DataFrame:
    """Each model's mean over folds, with its interval and the paper's figure."""
    by_model = accuracy.pivot(index="fold", columns="model", values=column).dropna()
    models = list(accuracy["model"].unique())
    rows = [statistics.mean(by_model[m]) if len(by_model) else [np.nan] * 3 for m in models]
    table = pd.DataFrame(rows, models, list(Estimate._fields))
    # A view that stands in for conglom is not what the paper measured.
    views = dict(zip(accuracy["model"], accuracy.get("view", accuracy["model"]), strict=True))
    return table.assign(paper=[published.figure("accuracy", views[model]) for model in models])


def table_1(accuracy: pd.DataFrame) -> pd.DataFrame:
    overall, unseen = accuracies(accuracy), accuracies(accuracy, "accuracy_unseen")
    columns = {
        "The paper's": overall["paper"],
        "Ours": overall["value"],
        "On new text": unseen["value"],
    }
    return pd.DataFrame(columns).map(number, form=".2f").reset_index(names="Accuracy (%)")


def table_2(costs: Costs, curves: Sequence[str], prefix: str = "") -> pd.DataFrame:
    """What each curve costs at each level, over the paper's. `prefix` may be "paper "."""
    columns = {}
    for level in LEVELS:
        cells = []
        for curve in curves:
            cost, theirs = (
                costs.cost(curve, prefix + level).value,
                published.figure("cost", curve, level),
            )
            cells.append(number(cost, ",.0f" if cost >= 100 else ".3g", "not reached"))
            if costs.unit == "discriminants" and not np.isnan(theirs):
                cells[-1] += f"\npaper: {theirs:,.0f}"
        columns[f"{level}, {costs.level(prefix + level):.1f}%"] = cells
    return pd.DataFrame(columns, curves).reset_index(names="Method")


def in_words(text: str) -> str:
    """The CSV files count `discriminants`, as the paper does. Each is one decision."""
    return text.replace("discriminants", "decisions")
