"""The findings in words, computed from stored results."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from alhelpers.report import limits, tables
from alhelpers.study.claims import FAILS, HOLDS, INCONCLUSIVE
from alhelpers.study.published import LEVELS
from alhelpers.study.results import Results
from alhelpers.study.statistics import Costs, Estimate, mean
from alhelpers.study.stopping import THRESHOLD


def tally(claims: pd.DataFrame) -> str:
    parts = []
    for verdict in (HOLDS, FAILS, INCONCLUSIVE):
        numbers = claims.loc[claims["verdict"] == verdict, "claim"].tolist()
        verbs = {HOLDS: ("holds", "hold"), FAILS: ("does not hold", "do not hold")}
        one, many = verbs.get(verdict, ("is inconclusive", "are inconclusive"))
        listed = f" (no. {', '.join(map(str, numbers))})" * (verdict != HOLDS)
        if numbers:
            parts.append(f"{len(numbers)} {one if len(numbers) == 1 else many}{listed}")
    joined = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    return f"Of the paper's {len(claims)} claims, {joined}."


def main_saving(evidence: pd.DataFrame) -> str:
    row = evidence[evidence["claim"] == 5].iloc[:1]
    if np.isnan(row["measured"].item()):
        return "These runs end before both us-product and rand-product reach all three levels."
    return (
        "Against random sampling, uncertainty sampling with the product saves "
        f"{percent(tables.measured(row)[0])} of the annotator's decisions, averaged over three "
        f"levels of accuracy. The paper's figure is {row['paper'].item():.1f}%."
    )


def percent(estimate: str) -> str:
    return (
        estimate.replace(" [", "% [", 1)
        if estimate[-1] == "]" and ";" not in estimate
        else estimate
    )


def gaps(corpus: pd.DataFrame) -> str:
    """What was left out, missing or unreadable."""

    def counted(group: str) -> str:
        counts = tables.group(corpus, group)
        return ", ".join(f"{n:,.0f} ({name})" for name, n in counts.items() if n) or "none"

    missing = ", ".join(tables.group(corpus, "missing").index) or "nothing"
    return (
        f"Items left out: {counted('left out')}. Missing from some or all sections, and so not "
        f"used there: {missing}. Parses kept with an unreadable field: {counted('unreadable')}."
    )


def saving(
    costs: Costs, curve: str, baseline: str, level: str = "", unit: str = "discriminants"
) -> str:
    """One reduction as a sentence in Markdown, at one level or averaged over the three."""
    saved = costs.reduction(curve, baseline, [level] if level else LEVELS, unit)
    where = f"At the {level} level" if level else "Averaged over the three levels"
    if np.isnan(saved.value):
        return f"{where}, there is no figure: {curve} or {baseline} ends below a level."
    direction = "fewer" if saved.value >= 0 else "more"
    size = saved if saved.value >= 0 else Estimate(-saved.value, -saved.high, -saved.low)
    return f"{where}, {curve} needs **{percent(str(size))} {direction}** {unit} than {baseline}."


def frugal(savings: pd.DataFrame, provenance: Mapping[str, Any]) -> str:
    row = savings.query("baseline == 'us-product' and level == 'mean'")
    if np.isnan(row["reduction"].item()):
        return "These runs end before both frugal and us-product reach all three levels."
    tuned = provenance["fingerprint"] == limits.VERBMOBIL
    return (
        f"Our method, frugal, saves {percent(tables.measured(row, 'reduction')[0])} of what "
        "us-product spends, averaged over the three levels. "
        + ("It was tuned on this corpus." if tuned else "It was not tuned on this corpus.")
    )


def untuned(provenance: Mapping[str, Any], ecommerce: Results) -> str:
    """The tuned figure must not stand alone."""
    if provenance["fingerprint"] != limits.VERBMOBIL or "frugal_savings" not in ecommerce:
        return ""
    row = ecommerce["frugal_savings"].query("baseline == 'us-product' and level == 'mean'")
    saved = percent(tables.measured(row, "reduction")[0])
    return f"On ecommerce, where it was not, the saving is {saved}."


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
