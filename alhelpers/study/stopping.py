"""When to stop annotating: stabilising predictions, after Bloodgood and Vijay-Shanker (2009).

The signal is the percentage of unannotated sentences whose top parse changed over the last
`WINDOW` annotated sentences. It needs no test set.
"""

from collections.abc import Sequence

import pandas as pd

from alhelpers.study.simulation import WINDOW
from alhelpers.study.study import Study

__all__ = ["THRESHOLD", "WINDOW", "first_signal", "stops"]
THRESHOLD = 1.0


def first_signal(curve: pd.DataFrame, threshold: float = THRESHOLD) -> pd.Series | None:
    """The first point of one run's curve at which the signal is under `threshold`."""
    quiet = curve[curve["changed"] < threshold]
    return quiet.iloc[0] if len(quiet) else None


def stops(study: Study, curves: pd.DataFrame, thresholds: Sequence[float]) -> pd.DataFrame:
    """Where each run's signal first fell under each threshold, and the accuracy still to be had."""
    folds, cost, rows = study.data.folds(study.seed), study.data.sentences["cost"], []
    for (method, fold), curve in curves.groupby(["method", "fold"], sort=False):
        for threshold in thresholds:
            row = {"method": method, "fold": fold, "threshold": threshold, "fired": False}
            if (point := first_signal(curve, threshold)) is not None:
                row |= point[["sentences", "discriminants", "accuracy"]].to_dict()
                row["spent"] = 100 * point["discriminants"] / cost[folds != fold].sum()
                row |= {"fired": True, "remaining": study.full_accuracy[fold] - point["accuracy"]}
            rows.append(row)
    measures = ["sentences", "discriminants", "accuracy", "spent", "remaining"]
    return pd.DataFrame(rows, columns=["method", "fold", "threshold", "fired", *measures])
