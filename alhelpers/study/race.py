"""Curves set against each other in pairs, where one thing changes from each to the next."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from alhelpers.study import assistance
from alhelpers.study.published import LEVELS
from alhelpers.study.results import Results
from alhelpers.study.statistics import Costs

RIVALS = [f"assisted {name}" for name in assistance.RIVALS]
_MEASURES = ("reduction", "low", "high", "gap", "gap_low", "gap_high")
_STEP = ("step", "step_low", "step_high", "cost", "baseline_cost")


def compare(costs: Costs, pairs: Iterable[tuple[str, str]], to_end: bool = False) -> pd.DataFrame:
    """For each curve and baseline: the saving, the gap in accuracy, and the step of a ladder.

    With `to_end`, the gap is taken as far as both curves go, and not up to the top level.
    """
    rows = []
    for pair in pairs:
        spent = [[costs.cost(name, level).value for level in LEVELS] for name in pair]
        typical = np.prod(spent, axis=1) ** (1 / len(LEVELS))
        gap = costs.gap(*pair, min(map(costs.end, pair)) if to_end else 0)
        rows.append((*pair, *costs.reduction(*pair), *gap, *costs.step(*pair), *typical))
    return pd.DataFrame(rows, columns=["curve", "baseline", *_MEASURES, *_STEP])


def well_past(costs: Costs, curves: Iterable[str], most: float) -> float:
    """A budget beyond the cost at which the first of some curves reaches the top level."""
    top = min(np.fmin(costs.cost(name, "top").value, most) for name in curves)
    return float(min(500 * np.ceil(max(1.25 * top, 1500) / 500), most))


def has_encoder(results: Results, table: str = "lm_race") -> bool:
    """A run without an encoder keeps the tables of an earlier one."""
    return table in results and "race" in results


def stored(results: Results, uncapped: str = "") -> pd.DataFrame:
    """A corpus's comparisons, by curve and baseline: or the `uncapped` ones of a domain."""
    if uncapped:
        table = results["uncapped_race"].set_index(["curve", "baseline"])
        return table[table.pop("domain") == uncapped]
    names = ["race", "lm_race"] if has_encoder(results) else ["race"]
    return pd.concat(results[name] for name in names).set_index(["curve", "baseline"])
