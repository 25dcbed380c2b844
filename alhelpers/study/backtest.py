"""The forecast, tried from part of the way through runs whose ends are known."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from alhelpers.beyond import forecast
from alhelpers.simulation import Dataset, Run
from alhelpers.study import statistics
from alhelpers.study.study import Study

STEP = 0.5  # points between the targets


def backtest(
    study: Study, runs: Mapping[tuple[str, int], Run], truth: pd.DataFrame, shares: Sequence[float]
) -> pd.DataFrame:
    """From each share of each run, a forecast for every target that the mean curve reaches later.

    `truth` holds the curves of the same method. One test fold alone would be too noisy a judge.
    """
    axis, folds = statistics.on_common_axis(truth, "discriminants")
    mean = folds.mean(axis=0)
    targets = np.arange(0, mean.max(), STEP)
    costs = statistics.Costs(truth, {str(target): target for target in targets})
    (name,) = costs.curves
    actual = {target: costs.cost(name, str(target)).value for target in targets}
    tasks = {}
    for (_, fold), run in runs.items():
        curve = run.curve.query("model == 'product'")
        spent = np.interp(range(1, len(run.order) + 1), curve["sentences"], curve["discriminants"])
        for share in shares:
            paid = np.diff(spent[spent <= share * axis[-1]], prepend=0)
            order = run.order[: len(paid)]
            tasks[share, fold] = fold, study.seed, study.settings.variance, order, paid
    rows = []
    for key, outlook in zip(tasks, study.run_all(look, list(tasks.values())), strict=True):
        now = outlook.spent, outlook.accuracy, np.interp(outlook.spent, axis, mean)
        for target in (target for target in actual if actual[target] > outlook.spent):
            _, more, refusal, _ = outlook.forecast(target)
            rows.append((*key, *now, target, actual[target] - outlook.spent, *more, refusal))
    columns = "share fold spent estimated accuracy target actual forecast low high refusal"
    return pd.DataFrame(rows, columns=columns.split())


def look(
    data: Dataset, fold: int, seed: int, variance: float, order: np.ndarray, paid: np.ndarray
) -> forecast.Outlook:
    train, _ = data.split(fold, seed)
    return forecast.outlook(partial(train.ensemble, variance), order, train.gold[order], paid)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    """By share. The error and the width are medians, as factors of the whole cost of the target."""
    rows = []
    for share, cases in table.groupby("share"):
        given = cases.dropna(subset="forecast")
        whole = given[["actual", "forecast", "low", "high"]].add(given["spent"], axis=0)
        covered = whole["low"].le(whole["actual"]) & whole["high"].ge(whole["actual"])
        error = np.exp((whole["forecast"] / whole["actual"]).map(np.log).abs().median())
        width = (whole["high"] / whole["low"]).median()
        bias = (cases["estimated"] - cases["accuracy"]).mean()
        rows.append((share, len(cases), len(given), bias, error, 100 * covered.mean(), width))
    columns = ["share", "cases", "answered", "bias", "error", "coverage", "width"]
    return pd.DataFrame(rows, columns=columns)
