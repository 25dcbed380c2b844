"""`make docs`: fill each `<!-- name -->` block of the README and docs from committed results."""

import re
from collections import defaultdict
from pathlib import Path

import pandas as pd

from alworkbench.report import corpora, limits, summary, tables, words

ROOT = Path(__file__).parent.parent
CORPORA = corpora.committed()
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# The benchmarks that are shown as they are stored, with a heading for each column.
HEADINGS = {
    "audit": "Corpus|Seed|Preferences changed|Among as many top rows",
    "calibration": "Corpus|Sentences|Under a half: stated|… right|The others: stated|… right|"
    "Published trees with a `doubt` of 0.9",
    "candidates": "Per item|Candidates|JSON alone (s)|Read (s)|`train` (s)|`rank` (s)|"
    "`suggest` (s)|Peak memory (GB)",
    "encoder": "Step|Baseline (s)|With the encoder's expert (s)",
    "forests": "Edges|Hyperedges|Peak memory (MB)|Unfolding, once (s)|Ours (s)|Plain (s)",
    "panel": "Step|Times|Median (s)|Slowest (s)",
    "reproduce": "Target|Commit|Wall time (s)|Processor time (s)|Peak memory (GB)",
    "scaling": "Corpus|Sentences|Parses|Read (s)|… (GB)|Extract (s)|… (GB)|Load cached (s)|"
    "Fit (s)|… (GB)",
    "shared_training": "Quantity|Studies|True over claimed standard error|Coverage (%)",
}


def markdown(table: pd.DataFrame) -> str:
    def written(cell: object) -> str:
        if pd.isna(cell):
            return ""
        if isinstance(cell, float):
            return f"{cell:,.0f}" if cell >= 1000 else f"{cell:.3g}"
        return f"{cell:,}" if isinstance(cell, int) else str(cell)

    rows = [table.columns, ["---"] * table.shape[1], *table.astype(object).to_numpy()]
    return "\n".join(f"| {' | '.join(map(written, row))} |" for row in rows)


def benchmark(name: str) -> pd.DataFrame:
    return pd.read_csv(ROOT / "benchmarks/results" / f"{name}.csv")


def corpus_limits() -> str:
    """A point that holds of several corpora stands once."""
    points = {name: limits.limits(r.provenance["claims"], r) for name, r in CORPORA.items()}
    for results in CORPORA.values():
        if "uncapped_corpora" in results:
            large = results["uncapped_corpora"].query("part != 'short'")["corpus"]
            points |= {name: corpora.about(results)[name] for name in large}
    groups = defaultdict(list)
    for point in dict.fromkeys(point for each in points.values() for point in each):
        groups[words.listed(name for name in points if point in points[name])].append(f"- {point}")
    return "\n\n".join(f"### {names}\n\n" + "\n".join(lines) for names, lines in groups.items())


def coverage() -> pd.DataFrame:
    table = benchmark("coverage")
    table["quantity"] += ", " + table["folds"].astype(str) + " folds"
    wide = table.pivot_table("coverage", "quantity", "corpus", sort=False).map(tables.number)
    return wide.reset_index(names="Coverage (%)")


def third_view() -> pd.DataFrame:
    table = benchmark("third_view").pivot_table("accuracy", "third_view", "model")
    table = table[["config", "ngram", "conglom", "product"]].rename(columns={"conglom": "third"})
    return table.map("{:.2f}".format).reset_index(names="Third feature set")


def refit() -> pd.DataFrame:
    sums = benchmark("refit").groupby("sentences")[["plain_s", "fast_s"]].sum()
    sums.loc["all"] = sums.sum()
    table = sums.assign(speed_up=sums["plain_s"] / sums["fast_s"]).reset_index()
    return table.set_axis(["Sentences", "Plain, three experts (s)", "Fast (s)", "Speed-up"], axis=1)


def commands() -> pd.DataFrame:
    table = benchmark("commands")
    table["cell"] = table["cold_s"].astype(str) + " / " + table["warm_s"].astype(str)
    table["column"] = table["corpus"] + ", " + table["commit"]
    wide = table.pivot_table("cell", "command", "column", "first", sort=False)
    return wide.reset_index(names="Cold / warm (s)")


def on_tables(**quantities: str) -> pd.DataFrame:
    table = benchmark("tables")
    table["cell"] = [str(estimate) for estimate in tables.estimates(table, "value")]
    wide = table.pivot_table("cell", "table", "quantity", "first", sort=False)[list(quantities)]
    return wide.dropna().rename(columns=quantities).reset_index(names="Table")


def table_rankers() -> pd.DataFrame:
    best = {"best expert": "Its best expert"}
    return on_tables(product="The ranker", **best, stated="Its stated probability")


def table_methods() -> pd.DataFrame:
    return on_tables(**{name: name for name in ("soft", "thrift", "us-product")})


def lambdarank() -> pd.DataFrame:
    headings = {
        "LightGBM": "LightGBM's accuracy (%)",
        "over LightGBM": "Ours, in points over that",
        "quality": "The grade of our top candidate",
        "LightGBM quality": "… of LightGBM's",
        "quality_first": "… of the first",
        "quality_best": "… of the best",
    }
    return on_tables(**headings).melt("Table", var_name="Measure", value_name="Value").iloc[:, 1:]


def in_brief() -> str:
    figure = (
        '<img src="figures/_overview/headline.png" width="400" alt="Learning curves on Verbmobil. '
        'The product that chooses needs about half the decisions, as in the paper">'
    )
    table = markdown(summary.beside_the_paper({summary.HEADING: CORPORA[summary.HEADLINE]}))
    advice = "The site's page *What to do* has a command for each situation, and what it saves."
    measure, details = summary.MEASURE.format(docs="docs/"), summary.details("docs/", advice)
    return "\n\n".join([summary.OPENING, figure, table, summary.COMMANDS, measure, details])


BLOCKS = {make.__name__: make for make in (in_brief, corpus_limits, coverage, third_view, refit)}
BLOCKS |= {make.__name__: make for make in (commands, table_rankers, table_methods, lambdarank)}


def block(name: str) -> str:
    if name in HEADINGS:
        return markdown(benchmark(name).set_axis(HEADINGS[name].split("|"), axis=1))
    made = BLOCKS[name]()
    return made if isinstance(made, str) else markdown(made)


def filled(page: Path) -> str:
    def fill(match: re.Match) -> str:
        return f"<!-- {match[1]} -->\n{block(match[1])}\n<!-- end -->"

    return re.sub(r"<!-- (\w+) -->\n.*?<!-- end -->", fill, page.read_text("utf-8"), flags=re.S)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(filled(page), "utf-8")
