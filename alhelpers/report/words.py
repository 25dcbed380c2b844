"""Results as phrases, for the notebooks to build their sentences from."""

import numpy as np
import pandas as pd

from alhelpers.report import tables
from alhelpers.study.claims import FAILS, HOLDS, INCONCLUSIVE, NO_VERDICT, spoken
from alhelpers.study.published import LEVELS
from alhelpers.study.statistics import Costs, Estimate


def tally(claims: pd.DataFrame) -> str:
    verbs = {
        HOLDS: ("holds", "hold"),
        FAILS: ("does not hold", "do not hold"),
        INCONCLUSIVE: ("is inconclusive", "are inconclusive"),
        NO_VERDICT: tuple(f"{verb} no verdict from so small a run" for verb in ("gets", "get")),
    }
    parts = []
    for verdict, (one, many) in verbs.items():
        numbers = claims.loc[spoken(claims) == verdict, "claim"].tolist()
        listed = (
            f" (no. {', '.join(map(str, numbers))})" if verdict in (FAILS, INCONCLUSIVE) else ""
        )
        if numbers:
            parts.append(f"{len(numbers)} {one if len(numbers) == 1 else many}{listed}")
    joined = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    return f"Of the paper's {len(claims)} claims, {joined}."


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
    text = (
        f"Items left out: {counted('left out')}. Missing from some or all sections, and so not "
        f"used there: {missing}. Parses kept with an unreadable field: {counted('unreadable')}."
    )
    for most in sorted(set(tables.group(corpus, "cut"))):
        text += f" Lists of parses were cut at {most:.0f}: the parser stored only its best."
    return text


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


def spread(seeds: pd.DataFrame) -> str:
    """What each seed gives by itself, from `seeds.csv` or `thrift_seeds.csv`."""
    if seeds["seed"].nunique() < 2:
        return "Each fold was run with one seed."
    each = seeds.groupby("text")["reduction"].agg(lambda own: ", ".join(map(tables.number, own)))
    return (
        f"Each fold's curve is the mean of {seeds['seed'].nunique()} seeds. By themselves they "
        f"give {each['all']} percent on all text, and {each['new']} on new text."
    )
