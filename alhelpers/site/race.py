"""The ladder and the fair race, laid out for reading."""

from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from alhelpers.plots import style
from alhelpers.site import tables, thrift
from alhelpers.site.corpora import Corpora
from alhelpers.study import assistance, race, statistics
from alhelpers.study.results import Results
from alhelpers.support.estimate import Estimate

RUNGS = {
    "rand-product": "Random choice",
    "us-product": "The paper's choice",
    "assisted us-product": "With a guess on show",
    "thrift": "With our choice",
    "thrift-lm": "With the encoder",
}
TOTAL = "In all"
_NOT_RUN = "not run"


def estimate(row: pd.Series, measure: str = "reduction") -> Estimate:
    prefix = "" if measure == "reduction" else f"{measure}_"
    return Estimate(*row[[measure, f"{prefix}low", f"{prefix}high"]])


def method(results: Results) -> str:
    """The best of ours that was run."""
    return "thrift-lm" if race.has_encoder(results) else "thrift"


def ladder(results: Results, uncapped: str = "") -> pd.DataFrame:
    """By rung, its comparison with the one before. Then the last rung's with the first."""
    table = race.stored(results, uncapped)
    curves = [name for name in RUNGS if name != "thrift-lm" or name in table.index]
    steps = table.loc[[(b, a) for a, b in pairwise(curves)] + [(curves[-1], curves[0])]]
    return steps.reset_index().set_axis([*map(RUNGS.__getitem__, curves[1:]), TOTAL])


@style.styled
def draw_ladder(steps: pd.DataFrame) -> Figure:
    figure = style.plate("The decisions that a good ranker takes", 0.34 * len(steps), left=0.1)
    axes, steps = figure.axes[0], steps.drop(index=TOTAL)
    names = ["random", *steps["curve"]]
    spent = pd.Series([steps["baseline_cost"].iloc[0], *steps["cost"]])
    labels = [RUNGS["rand-product"]]
    for rung, step in steps.iterrows():
        labels.append(f"{rung}: {estimate(step, 'step').bounded()}")
    axes.barh(spent.index, spent.fillna(0), 0.4, color=[*map(style.colour, names)])
    for y, (label, cost) in enumerate(zip(labels, spent, strict=True)):
        axes.text(0, y - 0.24, f" {label}", va="bottom")
        axes.text(spent.fillna(0)[y], y, f" {tables.number(cost, ',.0f', '')}", va="center")
    axes.set(ylim=(len(spent) - 0.6, -0.7), yticks=[], xlim=(0, 1.16 * spent.fillna(1).max()))
    axes.set_xlabel("Decisions, and % saved against the bar above")
    axes.xaxis.set_major_formatter("{x:,.10g}")
    axes.locator_params("x", nbins=5)
    figure.set_label(f"Bars of decisions, each with the percentage it saves. {'. '.join(labels)}.")
    return figure


def ladders(corpora: Corpora, between: str = "\n", uncapped: str = "") -> pd.DataFrame:
    """Each step's saving, and after it the gap in accuracy."""
    columns = {
        name: ladder(results, uncapped).apply(cell, axis=1, args=("step", between))
        for name, results in corpora.items()
    }
    table = pd.DataFrame(columns).reindex([*RUNGS.values(), TOTAL]).dropna(how="all")
    return table.fillna(_NOT_RUN).reset_index(names="% saved against the step before")


def fair(results: Results, curve: str, uncapped: str = "") -> pd.Series:
    """One of our curves against the assisted method of the paper that it saves least against."""
    rows = race.stored(results, uncapped).loc[curve].loc[race.RIVALS].reset_index()
    return rows.iloc[int(np.argmin(rows["reduction"].fillna(np.inf)))]


def final_gain(results: Results, column: str = "accuracy_unseen") -> Estimate:
    """What the encoder's expert adds to the product, with all the training data."""
    three, four = (
        results[name].query("model == 'product'").set_index("fold")[column]
        for name in ("accuracy", "lm_accuracy")
    )
    return statistics.paired(four - three)


def across(corpora: Corpora) -> pd.DataFrame:
    """The fair race on each corpus."""
    columns = {}
    for name, results in corpora.items():
        own = {"Used for": thrift.role(results)}
        for curve in dict.fromkeys(["thrift", method(results)]):
            row = fair(results, curve)
            own[f"% saved by {curve}"] = estimate(row).bounded()
            own[f"… against, as {curve}'s best rival"] = row["baseline"]
            own[f"… and the points by which {curve}'s curve leads"] = str(estimate(row, "gap"))
        if race.has_encoder(results):
            own["Points that the encoder adds in the end"] = str(final_gain(results))
        columns[name] = own
    rows = max(columns.values(), key=len)
    return pd.DataFrame(columns, list(rows)).fillna(_NOT_RUN).reset_index(names="")


def bias(corpora: Corpora, between: str = "\n") -> pd.DataFrame:
    """How often each method picks sentences with few parses, and what the guard changes."""
    columns = {}
    for name, results in corpora.items():
        sums = results["picks"].groupby(["parses", "method"], sort=False)[["pool", "picked"]].sum()
        few = (100 * sums.xs("2–4") / sums.groupby("method", sort=False).sum()).map(tables.number)
        own = {"% of the pool": few.at["random", "pool"]}
        for picker in [*assistance.RIVALS, "thrift", "guarded us-product"]:
            own[f"% of the early picks of {picker}"] = few["picked"].get(picker, _NOT_RUN)
        for _, row in results["guard"].iterrows():
            label = f"% saved by {row['curve']} against {row['baseline']}"
            own[label] = cell(row, "reduction", between)
        columns[name] = own
    return pd.DataFrame(columns).fillna(_NOT_RUN).reset_index(names="")


def cell(row: pd.Series, measure: str = "reduction", between: str = "\n") -> str:
    """A saving, and after it the gap in accuracy."""
    return f"{estimate(row, measure).bounded()}{between}{row['gap']:+z.1f} points"
