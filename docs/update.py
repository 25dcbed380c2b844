"""`make docs`: fill each `<!-- name -->` block of the README and docs from committed results."""

import json
import re
from pathlib import Path

import pandas as pd

from alhelpers import Study
from alhelpers.report import (
    corpora,
    extension_tables,
    glossary,
    limits,
    race,
    tables,
    thrift,
    words,
)
from alhelpers.study.published import LEVELS
from alhelpers.study.race import RIVALS
from alhelpers.study.race import stored as comparisons
from alhelpers.study.statistics import Estimate, mean, paired

ROOT = Path(__file__).parent.parent
CORPORA = corpora.committed(Study(out=ROOT, stored=True))
REPLAYED = {name: results for name, results in CORPORA.items() if results.has_decisions}
LABELLED = corpora.labelled(CORPORA)
UNCAPPED = {name: results for name, results in CORPORA.items() if "uncapped_race" in results}
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def markdown(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.astype(object).to_numpy()]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def benchmark(name: str) -> pd.DataFrame:
    return pd.read_csv(ROOT / "benchmarks/results" / f"{name}.csv")


def problem() -> str:
    """The report's first paragraph."""
    cells = json.loads((ROOT / "notebooks/overview.ipynb").read_bytes())["cells"]
    return "".join(cells[0]["source"]).split("**The problem.** ")[1]


def confirmed() -> str:
    results = CORPORA["japanese"]
    both, alone = (race.fair(results, curve) for curve in ("thrift-lm", "thrift"))
    saved = words.compared(race.estimate(both), "our method", "the paper's best", "decisions")
    return (
        f"On `japanese`, the largest of those, {saved} Its choice of sentences alone, without the "
        f"encoder, saves {words.percent(str(race.estimate(alone)))}."
    )


def ladder() -> str:
    return markdown(race.ladders(REPLAYED, "<br>"))


def fair_race() -> str:
    return markdown(race.across(REPLAYED))


def race_split() -> str:
    steps = {
        "A guess on show, under us-product": ("assisted us-product of a subset", "us-product"),
        "The whole pool, and not a subset": (
            "assisted us-product",
            "assisted us-product of a subset",
        ),
        "The encoder, under us-product": ("assisted us-product-lm", "assisted us-product"),
        "Our choice, when both have the encoder": ("thrift-lm", "assisted us-product-lm"),
    }
    columns = {
        name: tables.measured(comparisons(results).loc[[*steps.values()]], "reduction")
        for name, results in REPLAYED.items()
    }
    return markdown(pd.DataFrame(columns, list(steps)).reset_index(names="% saved by"))


def _scores(results, domain: str, ranker: str, trained_on: str) -> pd.DataFrame:
    table = results["uncapped_accuracy"].set_index(["domain", "ranker", "trained_on", "fold"])
    return table.sort_index().loc[domain, ranker, trained_on]


def _share(scores: pd.DataFrame) -> Estimate:
    return mean(100 * scores["assisted"] / scores["recorded"])


def uncapped_accuracy() -> str:
    columns = {}
    for name, results in UNCAPPED.items():
        short, large, both = (
            _scores(results, "own", "forests", t) for t in ("short", "large", "both")
        )
        paper, lm = (
            _scores(results, "own", "paper", "short"),
            _scores(results, "own", "encoder", "both"),
        )
        columns[name] = {
            "**Large forests**, trained on the short sentences": mean(short["accuracy_large"]),
            "… on the large forests": mean(large["accuracy_large"]),
            "… on both": mean(both["accuracy_large"]),
            "… on both, with the encoder": mean(lm["accuracy_large"]),
            "Points that the cap costs there": paired((both - short)["accuracy_large"]),
            "Points gained if ngram reranks the best 20": paired(
                both["reranked"] - both["accuracy_large"]
            ),
            "How probable the best tree is held to be": mean(both["probable"]),
            "**Short sentences**, by the paper's three experts": mean(paper["accuracy_short"]),
            "… by the ranker for forests, trained on both": mean(both["accuracy_short"]),
            "… with the encoder": mean(lm["accuracy_short"]),
            "**Decisions per large forest**, recorded": mean(both["recorded"]),
            "… assisted, by a ranker of the short sentences": mean(short["assisted"]),
            "… by a ranker of both": mean(both["assisted"]),
            "… as a percentage of those recorded": _share(both),
        }
    return markdown(pd.DataFrame(columns).map(str).reset_index(names=""))


def uncapped_other() -> str:
    taught = {"first": "`ecommerce`", "other": "`tourism-large`", "both": "One, then the other"}
    rows = []
    for trained_on, name in taught.items():
        plain, lm = (
            _scores(CORPORA["ecommerce"], "other", r, trained_on) for r in ("forests", "encoder")
        )
        rows.append((name, mean(plain["accuracy"]), mean(lm["accuracy"]), _share(plain)))
    columns = [
        "Trained on",
        "Exact match",
        "With the encoder",
        "Assisted decisions, in % of those recorded",
    ]
    return markdown(pd.DataFrame(rows, columns=columns))


