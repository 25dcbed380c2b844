"""What assisted annotation saves, laid out for reading."""

import pandas as pd

from alhelpers.site import tables, words
from alhelpers.site.corpora import Corpora, about
from alhelpers.study import notices
from alhelpers.study.assistance import break_even
from alhelpers.study.results import Results
from alhelpers.support.estimate import Estimate

ASSUMPTIONS = (
    "This is a replay: no person has worked as the assisted annotator. It assumes that a tree on "
    "show does not sway the annotator, and that looking at one is cheap."
)


def saving(
    results: Results, curve: str = "thrift", baseline: str = "", text: str = "new", price: int = 0
) -> pd.DataFrame:
    """One row of `thrift_savings.csv`, by default against the best rival."""
    # config alone seldom reaches the product's upper levels.
    level = "low" if baseline == "rand-config" else _level(results)
    rows = results["thrift_savings"].query("curve == @curve and text == @text and price == @price")
    rows = rows[rows["level"] == level]
    return rows[rows["baseline"] == baseline] if baseline else rows[rows["best"]]


def _level(results: Results) -> str:
    return str(results["thrift_prices"]["level"].iloc[0])


def where(results: Results) -> str:
    if _level(results) == "mean":
        return "as the mean of three levels"
    return "at the low level (the runs end before the top one)"


def _text(row: pd.DataFrame) -> str:
    return tables.measured(row, "reduction")[0]


def estimate(row: pd.DataFrame) -> Estimate:
    return Estimate(*row[["reduction", "low", "high"]].iloc[0])


def finding(results: Results) -> str:
    """The headline in Markdown, with what it rests on."""
    free, paid = saving(results), saving(results, price=1)
    found, dearer = (
        words.compared(estimate(row), "thrift", row["baseline"].iloc[0], "decisions")
        for row in (free, paid)
    )
    return (
        f"On new text and {where(results)}, {found} Here thrift has the assisted annotator, and "
        "its rival, the strongest of the paper's methods, pays the recorded cost. If each rejected "
        f"tree costs one decision more, {dearer} {ASSUMPTIONS}"
    )


def split(results: Results) -> pd.DataFrame:
    """The saving taken apart, for `plots.intervals`. All but the totals change one thing."""
    rival = saving(results)["baseline"].iloc[0]
    steps = {
        "Assistance alone, under random sampling": ("assisted random", "rand-product"),
        "Assistance alone, under lbp-product": ("assisted lbp-product", "lbp-product"),
        "Both assisted: lbp-product against random": ("assisted lbp-product", "assisted random"),
        "Both assisted: thrift against random": ("thrift", "assisted random"),
        "Both assisted: thrift against lbp-product": ("thrift", "assisted lbp-product"),
        f"In all: against recorded {rival}": ("thrift", rival),
        "In all: against recorded rand-config, low level": ("thrift", "rand-config"),
    }
    rows = pd.concat(saving(results, *pair) for pair in steps.values()).set_axis(list(steps))
    return rows[["reduction", "low", "high"]].rename(columns={"reduction": "value"})


def worth_choosing(results: Results) -> str:
    """Whether active learning still pays once annotation is assisted, in Markdown."""
    row = saving(results, "thrift", "assisted random")
    low, high = row[["low", "high"]].iloc[0]
    answer = "Yes" if low > 0 else "No" if high < 0 else "These folds cannot tell"
    found = words.compared(estimate(row), "thrift", "assisted random", "decisions")
    return f"**{answer}.** With both assisted, {found}"


def across(corpora: Corpora) -> pd.DataFrame:
    """The headline figures of each corpus."""
    columns = {}
    for name, results in corpora.items():
        free, paid = saving(results), saving(results, price=1)
        outcomes = results["decisions"].set_index("outcome")["decisions"]
        seeds = results["thrift_seeds"].query("text == 'new'")["reduction"]
        columns[name] = {
            "Used for": role(results),
            "The paper's best method": free["baseline"].iloc[0],
            "% saved against it, new text": _text(free),
            "… by each seed alone": ", ".join(map(tables.number, seeds)),
            "… with a rejected tree at one decision": _text(paid),
            "… on all text": _text(saving(results, text="all")),
            "Break-even price of a look": tables.number(break_even(results["thrift_prices"])),
            "% saved by assistance alone, under lbp-product": _text(
                saving(results, "assisted lbp-product", "lbp-product")
            ),
            "% saved against assisted lbp-product": _text(
                saving(results, baseline="assisted lbp-product")
            ),
            "% saved against assisted random": _text(saving(results, baseline="assisted random")),
            "% saved against recorded rand-config, low level": _text(
                saving(results, baseline="rand-config")
            ),
            **{f"Recorded decisions {outcome}": f"{n:,}" for outcome, n in outcomes.items()},
        }
    return pd.DataFrame(columns).reset_index(names="")


def role(results: Results) -> str:
    """Only a corpus that was set aside beforehand can confirm the method."""
    described = about(results)
    if described.get("developed"):
        return "development"
    set_aside = described.get("confirms") or "target" in described  # as release 0.2 marked it
    if set_aside and not notices.of(results.provenance["claims"]):
        return "confirmation"
    return "neither development nor confirmation"
