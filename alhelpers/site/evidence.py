"""From a verdict to what it rests on."""

import re
from collections.abc import Iterator
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from alhelpers.site import markup, tables, words
from alhelpers.site.markup import Link
from alhelpers.study.claims import FAILS, INCONCLUSIVE, NOT_TESTABLE, Comparison, spoken, verdict
from alhelpers.study.published import LEVELS
from alhelpers.support.estimate import Estimate

_SAVING = re.compile(r"% (\w+) saved by (.+) against (.+), (?:(\w+) level|mean of 3 levels)")


def linked(claims: pd.DataFrame) -> pd.DataFrame:
    """`tables.verdicts`, where each verdict leads to its claim's evidence."""
    table = tables.verdicts(claims)
    pairs = zip(table["Verdict"], table["#"], strict=True)
    table["Verdict"] = [Link(text, f"05-claims.html#claim-{number}") for text, number in pairs]
    if "Claim" in table:
        return table.drop(columns="#").assign(Claim=table["#"].astype(str) + ". " + table["Claim"])
    return table.assign(**{"#": "Claim\N{NO-BREAK SPACE}" + table["#"].astype(str)})


def heading(claim: int, statement: str, outcome: str) -> str:
    return f'<h3 id="claim-{claim}">{claim}. {escape(statement)}: {markup.badge(outcome)}</h3>'


def sentences(rows: pd.DataFrame, costs: pd.DataFrame) -> str:
    """Some rows of `evidence.csv` as a list in Markdown. `costs` tells who ends below a level."""
    unreached, lines = costs[costs["cost"].isna()], []
    for row, outcome in zip(rows.itertuples(), spoken(rows), strict=True):
        if outcome == NOT_TESTABLE:
            text = f"The {tables.in_words(row.quantity)}: this corpus records no decisions."
        elif match := _SAVING.fullmatch(row.quantity):
            unit, curve, baseline, level = match.groups()
            own = unreached[unreached["level_name"].isin([level] if level else LEVELS)]
            first = own[own["curve"].isin([curve, baseline])].groupby("curve")["level_name"].first()
            where = f"At the {level} level" if level else "Averaged over the three levels"
            found = words.compared(
                _estimate(row), curve, baseline, tables.in_words(unit), dict(first)
            )
            text = (
                f"{where}, {found} The claim needs a saving {tables.needs(row.above, row.below)}%."
            )
        else:
            found = words.gain(_estimate(row), "The product", row.quantity.partition(" over ")[2])
            text = f"{found} The claim needs a gain {tables.needs(row.above, row.below)}."
        lines.append(f"- {markup.badge(outcome)} {text}")
    return "\n".join(lines)


def ranges(rows: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """One claim's rows for `plots.intervals`, and the name of their axis."""
    table = rows.rename(columns={"measured": "value"})[
        ["value", "low", "high", "paper", "above", "below"]
    ]
    labels = rows["quantity"].map(tables.in_words).str.removeprefix("% ")
    saved = _SAVING.fullmatch(rows["quantity"].iloc[0])
    testable = (rows["verdict"] != NOT_TESTABLE).to_numpy()
    return table.set_axis(labels)[testable], "Saving (%)" if saved else "Gain in accuracy (points)"


def changes(reference: pd.DataFrame, other: pd.DataFrame) -> Iterator[tuple[int, str]]:
    """For each claim whose verdict differs between two `evidence.csv`, why it does."""
    for claim, ours in reference.groupby("claim"):
        theirs = other[other["claim"] == claim]
        if (was := verdict(ours["verdict"].tolist())) == (
            now := verdict(theirs["verdict"].tolist())
        ):
            continue
        if NOT_TESTABLE in (was, now):
            yield int(claim), "one of the two corpora records no decisions"
            continue
        # The comparison that gave either side the verdict that one comparison can give.
        deciding = FAILS if FAILS in (was, now) else INCONCLUSIVE
        rows = zip(ours.itertuples(), theirs.itertuples(), strict=True)
        one, two = next(pair for pair in rows if deciding in (pair[0].verdict, pair[1].verdict))
        yield int(claim), f"{_cause(one, two)} ({tables.in_words(two.quantity)})"


def _cause(one: Any, two: Any) -> str:
    if np.isnan(two.measured):
        return "a curve ends below a level"
    if np.isnan(one.measured):
        return f"the estimate went from {_estimate(one).bounded()} to {_estimate(two)}"
    moved = f"the estimate moved, from {one.measured:z.1f} to {two.measured:z.1f}"
    widths = one.high - one.low, two.high - two.low
    how = "wider" if widths[1] > widths[0] else "narrower"
    resized = f"the interval is {how}, from {widths[0]:.1f} to {widths[1]:.1f} across"

    def suffices(interval: Any, measured: float) -> bool:
        """Whether this interval, moved to that estimate, loses the first verdict."""
        shifted = Estimate(*np.add(_estimate(interval), measured - interval.measured))
        return Comparison(0, "", 0, shifted, one.above, one.below).verdict != one.verdict

    by_estimate, by_interval = suffices(one, two.measured), suffices(two, one.measured)
    resized = resized.replace("inf", "∞")
    if by_estimate == by_interval:
        return f"{moved}, and {resized}"
    return moved if by_estimate else resized


def _estimate(row: Any) -> Estimate:
    return Estimate(row.measured, row.low, row.high)
