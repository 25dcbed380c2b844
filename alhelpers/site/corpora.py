"""The results of several corpora, side by side."""

import re
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from alhelpers.site import evidence, limits, tables, words
from alhelpers.site.markup import Link
from alhelpers.site.words import literal
from alhelpers.study import published
from alhelpers.study.claims import FAILS, HOLDS, STATEMENTS, spoken
from alhelpers.study.results import Results, committed_folders
from alhelpers.study.study import Study
from alhelpers.support import paths
from alhelpers.support.errors import AlhelpersError

Corpora = Mapping[str, Results]


def committed(study: Study, having: str = "claims") -> dict[str, Results]:
    """The corpora whose results come with the project. A newer run under `out` takes its place."""
    found = {}
    for folder in committed_folders():
        # A run under `out` may be unfinished, or lack the table, or be of another corpus.
        places = study.results_of(folder.name), Results(folder)
        same = [results for results in places if results.fingerprint == places[1].fingerprint]
        if usable := [results for results in same if having in results]:
            found[folder.name] = usable[0]
    return dict(sorted(found.items(), key=lambda pair: -_size(pair[1])))


def stored(out: str = "", **settings: Any) -> list[str]:
    """The corpora for a report: the committed ones, or those that were run with these settings."""
    suffix = Study(".", out=out, **settings).settings.suffix
    if not suffix:
        return list(committed(Study(out=out, stored=True)))
    folder = Path(out or paths.project_root()).expanduser() / "data/results"
    names = sorted(file.parent.name for file in folder.glob("*/claims.csv"))
    if found := [name.removesuffix(suffix) for name in names if name.endswith(suffix)]:
        return found
    raise AlhelpersError(
        f"{folder}: no corpus has finished results whose name ends in {suffix}. Run "
        "`make reproduce` with the same settings first."
    )


def beside(study: Study, having: str = "claims") -> dict[str, Results]:
    """The corpora that a study's report shows. A demo, a quick run or a table stands alone."""
    own = {study.name: study.results} if having in study.results else {}
    return own if study.warnings or not study.has_trees else committed(study, having) | own


def _size(results: Results) -> float:
    return tables.group(results["corpus"], "corpus")["sentences"]


def about(results: Results) -> dict:
    return limits.about(results.provenance["claims"], results)


def description(corpora: Corpora) -> pd.DataFrame:
    columns = {}
    for name, results in corpora.items():
        size = tables.group(results["corpus"], "corpus")
        columns[name] = {
            "Language": about(results).get("language", "not given"),
            "Text": about(results).get("text", "not given"),
            "Sentences": f"{size['sentences']:,.0f}",
            "Words per sentence": f"{size['words']:.1f}",
            "Parses per sentence": f"{size['parses']:.1f}",
            "Decisions per sentence": (
                f"{size['cost']:.1f}" if results.has_decisions else tables.NOT_RECORDED
            ),
            "Third model": results.provenance["claims"].get("third_view", "conglom"),
        }
    return pd.DataFrame(columns).reset_index(names="")


def table_1(corpora: Corpora) -> pd.DataFrame:
    each = {name: tables.accuracies(results["accuracy"]) for name, results in corpora.items()}
    columns = {
        "The paper's": pd.Series({m: published.figure("accuracy", m) for m in tables.MODELS})
    }
    columns |= {name: table["value"] for name, table in each.items()}
    table = pd.DataFrame(columns).loc[tables.MODELS].map(tables.number, form=".2f")
    return table.rename({"conglom": "third model"}).reset_index(names="Accuracy (%)")


def labelled(corpora: Corpora) -> dict[str, Results]:
    """Under names that say where a cost is not counted in decisions."""
    return {
        name if results.has_decisions else f"{name} (in sentences)": results
        for name, results in corpora.items()
    }


def units(corpora: Corpora) -> str:
    """For an axis. Where the corpora differ, `labelled` names the exceptions."""
    return "decisions" if any(own.has_decisions for own in corpora.values()) else "sentences"


def main_savings(corpora: Corpora) -> pd.DataFrame:
    """What us-product saves against rand-product, for `plots.intervals`."""
    rows = {name: r["evidence"].query("claim == 5").iloc[0] for name, r in corpora.items()}
    table = pd.DataFrame(rows).T[["measured", "low", "high", "paper"]].astype(float)
    return table.rename(columns={"measured": "value"})


def verdicts(corpora: Corpora) -> pd.DataFrame:
    """Each claim's verdict on each corpus, with its deciding figure and a link to its evidence."""
    table = {"Claim": [f"{number}. {statement}" for number, statement in STATEMENTS.items()]}
    for label, (name, results) in zip(labelled(corpora), corpora.items(), strict=True):
        claims, cells = results["claims"], []
        figures = tables.measured(claims)
        for row, verdict, figure in zip(claims.itertuples(), spoken(claims), figures, strict=True):
            unit = "%" if row.quantity.startswith("%") else " points"
            figure = re.sub(r"(?<=\d)(?= \[|;)", unit, figure, count=1)
            href = f"../{quote(name)}/05-claims.html#claim-{row.claim}"
            cells.append(Link(f"{verdict}\n{figure}", href))
        table[label] = cells  # type: ignore[assignment]
    return pd.DataFrame(table)


def travel(corpora: Corpora) -> str:
    """In Markdown, which claims hold on all corpora, which on some, and which are contradicted."""
    found = pd.DataFrame({n: r["claims"].set_index("claim")["verdict"] for n, r in corpora.items()})
    groups: dict[str, list[str]] = {
        "These hold on every corpus": [],
        "These hold on some corpora, and the others cannot tell": [],
        "Some corpus contradicts these": [],
        "No corpus settles these": [],
    }
    everywhere, somewhere, contradicted, unsettled = groups.values()
    for claim, row in found.iterrows():
        holds, fails = (words.listed(map(literal, row.index[row == v])) for v in (HOLDS, FAILS))
        line = f"- {STATEMENTS[claim]} ([claim {claim}](#claim-{claim}))."
        if fails:
            contradicted.append(f"{line} It fails on {fails}, and holds on {holds or 'none'}.")
        elif set(row) == {HOLDS}:
            everywhere.append(line)
        elif holds:
            somewhere.append(f"{line} It holds on {holds}.")
        else:
            unsettled.append(line)
    return "\n\n".join(f"**{title}.**\n\n" + "\n".join(own) for title, own in groups.items() if own)


def changes(corpora: Corpora) -> pd.DataFrame:
    """Where a corpus's verdict is not the first one's, and why."""
    (_, reference), *others = corpora.items()
    rows = [
        (claim, name, cause)
        for name, results in others
        for claim, cause in evidence.changes(reference["evidence"], results["evidence"])
    ]
    table = pd.DataFrame(rows, columns=["Claim", "Corpus", "Why the verdict differs"])
    return table.sort_values("Claim", kind="stable")


def credits(corpora: Corpora) -> str:
    """Each corpus's credit and limits, as HTML."""
    parts = []
    for name, results in corpora.items():
        points = limits.limits(results.provenance["claims"], results)
        items = "".join(f"<li>{escape(point)}</li>" for point in points)
        parts.append(f"<details><summary>{escape(name)}</summary><ul>{items}</ul></details>")
    return "".join(parts)
