"""`alhelpers.report.findings`: sentences that the notebooks now write for themselves."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from alhelpers.report import limits, tables
from alhelpers.report.words import gaps, percent, saving, tally
from alhelpers.study.statistics import mean
from alhelpers.study.stopping import THRESHOLD

__all__ = ["frugal", "gaps", "main_saving", "saving", "stopping", "tally"]


def main_saving(evidence: pd.DataFrame) -> str:
    row = evidence[evidence["claim"] == 5].iloc[:1]
    if np.isnan(row["measured"].item()):
        return "These runs end before both us-product and rand-product reach all three levels."
    return (
        "Against random sampling, uncertainty sampling with the product saves "
        f"{percent(tables.measured(row)[0])} of the annotator's decisions, averaged over three "
        f"levels of accuracy. The paper's figure is {row['paper'].item():.1f}%."
    )


def frugal(savings: pd.DataFrame, provenance: Mapping[str, Any]) -> str:
    row = savings.query("baseline == 'us-product' and level == 'mean'")
    if np.isnan(row["reduction"].item()):
        return "These runs end before both frugal and us-product reach all three levels."
    tuned = limits.about(provenance).get("tuned", False)
    return (
        f"Our method, frugal, saves {percent(tables.measured(row, 'reduction')[0])} of what "
        "us-product spends, averaged over the three levels. "
        + ("It was tuned on this corpus." if tuned else "It was not tuned on this corpus.")
    )


def stopping(table: pd.DataFrame) -> str:
    folds = table[(table["method"] == "frugal") & (table["threshold"] == THRESHOLD)]
    fired = folds[folds["fired"]]
    if len(fired) < 2:
        return f"Under frugal, the stopping signal fired in {len(fired)} of {len(folds)} folds."
    return (
        f"Under frugal, the stopping signal fired in {len(fired)} of {len(folds)} folds, after "
        f"{fired['spent'].mean():.0f}% of the pool's cost. Annotating all the rest would have "
        f"added {mean(fired['remaining'])} points."
    )