def uncapped_other_gaps() -> str:
    table, rows = comparisons(CORPORA["ecommerce"], "other"), {}
    for name in "us-product", "lbp-product", "qbc", "thrift":
        recorded, assisted = name, f"assisted {name}"
        if name == "thrift":
            recorded, assisted = "recorded thrift", name
        pairs = (recorded, "rand-product"), (assisted, "assisted random")
        rows[name] = [race.estimate(table.loc[pair], "gap") for pair in pairs]
    shown = pd.DataFrame(rows, ["Recorded", "Assisted"]).T.map(str)
    return markdown(shown.reset_index(names="Points ahead of random choice"))


def uncapped_savings() -> str:
    pairs = [
        (name, "rand-product")
        for name in (
            "us-product",
            "lbp-product",
            "qbc",
            "recorded thrift",
            "frugal",
            "assisted random",
        )
    ]
    pairs += [(name, "assisted random") for name in (*RIVALS, "thrift", "thrift-lm")]
    columns = {}
    for name, results in UNCAPPED.items():
        table = comparisons(results, "own")
        rows = {
            f"{a} against {b}": table.loc[a, b] for a, b in [*pairs, ("thrift", "capped thrift")]
        }
        for ours in "thrift", "thrift-lm":
            rows[f"{ours} against its best assisted rival"] = race.fair(results, ours, "own")
        columns[name] = {label: race.cell(row, between="<br>") for label, row in rows.items()}
    return markdown(pd.DataFrame(columns).reset_index(names="% saved by"))


def uncapped_ladder() -> str:
    return markdown(race.ladders(UNCAPPED, "<br>", "own"))


def uncapped() -> str:
    columns = {}
    for name, results in UNCAPPED.items():
        capped, both = (_scores(results, "own", "forests", t) for t in ("short", "both"))
        lm, table = _scores(results, "own", "encoder", "both"), comparisons(results, "own")
        accuracies = (f"{own['accuracy_large'].mean():.1f}" for own in (capped, both, lm))
        best = race.fair(results, "thrift-lm", "own")
        columns[name] = {
            "% of large forests ranked right: trained with the cap, without it, and with the "
            "encoder": ", ".join(accuracies),
            "% of their recorded decisions that a guess on show leaves": _share(both),
            "% saved by the paper's choice against random, at recorded cost": race.estimate(
                table.loc["us-product", "rand-product"]
            ),
            "% saved by thrift-lm against the paper's best, both assisted": race.estimate(best),
        }
    return markdown(pd.DataFrame(columns).map(str).reset_index(names=""))


def bias() -> str:
    return markdown(race.bias(LABELLED, "<br>"))


def sway() -> str:
    columns = {}
    for name, results in REPLAYED.items():
        rows = results["sway"].query("measure == 'middle' and (share >= 10 or not audit)")
        labels = rows["share"].map("{:g}%".format) + rows["audit"].map(
            {True: ", audited", False: ""}
        )
        columns[name] = pd.Series(
            [str(Estimate(*row)) for row in rows[[*Estimate._fields]].to_numpy()], labels
        )
    return markdown(pd.DataFrame(columns).reset_index(names="Wrong first guesses accepted"))


def finding() -> str:
    main = corpora.main_savings(CORPORA)
    saved, paper = main.loc["verbmobil", ["value", "paper"]]
    return (
        "The paper combines three rankers, and asks about the sentences that leave them most in "
        f"doubt. On our English corpus `verbmobil`, that saves **{saved:.1f}%** of the decisions "
        f"that random sentences take. The paper's figure is {paper:.1f}%. The saving is clear on "
        f"{sum(main['low'] > 0)} of our {len(main)} corpora. "
        + words.tally(CORPORA["verbmobil"]["claims"])
    )


def headline() -> str:
    studies = {name: Study(name, out=ROOT, stored=True) for name in CORPORA}
    rows = {
        "Language": [corpora.about(results)["language"] for results in CORPORA.values()],
        "% of decisions saved against random choice": tables.measured(
            corpora.main_savings(CORPORA), "value"
        ),
        "Points by which its curve leads": [
            str(study.costs(study.results["curves"]).gap("us-product", "rand-product"))
            for study in studies.values()
        ],
    }
    return markdown(pd.DataFrame(rows, list(LABELLED)).T.reset_index(names=""))


def terms() -> str:
    return "\n\n".join(
        f"## {group}\n\n"
        + "\n".join(f"- **{term}**. {meaning}" for term, (_, meaning) in entries.items())
        for group, entries in glossary.GROUPS.items()
    )


