"""Stored results laid out for reading, with the paper's figures beside them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from alhelpers.study import published, statistics
from alhelpers.study.claims import spoken
from alhelpers.study.published import LEVELS
from alhelpers.study.statistics import Estimate

MODELS = ["chance", "config", "ngram", "conglom", "product", "monolithic"]
TABLE_2 = ["rand-config", "rand-product", "us-config", "qbc", "lbp-product", "us-product"]
_CORPUS = {
    "sentences": "Sentences with 2 to 500 parses",
    "distinct": "Distinct strings among them",
    "all_parses": "Parses in all",
    "parses": "Parses per sentence",
    "words": "Words per sentence",
    "cost": "Discriminant cost, mean",
    "cost_min": "Discriminant cost, least",
    "cost_max": "Discriminant cost, most",
    "chance": "Chance accuracy (%)",
}


def number(value: float, form: str = ".1f", otherwise: str = "–") -> str:
    return otherwise if np.isnan(value) else format(value, form)


def group(corpus: pd.DataFrame, name: str) -> pd.Series:
    """One group of `corpus.csv`, by quantity."""
    return corpus[corpus["group"] == name].set_index("quantity")["value"]


def corpus(table: pd.DataFrame) -> pd.DataFrame:
    ours = group(table, "corpus")
    rows = [
        (label, *(number(round(v, 2), ",.10g") for v in (published.figure("corpus", q), ours[q])))
        for q, label in _CORPUS.items()
    ]
    return pd.DataFrame(rows, columns=["", "The paper's", "Ours"])


def accuracies(accuracy: pd.DataFrame, column: str = "accuracy") -> pd.DataFrame:
    """Each model's mean over folds, with its interval and the paper's figure."""
    by_model = accuracy.pivot(index="fold", columns="model", values=column).dropna()
    models = list(dict.fromkeys([*MODELS, *accuracy["model"]]))  # a user's come last
    rows = [statistics.mean(by_model[m]) if len(by_model) else [np.nan] * 3 for m in models]
    table = pd.DataFrame(rows, models, list(Estimate._fields))
    return table.assign(paper=[published.figure("accuracy", model) for model in models])


def table_1(accuracy: pd.DataFrame) -> pd.DataFrame:
    overall, unseen = accuracies(accuracy), accuracies(accuracy, "accuracy_unseen")
    rows = {
        "The paper's": overall["paper"],
        "Ours": overall["value"],
        "Ours, on text not seen in training": unseen["value"],
    }
    return pd.DataFrame(rows).T.map(number, form=".2f").reset_index(names="Exact match (%)")


def levels(costs: pd.DataFrame) -> dict[str, float]:
    known = costs.drop_duplicates("level_name").set_index("level_name")["level"]
    return {name: known[name] for name in LEVELS}


def reductions(
    costs: pd.DataFrame,
    curves: Sequence[str] = TABLE_2,
    baselines: Sequence[str] = ("rand-config", "rand-product"),
    unit: str = "discriminants",
    absolute: bool = False,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The cells and shades of a Table 2. With `absolute`, it is at the paper's 70, 75 and 77."""
    rows = costs[costs["unit"] == unit].set_index(["curve", "level_name", "baseline"])
    cells: dict[tuple[str, str], dict[str, str]] = {}
    shade: dict[tuple[str, str], dict[str, float]] = {}
    for level, curve, baseline in pd.MultiIndex.from_product([LEVELS, curves, [""] + [*baselines]]):
        row = rows.xs((curve, f"paper {level}" if absolute else level, baseline or baselines[0]))
        ours = Estimate(row["reduction"], row["low"], row["high"])
        heading = f"{row['level']:.0f}%" if absolute else f"{level} level, {row['level']:.1f}%"
        column = heading, f"vs {baseline}" if baseline else unit
        if baseline:
            paper = number(published.reduction(curve, baseline, level, unit), ".1f", "")
            lines = str(ours).replace(" ", "% ", 1).split(" ", 1)
            if curve in (baseline, baselines[0]):
                ours, paper = Estimate(np.nan, np.nan, np.nan), ""
            if np.isnan(ours.value):
                lines = ["–", ""]
        else:
            paper = number(published.figure("cost", curve, level), ",.0f", "")
            if unit != "discriminants":
                paper = ""
            lines = [number(row["cost"], ",.0f", "not reached"), ""]
        if paper:
            lines.append(f"paper: {paper}")
        cells.setdefault(column, {})[curve] = "\n".join(lines)
        shade.setdefault(column, {})[curve] = ours.value if baseline else np.nan
    return pd.DataFrame(cells), pd.DataFrame(shade)


def measured(rows: pd.DataFrame, value: str = "measured") -> list[str]:
    """Each row's estimate as text. Where a level was not reached, what is still known."""
    texts = []
    for estimate in (Estimate(*row) for row in rows[[value, "low", "high"]].to_numpy()):
        bounds = f"; within [{estimate.low:.1f}, {estimate.high:.1f}]".replace("inf", "∞")
        texts.append(f"{estimate}{bounds}" if np.isnan(estimate.value) else str(estimate))
    return texts


def verdicts(claims: pd.DataFrame) -> pd.DataFrame:
    """From `claims.csv`, or from `evidence.csv`, which has no statements."""
    table = {
        "#": claims["claim"],
        "Claim": claims.get("statement"),
        "Verdict": spoken(claims),
        "Quantity": claims["quantity"],
        "The paper's": claims["paper"].map(number),
        "Ours [95% interval]": measured(claims),
    }
    return pd.DataFrame({name: column for name, column in table.items() if column is not None})
