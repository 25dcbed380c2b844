"""The results of several corpora, side by side."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from alhelpers.site import limits, tables
from alhelpers.site.markup import Link
from alhelpers.study import notices
from alhelpers.study.claims import STATEMENTS, spoken
from alhelpers.study.results import Results, committed_folders
from alhelpers.study.study import Study
from alhelpers.support import paths
from alhelpers.support.errors import AlhelpersError

Corpora = Mapping[str, Results]


def committed(study: Study, having: str = "claims") -> dict[str, Results]:
    """The corpora whose results come with the project. A newer run under `out` takes its place."""
    corpora = {}
    for folder in committed_folders():
        # A run under `out` may be unfinished, or lack the table, or be of another corpus.
        places = study.results_of(folder.name), Results(folder)
        same = [results for results in places if results.fingerprint == places[1].fingerprint]
        if usable := [results for results in same if having in results]:
            corpora[folder.name] = usable[0]
    return dict(sorted(corpora.items(), key=lambda pair: -_size(pair[1])))


def stored(out: str = "", **settings: Any) -> list[str]:
    """The corpora for a report: the committed ones, or those that were run with these settings."""
    suffix = Study(".", out=out, **settings).settings.suffix
    if not suffix:
        return list(committed(Study(out=out, stored=True)))
    folder = Path(out or paths.project_root()).expanduser() / "data/results"
    names = sorted(file.parent.name for file in folder.glob("*/claims.csv"))
    if run := [name.removesuffix(suffix) for name in names if name.endswith(suffix)]:
        return run
    raise AlhelpersError(
        f"{folder}: no corpus has finished results whose name ends in {suffix}. Run "
        "`make reproduce` with the same settings first."
    )


def beside(study: Study, having: str = "claims") -> dict[str, Results]:
    """The corpora that a study's report shows. A demo, a quick run or a table stands alone."""
    alone = {study.name: study.results} if having in study.results else {}
    return alone if study.warnings or not study.has_trees else committed(study, having) | alone


def _size(results: Results) -> float:
    return tables.group(results["corpus"], "corpus")["sentences"]


def about(results: Results) -> dict:
    return limits.about(next(iter(results.provenance.values())), results)


def labelled(corpora: Corpora) -> dict[str, Results]:
    """Under names that say where a cost is not counted in decisions."""
    return {
        name if results.has_decisions else f"{name} (in sentences)": results
        for name, results in corpora.items()
    }


def verdicts(corpora: Corpora) -> pd.DataFrame:
    """Each claim's verdict on each corpus, with a link to its evidence."""
    table: dict[str, list] = {"Claim": [f"{n}. {statement}" for n, statement in STATEMENTS.items()]}
    for label, (name, results) in zip(labelled(corpora), corpora.items(), strict=True):
        claims = results["claims"]
        table[label] = [
            Link(verdict, f"../{quote(name)}/05-claims.html#claim-{claim}")
            for claim, verdict in zip(claims["claim"], spoken(claims), strict=True)
        ]
    return pd.DataFrame(table)


def time_fits(study: Study) -> dict[str, pd.DataFrame]:
    """By timed corpus, what a decision and a word took there."""
    return {name: results["time_fit"] for name, results in beside(study, "time_fit").items()}


def role(results: Results) -> str:
    """Only a corpus that was set aside beforehand can test a method of ours."""
    described = about(results)
    if described.get("developed"):
        return "development"
    set_aside = described.get("confirms") or "target" in described
    return "test" if set_aside and not notices.of(results.provenance["curves"]) else "neither"