def corpus_limits() -> str:
    return _limits({n: limits.limits(r.provenance["claims"], r) for n, r in CORPORA.items()})


def large_limits() -> str:
    return _limits(
        {
            name: corpora.about(results)[name]
            for results in UNCAPPED.values()
            for name in results["uncapped_corpora"].query("part != 'short'")["corpus"]
        }
    )


def _limits(points: dict[str, list[str]]) -> str:
    """A point that holds of several corpora stands once."""
    whose: dict[str, list[str]] = {}
    for name, own in points.items():
        for point in own:
            whose.setdefault(point, []).append(name)
    groups: dict[str, list[str]] = {}
    for point, names in whose.items():
        groups.setdefault(words.listed(names), []).append(f"- {point}")
    return "\n\n".join(f"### {names}\n\n" + "\n".join(own) for names, own in groups.items())


def across() -> str:
    return markdown(thrift.across(REPLAYED))


def annotators() -> str:
    columns = {n: r["annotators"].set_index("annotator")["decisions"] for n, r in REPLAYED.items()}
    return markdown(pd.DataFrame(columns).map("{:.2f}".format).reset_index(names="Annotator"))


def thrift_ablation() -> str:
    return _ablation(REPLAYED, "thrift_ablation")


def backtests() -> str:
    return markdown(extension_tables.backtests({n: r["backtest"] for n, r in REPLAYED.items()}))


def coverage() -> str:
    table = benchmark("coverage")
    table["quantity"] += ", " + table["folds"].astype(str) + " folds"
    wide = table.pivot_table("coverage", "quantity", "corpus", sort=False).map(tables.number)
    return markdown(wide.reset_index(names="Coverage (%)"))


def shared_training() -> str:
    names = ["Quantity", "Studies", "True over claimed standard error", "Coverage (%)"]
    return markdown(benchmark("shared_training").set_axis(names, axis=1))


def reproduce() -> str:
    table = benchmark("reproduce")
    shown = {"Corpus": table["corpus"], "Minutes": (table["seconds"] / 60).round(1)}
    return markdown(pd.DataFrame(shown | {"Peak memory (GB)": table["gb"].round(1)}))


def verdicts() -> str:
    table = tables.verdicts(CORPORA["verbmobil"]["claims"])[["#", "Claim"]]
    return markdown(table.assign(**{n: r["claims"]["verdict"] for n, r in LABELLED.items()}))


def replication() -> str:
    first = CORPORA["verbmobil"]
    accuracy = tables.accuracies(first["accuracy"])["paper"]
    rows = {
        "Accuracy of config (%)": [f"{accuracy['config']:.2f}"],
        "Accuracy of the product (%)": [f"{accuracy['product']:.2f}"],
        "% saved by us-product against random": [
            f"{first['evidence'].query('claim == 5')['paper'].iloc[0]:.1f}"
        ],
        "… on new text": ["not given"],
        "… by each seed alone, on all text": ["not given"],
    }
    for name, results in CORPORA.items():
        ours = tables.accuracies(results["accuracy"])["value"]
        values = [f"{ours['config']:.2f}", f"{ours['product']:.2f}"]
        values += tables.measured(results["evidence"].query("claim == 5")[:1])
        costs = Study(name, out=ROOT, stored=True).costs(results["curves"], new_text=True)
        values.append(str(costs.reduction("us-product", "rand-product")))
        seeds = results["seeds"].query("text == 'all'")["reduction"]
        values.append(", ".join(map(tables.number, seeds)))
        for row, value in zip(rows.values(), values, strict=True):
            row.append(value)
    return markdown(pd.DataFrame(rows, ["The paper's", *LABELLED]).T.reset_index(names=""))


def savings() -> str:
    saved = {n: extension_tables.savings(r["frugal_savings"]) for n, r in LABELLED.items()}
    columns = {name: tables.measured(rows, "value") for name, rows in saved.items()}
    return markdown(pd.DataFrame(columns, saved["verbmobil"].index).reset_index(names="Level"))


def ablation() -> str:
    return _ablation(LABELLED, "ablation")


def _ablation(found: corpora.Corpora, table: str) -> str:
    columns = {name: tables.measured(r[table], "points") for name, r in found.items()}
    variants = next(iter(found.values()))[table]["variant"]
    return markdown(pd.DataFrame(columns, variants)[1:].reset_index(names="Variant"))


def stopping() -> str:
    rows = {
        name: extension_tables.stopping(
            r["stopping"].query("method == 'frugal' and threshold == 1")
        )
        for name, r in LABELLED.items()
    }
    table = pd.concat(rows).droplevel(1).drop(columns=["Method", "Threshold (%)"])
    return markdown(table.reset_index(names="Under frugal"))


def _word_problems(quantity: str) -> pd.Series:
    rows = benchmark("word_problems").query("quantity == @quantity").set_index("of")
    return pd.Series(tables.measured(rows, "value"), rows.index)


