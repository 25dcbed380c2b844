"""Results as phrases in Markdown, for the notebooks to build their sentences from."""

import re
from collections.abc import Iterable

import pandas as pd

from alhelpers.study.claims import FAILS, HOLDS, INCONCLUSIVE, NO_VERDICT, NOT_TESTABLE, spoken
from alhelpers.study.savings import Saving
from alhelpers.support.estimate import Estimate

CURVES = (
    "Lines are means over folds, and bands their 95% intervals. The dotted lines are the three "
    "levels, and a dot marks where a curve first reaches one."
)
CELLS = (
    "A cell has the percentage saved, with its 95% interval. Where that is too unsteady, it has "
    "the gap between the two curves instead, in points of accuracy."
)
REPLAY = "REPLAY of recorded decisions: nobody has annotated with a guess on show for us"
UNSETTLED = "The interval includes zero, so no difference is established."


def saving(saved: Saving, curve: str, baseline: str, unit: str = "decisions") -> str:
    """A sentence. Where the saving is unsteady, it leads with the gap between the curves."""
    curve, baseline = literal(curve), literal(baseline)
    if saved.is_steady:
        text = f"{curve} saves **{percent(saved.percent)}** of the {unit} that {baseline} takes."
        return text + _doubt(saved.percent)
    return (
        f"At equal {unit}, {curve} has a gap of **{saved.gap} points** of accuracy over "
        f"{baseline}, and no steady saving.{_doubt(saved.gap)}"
    )


def percent(estimate: Estimate) -> str:
    return str(estimate).replace(" [", "% [", 1)


def gain(points: Estimate, ranker: str, baseline: str) -> str:
    """A difference in accuracy, and whether it is established."""
    return (
        f"{ranker} gains **{points} points** of accuracy over {literal(baseline)}.{_doubt(points)}"
    )


def _doubt(estimate: Estimate) -> str:
    if estimate.high < 0:
        return " That is a loss."
    return "" if estimate.low > 0 else f" {UNSETTLED}"


def tally(claims: pd.DataFrame) -> str:
    verbs = {
        HOLDS: ("holds", "hold"),
        FAILS: ("does not hold", "do not hold"),
        INCONCLUSIVE: ("is inconclusive", "are inconclusive"),
        NOT_TESTABLE: ("is not testable without decisions", "are not testable without decisions"),
        NO_VERDICT: ("gets no verdict from so small a run", "get no verdict from so small a run"),
    }
    parts = []
    for verdict, (one, many) in verbs.items():
        if count := int((spoken(claims) == verdict).sum()):
            parts.append(f"{count} {one if count == 1 else many}")
    return f"of the paper's {len(claims)} claims, {listed(parts)}"


def literal(name: str) -> str:
    """A user's name for a corpus or an expert, safe in Markdown."""
    return re.sub(r"[^A-Za-z0-9 '\x80-\U0010ffff-]", lambda mark: f"&#{ord(mark[0])};", name)


def listed(parts: Iterable[str]) -> str:
    *others, last = [*parts] or [""]
    return " and ".join(filter(None, [", ".join(others), last]))
