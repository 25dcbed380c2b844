"""What is saved beyond the paper: on unseen sentences, as the mean over the three levels."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from alhelpers.numerics.estimate import Estimate
from alworkbench.study import statistics
from alworkbench.study.curves import all_curves
from alworkbench.study.published import LEVELS
from alworkbench.study.results import Results
from alworkbench.study.statistics import Costs
from alworkbench.study.study import Study

PAPERS_BEST = ["us-product", "lbp-product", "qbc"]


class Saving(NamedTuple):
    percent: Estimate  # of the baseline's cost
    gap: Estimate  # points of accuracy at equal cost

    def __str__(self) -> str:
        """For a table's cell."""
        return f"{self.percent.bounded()}\ngap {self.gap}"


class Savings:
    """Of some curves, in their own `unit` or a named one. `accuracy` is as in `accuracy.csv`."""

    def __init__(self, curves: pd.DataFrame, accuracy: pd.DataFrame, unit: str = ""):
        if "accuracy_unseen" in curves:  # or else the folds share no text
            curves, accuracy = statistics.on_unseen(curves), statistics.on_unseen(accuracy)
        full = accuracy.query("model == 'product'").set_index("fold")["accuracy"]
        self.curves, self.accuracy = curves, accuracy
        self.costs = Costs(curves, statistics.levels(full), unit)

    @staticmethod
    def of(results: Results, unit: str = "") -> "Savings":
        written = (results.folder / "provenance.json").stat().st_mtime_ns
        return _of_stored(results, unit, written)

    def estimated(self, fit: pd.DataFrame) -> "Savings":
        """In the seconds that a `time_fit.csv` expects of each curve, even one that was timed."""
        curves = in_estimated_seconds(self.curves, fit).dropna(subset="seconds")
        return Savings(curves, self.accuracy, "seconds")

    def __contains__(self, curve: str) -> bool:
        return curve in self.costs.curves

    def __call__(self, curve: str, baseline: str) -> Saving:
        return Saving(self.costs.reduction(curve, baseline), self.costs.gap(curve, baseline))

    @property
    def levels(self) -> dict[str, float]:
        return {level: self.costs.level(level) for level in LEVELS}


@functools.lru_cache(maxsize=32)
def _of_stored(results: Results, unit: str, written: int) -> Savings:
    """The pages of a site share a kernel, and each would read all the curves again."""
    curves = comparable_curves(results)
    return Savings(curves.dropna(subset=unit) if unit else curves, results["accuracy"], unit)


def comparable_curves(results: Results) -> pd.DataFrame:
    """The stored curves that share the study's folds and pool."""
    return all_curves(results).query("table not in ['sway_curves', 'uncapped_curves']")


def in_estimated_seconds(curves: pd.DataFrame, fit: pd.DataFrame) -> pd.DataFrame:
    """The curves with the seconds that a corpus's `time_fit.csv` expects of their costs."""
    each = fit.set_index("per")["seconds"]
    seconds = each["decision"] * curves["discriminants"] + each["word"] * curves["words"]
    return curves.assign(seconds=seconds)


def side_by_side(
    costs: Costs, pairs: Iterable[tuple[str, str]], to_end: bool = False
) -> pd.DataFrame:
    """For each curve and baseline, as in `race.csv`: the saving, the gap, and the geometric step.

    With `to_end`, the gap is taken as far as both curves go, and not up to the top level.
    """
    rows = []
    for pair in pairs:
        spent = [[costs.cost(name, level).value for level in LEVELS] for name in pair]
        typical = np.prod(spent, axis=1) ** (1 / len(LEVELS))
        gap = costs.gap(*pair, min(map(costs.end, pair)) if to_end else 0)
        rows.append((*pair, *costs.reduction(*pair), *gap, *costs.step(*pair), *typical))
    columns = "reduction low high gap gap_low gap_high step step_low step_high cost baseline_cost"
    return pd.DataFrame(rows, columns=["curve", "baseline", *columns.split()])


def saving_in(row: pd.Series) -> Saving:
    """One row of such a table."""
    return Saving(
        Estimate(*row[["reduction", "low", "high"]]), Estimate(*row[["gap", "gap_low", "gap_high"]])
    )


def by_seed(study: Study, runs: pd.DataFrame, curve: str, baseline: str) -> pd.DataFrame:
    """The saving that each seed's runs give by themselves, on all and on unseen test sentences."""
    rows = []
    for seed, curves in runs.groupby("seed") if "seed" in runs else [(0, runs)]:
        for text in ("all", "new"):
            saved = study.costs(curves, unseen=text == "new").reduction(curve, baseline)
            rows.append((curve, baseline, text, seed, saved.value))
    return pd.DataFrame(rows, columns=["curve", "baseline", "text", "seed", "reduction"])


def well_past(costs: Costs, curves: Iterable[str], most: float) -> dict[str, float]:
    """A budget beyond the cost at which the first of some curves reaches the top level."""
    top = min(np.fmin(costs.cost(name, "top").value, most) for name in curves)
    enough = min(500 * np.ceil(max(1.25 * top, 1500) / 500), most)
    return {"sentences": 0, "discriminants": float(enough)}
