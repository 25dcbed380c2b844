"""Results as phrases, for the notebooks to build their sentences from."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from alhelpers.site import tables
from alhelpers.study.claims import FAILS, HOLDS, INCONCLUSIVE, NO_VERDICT, NOT_TESTABLE, spoken
from alhelpers.study.published import LEVELS
from alhelpers.study.statistics import Costs
from alhelpers.support.estimate import Estimate

CURVES = (
    "Lines are means over folds, from just after the start, and bands are their 95% intervals. "
    "The dotted lines are the three levels, and a dot marks where a curve first reaches one."
)
COSTS = (
    "For each level: what a method must spend, and the percentage of each baseline's "
    "that it saves, with its 95% interval and the paper's figure. A negative saving is a loss."
)
UNSETTLED = "The interval includes zero, so no difference is established."
_UNSTEADY = 20  # points of saving between two seeds


def tally(claims: pd.DataFrame) -> str:
    verbs = {
        HOLDS: ("holds", "hold"),
        FAILS: ("does not hold", "do not hold"),
        INCONCLUSIVE: ("is inconclusive", "are inconclusive"),
        NOT_TESTABLE: tuple(f"{verb} not testable without decisions" for verb in ("is", "are")),
        NO_VERDICT: tuple(f"{verb} no verdict from so small a run" for verb in ("gets", "get")),
    }
    parts = []
    for verdict, (one, many) in verbs.items():
        numbers = claims.loc[spoken(claims) == verdict, "claim"].tolist()
        which = (
            f" (no. {', '.join(map(str, numbers))})" if verdict not in (HOLDS, NO_VERDICT) else ""
        )
        if numbers:
            parts.append(f"{len(numbers)} {one if len(numbers) == 1 else many}{which}")
    return f"Of the paper's {len(claims)} claims, {listed(parts)}."


def percent(estimate: str) -> str:
    return (
        estimate.replace(" [", "% [", 1)
        if estimate[-1] == "]" and ";" not in estimate
        else estimate
    )


def gaps(corpus: pd.DataFrame, lost: str = "") -> str:
    """What was left out, missing or unreadable. `lost` tells of what never reached the corpus."""

    def counted(group: str) -> str:
        counts = tables.group(corpus, group)
        return ", ".join(f"{n:,.0f} ({name})" for name, n in counts.items() if n) or "none"

    if len(tables.group(corpus, "right")):
        return (
            f"Items by how many of their candidates are right: {counted('right')}. One with none, "
            "or all, costs its annotation and teaches nothing. In a test fold the first kind is "
            f"always a miss, and the second a hit. Left out: {counted('left out')}."
        )
    missing = ", ".join(tables.group(corpus, "missing").index) or "nothing"
    text = (
        f"Of the items in the corpus as it was read, these were left out: {counted('left out')}. "
        f"{lost or 'That omits any that were lost in building it.'} Missing from some or all "
        f"sections, and so not used there: {missing}. Parses kept with an unreadable field: "
        f"{counted('unreadable')}."
    )
    for most in sorted(set(tables.group(corpus, "cut"))):
        text += f" Lists of parses were cut at {most:.0f}: the parser stored only its best."
    return text


def saving(costs: Costs, curve: str, baseline: str, level: str = "", unit: str = "") -> str:
    """One reduction as a sentence in Markdown, at one level or averaged over the three."""
    unit = unit or costs.unit
    saved = costs.reduction(curve, baseline, [level] if level else LEVELS, unit)
    where = f"At the {level} level" if level else "Averaged over the three levels"
    levels = [level] if level else LEVELS
    short = {
        name: ends[0]
        for name in (curve, baseline)
        if (ends := [k for k in levels if np.isnan(costs.cost(name, k, unit).value)])
    }
    text = f"{where}, {compared(saved, curve, baseline, tables.in_words(unit), short)}"
    if level or unit != costs.unit:
        return text
    return f"{text} {lead(costs.gap(curve, baseline))}"


def lead(gap: Estimate) -> str:
    """What stands beside a saving, since a first crossing on a flat curve is unsteady."""
    return f"At equal cost, the mean gap between the curves is **{gap} points** of accuracy."


def compared(
    saved: Estimate, curve: str, baseline: str, unit: str, short: Mapping[str, str] | None = None
) -> str:
    """A saving, and whether it is established. `short` has the level that a curve ends below."""
    curve, baseline = literal(curve), literal(baseline)
    if np.isnan(saved.value):
        ends = [f"{literal(n)} ends below the {level} level" for n, level in (short or {}).items()]
        why = listed(ends) or f"{curve} or {baseline} ends below a level"
        if saved.bounded() == "unknown":
            return f"there is no figure, since {why}."
        return (
            f"{curve} saves **{saved.bounded()}%** of the {unit} of {baseline}. That is only a "
            f"bound, since {why}."
        )
    text = f"{curve} saves **{percent(str(saved))}** of the {unit} of {baseline}"
    return text + meaning(saved, "saving")


def gain(points: Estimate, model: str, rival: str) -> str:
    """A difference in accuracy, and whether it is established."""
    text = f"{model} gains **{points} points** of accuracy over {literal(rival)}"
    return text + meaning(points, "gain")


def meaning(estimate: Estimate, kind: str) -> str:
    """The end of a sentence. A figure keeps the sign that it has in the tables and plots."""
    text = f": a negative {kind}, or a loss." if round(estimate.value, 1) < 0 else "."
    return text if estimate.low > 0 or estimate.high < 0 else f"{text} {UNSETTLED}"


def literal(name: str) -> str:
    """A user's name for a corpus or an expert, safe in Markdown."""
    return re.sub(r"[^A-Za-z0-9 '\x80-\U0010ffff-]", lambda mark: f"&#{ord(mark[0])};", name)


def listed(parts: Iterable[str]) -> str:
    *others, last = [*parts] or [""]
    return " and ".join(filter(None, [", ".join(others), last]))


def ablation(losses: pd.DataFrame) -> str:
    """Which variants, in the index, are clearly worse or better than the whole method."""
    groups = {
        "Clearly worse than the whole method": losses["high"] < 0,
        "Clearly better": losses["low"] > 0,
        "No difference is established": (losses["low"] <= 0) & (losses["high"] >= 0),
    }
    return " ".join(
        f"**{name}:** {'; '.join(losses.index[own])}." for name, own in groups.items() if own.any()
    )


def spread(seeds: pd.DataFrame) -> str:
    """What each seed gives by itself, from `seeds.csv` or `thrift_seeds.csv`."""
    if seeds["seed"].nunique() < 2:
        return "Each fold was run with one seed."
    by_text = seeds.groupby("text")["reduction"]
    each = by_text.agg(lambda own: ", ".join(map(tables.number, own)))
    text = (
        f"Each fold's curve is the mean of {seeds['seed'].nunique()} seeds, and a saving is read "
        "off that curve, so it is not the mean of their savings. By themselves the seeds save "
        f"{each['all']} percent on all text, and {each['new']} on new text."
    )
    if (by_text.max() - by_text.min()).max() > _UNSTEADY:
        text += (
            " **So the figure is unsteady here**: where a curve is nearly flat, a little noise "
            "moves its first crossing of a level a long way."
        )
    return text


def subset(pool: int, size: int) -> str:
    """What a method that does not search the whole `pool` chooses from in each round."""
    if size < pool:
        return f"{size:,} of the pool's {pool:,} sentences"
    return f"the whole pool, whose {pool:,} sentences are fewer than the subset of {size:,}"
