"""Stored results laid out for reading, with the paper's figures beside them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from alhelpers.study import published, statistics
from alhelpers.study.claims import spoken, statements
from alhelpers.study.published import LEVELS
from alhelpers.support.estimate import Estimate

MODELS = ["chance", "config", "ngram", "conglom", "product", "monolithic"]
TABLE_2 = ["rand-config", "rand-product", "us-config", "qbc", "lbp-product", "us-product"]
NOT_GIVEN = "not given"  # by the paper
NOT_RECORDED = "not recorded"
_VS = "% saved against "
_CORPUS = {
    "sentences": "Sentences with 2 to 500 parses",
    "distinct": "Distinct strings among them",
    "all_parses": "Parses in all",
    "parses": "Parses per sentence",
    "words": "Words per sentence",
    "cost": "Decisions per sentence, mean",
    "cost_min": "Decisions per sentence, least",
    "cost_max": "Decisions per sentence, most",
    "chance": "Chance accuracy (%)",
}


def number(value: float, form: str = ".1f", otherwise: str = "–") -> str:
    if np.isnan(value):
        return otherwise
    sign = "+" if form.startswith("+") else ""
    return format(value, f"{sign}z{form.removeprefix('+')}")  # z, so that it is never -0.0


def group(corpus: pd.DataFrame, name: str) -> pd.Series:
    """One group of `corpus.csv`, by quantity."""
    return corpus[corpus["group"] == name].set_index("quantity")["value"]


def corpus(table: pd.DataFrame) -> pd.DataFrame:
    ours = group(table, "corpus")
    labels = _CORPUS | ({"sentences": "Sentences"} if len(group(table, "right")) else {})
    if ours["cost_min"] == ours["cost_max"] == 1:
        ours = ours.mask(ours.index.str.startswith("cost"))
    rows = [
        (
            label,
            number(published.figure("corpus", q), ",.10g", NOT_GIVEN),
            number(round(ours[q], 2), ",.10g", NOT_RECORDED),
        )
        for q, label in labels.items()
    ]
    return pd.DataFrame(rows, columns=["", "The paper's", "Ours"])


def accuracies(accuracy: pd.DataFrame, column: str = "accuracy") -> pd.DataFrame:
    """Each model's mean over folds, with its interval and the paper's figure."""
    by_model = accuracy.pivot(index="fold", columns="model", values=column).dropna()
    models = list(accuracy["model"].unique())
    rows = [statistics.mean(by_model[m]) if len(by_model) else [np.nan] * 3 for m in models]
    table = pd.DataFrame(rows, models, list(Estimate._fields))
    # A view that stands in for conglom is not what the paper measured.
    views = dict(zip(accuracy["model"], accuracy.get("view", accuracy["model"]), strict=True))
    return table.assign(paper=[published.figure("accuracy", views[model]) for model in models])


def table_1(accuracy: pd.DataFrame) -> pd.DataFrame:
    overall, unseen = accuracies(accuracy), accuracies(accuracy, "accuracy_unseen")
    rows = {
        "The paper's": overall["paper"],
        "Ours": overall["value"],
        "Ours, on new text": unseen["value"],
    }
    return (
        pd.DataFrame(rows)
        .T.map(number, form=".2f", otherwise="none")
        .reset_index(names="Accuracy (%)")
    )


def levels(costs: pd.DataFrame) -> dict[str, float]:
    known = costs.drop_duplicates("level_name").set_index("level_name")["level"]
    return {name: known[name] for name in LEVELS}


def costs_by_level(
    costs: pd.DataFrame,
    curves: Sequence[str] = TABLE_2,
    baselines: Sequence[str] = ("rand-config", "rand-product"),
    absolute: bool = False,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The cells and shades of a Table 2. With `absolute`, it is at the paper's 70, 75 and 77."""
    unit = "discriminants" if "discriminants" in set(costs["unit"]) else "sentences"
    rows = costs[costs["unit"] == unit].set_index(["curve", "level_name", "baseline"]).sort_index()
    spent, cells, shades = in_words(unit).capitalize(), [], []
    for level, curve in pd.MultiIndex.from_product([LEVELS, curves]):
        own = rows.xs((curve, f"paper {level}" if absolute else level))
        height, cost = own[["level", "cost"]].iloc[0]
        theirs = published.figure("cost", curve, level) if unit == "discriminants" else np.nan
        row = {
            ("", "Level"): f"{height:.0f}%" if absolute else f"{level}, {height:.1f}%",
            ("", "Method"): curve,
            (spent, "ours"): number(cost, ",.0f" if cost >= 100 else ".3g", "not reached"),
            (spent, "paper"): number(theirs, ",.0f", ""),
        }
        shade = {}
        for baseline in baselines:
            saved, group = (
                Estimate(*own.loc[baseline, ["reduction", "low", "high"]]),
                _VS + baseline,
            )
            if curve == baseline:
                row[group, "ours"], row[group, "paper"] = "", ""
                continue
            row[group, "ours"], shade[group, "ours"] = str(saved), saved.value
            if np.isnan(saved.value) and not np.isnan(cost):
                row[group, "ours"] = "baseline falls short"
            row[group, "paper"] = number(
                published.reduction(curve, baseline, level, unit), ".1f", ""
            )
        cells.append(row)
        shades.append(shade)
    table = pd.DataFrame(cells)
    table = table.loc[:, [name != "paper" or any(table[group, name]) for group, name in table]]
    return table, pd.DataFrame(shades, columns=table.columns[1:], dtype=float)


