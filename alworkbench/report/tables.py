"""Stored results laid out for reading, where several notebooks show them alike."""

import numpy as np
import pandas as pd

from alhelpers.numerics.estimate import Estimate
from alworkbench.study import published, statistics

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
    table = accuracies(accuracy)
    columns = {
        "The paper": table["paper"].map(number, form=".2f"),
        "Here": [estimate.rounded(2) for estimate in estimates(table, "value")],
    }
    return pd.DataFrame(columns).reset_index(names="Accuracy (%)")