def word_problems() -> str:
    names = {
        "chance": "Chance",
        "the strongest writer": "Always the strongest writer",
        **{name: f"The expert `{name}`" for name in ("words", "form", "agreement", "writer")},
        "product": "**The product**",
        "monolithic": "The monolithic model",
        "any right answer": "The ceiling: some answer is right",
    }
    columns = {"Accuracy (%)": "accuracy", "Points over the strongest writer": "gain"}
    table = pd.DataFrame({name: _word_problems(quantity) for name, quantity in columns.items()})
    table.loc["the strongest writer", "Points over the strongest writer"] = ""
    return markdown(table.loc[list(names)].rename(names).reset_index(names="Ranker"))


def word_problem_costs() -> str:
    costs = benchmark("word_problems").pivot_table("value", "of", "quantity", sort=False)
    table = {f"Labels to the {level} level": costs[f"cost {level}"] for level in LEVELS}
    shown = pd.DataFrame(table).dropna().map("{:.0f}".format)
    shown["% saved, mean of the three"] = _word_problems("saving").drop("rand-product")
    return markdown(shown.fillna("").reset_index(names="Method"))


def candidates() -> str:
    table = benchmark("candidates")
    shown = {"Candidates": table["candidates"].map("{:,}".format), "Per item": table["per_item"]}
    steps = {"json": "JSON alone", "read": "Read", "train": "`train`", "rank": "`rank`"}
    for step, name in (steps | {"suggest": "`suggest`"}).items():
        shown[f"{name} (s)"] = table[f"{step}_s"].round(1)
    return markdown(pd.DataFrame(shown | {"Peak memory (GB)": table["gb"].round(1)}))


def third_view() -> str:
    table = benchmark("third_view").pivot_table("accuracy", "third_view", "model")
    table = table[["config", "ngram", "conglom", "product"]].rename(
        columns={"conglom": "third model"}
    )
    return markdown(table.map("{:.2f}".format).reset_index(names="Third view"))


def refit() -> str:
    timings = benchmark("refit")
    sums = timings.groupby("sentences")[["plain_s", "fast_s"]].sum()
    sums.loc["all"] = sums.sum()
    table = sums.assign(speed_up=(sums["plain_s"] / sums["fast_s"]).round(1)).round(3)
    table.columns = ["Plain, three models (s)", "Fast (s)", "Speed-up"]
    return markdown(table.reset_index(names="Sentences"))


def encoder() -> str:
    table = benchmark("encoder")
    ratio = table["baseline_s"] / table["ours_s"]
    said = [f"{r:.0f} times as fast" if r > 1 else f"{1 / r:.1f} times as long" for r in ratio]
    names = ["Step", "Baseline (s)", "With the encoder's expert (s)", ""]
    return markdown(table.round(3).assign(said=said).set_axis(names, axis=1))


def forests() -> str:
    table = benchmark("forests")
    shown = table[["edges", "hyperedges"]].map("{:,}".format).rename(columns=str.capitalize)
    shown["Unfolding, once (s)"] = table["unfold_s"].round(1)
    shown["Peak memory (MB)"] = table["mb"].map("{:.0f}".format)
    shown["Plain (s)"], shown["Ours (s)"] = table["plain_s"].round(2), table["fast_s"]
    shown["Speed-up"] = (table["plain_s"] / table["fast_s"]).map("{:.0f}".format)
    return markdown(shown)


def scaling() -> str:
    table = benchmark("scaling")
    shown = table[["corpus"]].join(table[["sentences", "parses"]].map("{:,}".format))
    for stage in ("read", "extract", "fit"):
        pairs = table[[f"{stage}_s", f"{stage}_gb"]].to_numpy()
        shown[stage] = [f"{seconds:.3g} s, {memory:.1f} GB" for seconds, memory in pairs]
    shown.insert(5, "load cached", table["cached_s"].map("{:.2g} s".format))
    return markdown(shown.rename(columns=str.capitalize))


def panel() -> str:
    return markdown(
        benchmark("panel").set_axis(["Step", "Times", "Median (s)", "Slowest (s)"], axis=1)
    )


def audit() -> str:
    table = benchmark("audit")
    table["percent"] = (100 * table["found"] / table["changed"]).round(1)
    names = ["Corpus", "Seed", "Preferences changed", "Among as many top rows", "%"]
    return markdown(table.set_axis(names, axis=1))


def filled(page: Path) -> str:
    def fill(match: re.Match) -> str:
        return f"<!-- {match[1]} -->\n{globals()[match[1]]()}\n<!-- end -->"

    return re.sub(r"<!-- (\w+) -->\n.*?<!-- end -->", fill, page.read_text("utf-8"), flags=re.S)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(filled(page), "utf-8")
