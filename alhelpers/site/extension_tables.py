"""The results of our own experiments, laid out for reading."""

import textwrap
from collections.abc import Mapping

import pandas as pd

from alhelpers.site import tables
from alhelpers.site.markup import Link
from alhelpers.study import backtest, statistics
from alhelpers.study.claims import FAILS, HOLDS, STATEMENTS, spoken


def savings(table: pd.DataFrame, baseline: str = "us-product") -> pd.DataFrame:
    """Rows of `frugal_savings.csv`, for `plots.intervals`."""
    rows = table[table["baseline"] == baseline].set_index("level")
    return rows[["reduction", "low", "high"]].rename(columns={"reduction": "value"})


def ablation(table: pd.DataFrame) -> pd.DataFrame:
    saved = table[["saving", "saving_low", "saving_high"]].set_axis(
        ["value", "low", "high"], axis=1
    )
    return pd.DataFrame(
        {
            "Variant": table["variant"],
            "Accuracy points against frugal": tables.measured(table, "points"),
            "% saved against us-product, low and middle levels": tables.measured(saved, "value"),
        }
    )


def side_by_side(claims: Mapping[str, pd.DataFrame]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The cells and shades of the verdicts, with a column for each corpus."""
    verdicts = pd.DataFrame({(name, ""): spoken(table) for name, table in claims.items()})
    first = next(iter(claims.values()))
    labels = [f"{number}. {STATEMENTS[number]}" for number in first["claim"]]
    verdicts.index = [textwrap.fill(label, 52) for label in labels]
    return verdicts, verdicts.map(lambda verdict: {HOLDS: 60, FAILS: -80}.get(verdict, 0))


def evidence_side_by_side(evidence: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    table = tables.verdicts(next(iter(evidence.values())))
    first = ~table["#"].duplicated()
    names = [
        Link(
            f"Claim {number}: {quantity}\nneeds to be {needs}",
            anchor=f"claim-{number}" if new else "",
        )
        for number, quantity, needs, new in zip(
            table["#"], table["Quantity"], table["Needs"], first, strict=True
        )
    ]
    table = pd.DataFrame({"Comparison": names, "The paper's": table["The paper's"]})
    return table.assign(**{name: tables.measured(rows) for name, rows in evidence.items()})


def gains(reuse: pd.DataFrame) -> pd.DataFrame:
    """By selector and model, the paired gain in accuracy over random sampling."""
    scores = reuse.pivot(index="fold", columns=["method", "model"], values="accuracy")
    methods, models = reuse["method"].unique(), reuse["model"].unique()
    cells = [
        [statistics.paired(scores[s, m] - scores["random", m]) for m in models] for s in methods
    ]
    return pd.DataFrame(cells, methods, models)


def stopping(table: pd.DataFrame) -> pd.DataFrame:
    """By method and threshold, means over the folds in which the signal fired."""
    rows = []
    for (method, threshold), folds in table.groupby(["method", "threshold"], sort=False):
        fired = folds[folds["fired"]]
        row = {
            "Method": method,
            "Threshold (%)": threshold,
            "Fired": f"{len(fired)} of {len(folds)}",
        }
        row["Sentences"] = tables.number(fired["sentences"].mean(), ",.0f", "never")
        row["% of the pool's cost"] = tables.number(fired["spent"].mean(), ".0f", "never")
        row["Points still to be had"] = (
            str(statistics.paired(fired["remaining"]))
            if len(fired) > 1
            else tables.number(fired["remaining"].mean(), otherwise="never")
        )
        rows.append(row)
    return pd.DataFrame(rows)


def backtests(found: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The summary of each corpus's `backtest.csv`."""
    rows = [
        {
            "Corpus": name,
            "From": f"{row.share:.0%} of the run",
            "Answered": f"{row.answered} of {row.cases}",
            "Accuracy now is off by (points)": tables.number(row.bias, "+.1f", "none"),
            "Median error (factor)": tables.number(row.error, ".2f", "none"),
            "Coverage (%)": tables.number(row.coverage, ".0f", "none"),
            "Median range (factor)": tables.number(row.width, otherwise="none"),
        }
        for name, table in found.items()
        for row in backtest.summary(table).itertuples()
    ]
    return pd.DataFrame(rows)
