"""The results of several corpora, side by side."""

from collections.abc import Mapping
from html import escape

import pandas as pd

from alhelpers import paths
from alhelpers.report import limits, tables
from alhelpers.study import Study
from alhelpers.study.claims import FAILS, HOLDS
from alhelpers.study.results import Results

Corpora = Mapping[str, Results]


def committed(study: Study, having: str = "claims") -> dict[str, Results]:
    """The corpora whose results come with the project. A newer run under `out` takes its place."""
    described = sorted(paths.shipped("data/results").glob("*/about.toml"))
    found = {}
    for folder in (file.parent for file in described):
        # A run under `out` may be unfinished, or from a release that lacked the table.
        places = study.results_of(folder.name), Results(folder)
        if usable := [results for results in places if having in results]:
            found[folder.name] = usable[0]
    return dict(sorted(found.items(), key=lambda pair: -_size(pair[1])))


def _size(results: Results) -> float:
    return tables.group(results["corpus"], "corpus")["sentences"]


def about(results: Results) -> dict:
    return limits.about(results.provenance["claims"], results)


def description(corpora: Corpora) -> pd.DataFrame:
    columns = {}
    for name, results in corpora.items():
        size = tables.group(results["corpus"], "corpus")
        columns[name] = {
            "Language": about(results).get("language", "–"),
            "Text": about(results).get("text", "–"),
            "Sentences": f"{size['sentences']:,.0f}",
            "Words per sentence": f"{size['words']:.1f}",
            "Parses per sentence": f"{size['parses']:.1f}",
            "Decisions per sentence": f"{size['cost']:.1f}",
            "Third model": results.provenance["claims"].get("third_view", "conglom"),
        }
    return pd.DataFrame(columns).reset_index(names="")


def table_1(corpora: Corpora) -> pd.DataFrame:
    each = {name: tables.accuracies(results["accuracy"]) for name, results in corpora.items()}
    columns = {"The paper's": next(iter(each.values()))["paper"]}
    columns |= {name: table["value"] for name, table in each.items()}
    table = pd.DataFrame(columns).loc[tables.MODELS].map(tables.number, form=".2f")
    return table.rename({"conglom": "third model"}).reset_index(names="Exact match (%)")


def main_savings(corpora: Corpora) -> pd.DataFrame:
    """What us-product saves against rand-product, for `plots.intervals`."""
    rows = {name: r["evidence"].query("claim == 5").iloc[0] for name, r in corpora.items()}
    table = pd.DataFrame(rows).T[["measured", "low", "high", "paper"]].astype(float)
    return table.rename(columns={"measured": "value"})


def travel(corpora: Corpora) -> str:
    """In Markdown, which claims hold on all corpora, which on some, and which are contradicted."""
    verdicts = pd.DataFrame(
        {n: r["claims"].set_index("claim")["verdict"] for n, r in corpora.items()}
    )
    statements = next(iter(corpora.values()))["claims"].set_index("claim")["statement"]
    groups: dict[str, list[str]] = {
        "These travel: they hold on every corpus": [],
        "These hold on some corpora, and the others cannot tell": [],
        "These do not travel: some corpus contradicts them": [],
        "No corpus settles these": [],
    }
    everywhere, somewhere, contradicted, unsettled = groups.values()
    for claim, row in verdicts.iterrows():
        holds, fails = (", ".join(row.index[row == kind]) for kind in (HOLDS, FAILS))
        line = f"- {statements[claim]} (claim {claim})."
        if fails:
            contradicted.append(f"{line} It fails on {fails}, and holds on {holds or 'none'}.")
        elif set(row) == {HOLDS}:
            everywhere.append(line)
        elif holds:
            somewhere.append(f"{line} It holds on {holds}.")
        else:
            unsettled.append(line)
    return "\n\n".join(f"**{title}.**\n\n" + "\n".join(own) for title, own in groups.items() if own)


def credits(corpora: Corpora) -> str:
    """Each corpus's credit and limits, as HTML."""
    parts = []
    for name, results in corpora.items():
        points = limits.limits(results.provenance["claims"], results)
        parts.append(
            f"<h3>{escape(name)}</h3><ul>{''.join(f'<li>{escape(p)}</li>' for p in points)}</ul>"
        )
    return "".join(parts)