def reductions(costs: pd.DataFrame, *arguments: Any, **options: Any) -> tuple[pd.DataFrame, ...]:
    """`costs_by_level` with the levels side by side, for `plots.table`."""
    table, shades = costs_by_level(costs, *arguments, **options)
    cells, shade = {}, {}
    for level, rows in table.groupby(table["", "Level"], sort=False):
        for group in (group for group, name in table if name == "ours"):
            ours = rows[group, "ours"].str.replace(" [", "%\n[").str.replace(" falls", "\nfalls")
            paper = rows.get((group, "paper"), ours.str[:0]).replace(
                "^(?=.)", "\npaper: ", regex=True
            )
            column = level, group.replace(_VS, "vs ")
            cells[column] = (ours + paper).set_axis(rows["", "Method"].tolist())
            shade[column] = shades.loc[rows.index, [(group, "ours")]].to_numpy().ravel()
    return pd.DataFrame(cells), pd.DataFrame(shade)


def in_words(text: str) -> str:
    """The CSV files count `discriminants`, as the paper does. Each is one decision."""
    return text.replace("discriminants", "decisions")


def measured(rows: pd.DataFrame, value: str = "measured") -> list[str]:
    """Each row's estimate as text. Where a level was not reached, what is still known."""
    texts = []
    for estimate in (Estimate(*row) for row in rows[[value, "low", "high"]].to_numpy(float)):
        # Had the method itself ended below the level, its saving would have no lower bound.
        who = "the baseline" if np.isfinite(estimate.low) else "a curve"
        reason = f"; {who} falls short of a level" if np.isnan(estimate.value) else ""
        texts.append("no decisions" if np.isnan(estimate).all() else estimate.bounded() + reason)
    return texts


def needs(above: float, below: float) -> str:
    """The range in which a claim needs a quantity."""
    if np.isinf(above) or np.isinf(below):
        return f"below {below:g}" if np.isinf(above) else f"above {above:g}"
    return f"between {above:g} and {below:g}"


def verdicts(claims: pd.DataFrame) -> pd.DataFrame:
    """From `claims.csv`, or from `evidence.csv`, which has no statements."""
    table = {
        "#": claims["claim"],
        "Claim": statements(claims) if "statement" in claims else None,
        "Verdict": spoken(claims),
        "Ours [95% interval]": measured(claims),
        "Needs": list(map(needs, claims["above"], claims["below"])),
        "The paper's": claims["paper"].map(lambda value: number(value, otherwise=NOT_GIVEN)),
        "Quantity": claims["quantity"].map(in_words),
    }
    return pd.DataFrame({name: column for name, column in table.items() if column is not None})
