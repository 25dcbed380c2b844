"""The results of several corpora, side by side."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from alhelpers.errors import AlhelpersError
from alworkbench import paths
from alworkbench.files import is_own
from alworkbench.report import limits, tables
from alworkbench.study import stamps
from alworkbench.study.results import Results, committed_folders
from alworkbench.study.savings import Savings
from alworkbench.study.study import Study


def committed() -> dict[str, Results]:
    """The results that come with the project, the largest corpus first."""
    every = {folder.name: Results(folder) for folder in committed_folders()}
    return dict(sorted(every.items(), key=lambda pair: -size(pair[1])["sentences"]))


def reported(out: Path) -> list[str]:
    """The corpora that have a finished report under `out`. The committed ones come first."""
    indexes = sorted(out.glob("reports/[!_]*/index.ipynb"))
    names = [index.parent.name for index in indexes if is_own(index)]
    ours = [name for name in committed() if name in names]
    return ours + [
        name
        for name in names
        if name not in ours and "claims" in Results(out / "data/results" / name)
    ]


def stored(out: str = "", **settings: Any) -> list[str]:
    """The corpora for a report: the committed ones, or those that were run with these settings."""
    suffix = Study(".", out=out, **settings).settings.suffix
    if not suffix:
        return list(committed())
    folder = Path(out or paths.project_root()).expanduser() / "data/results"
    names = sorted(file.parent.name for file in folder.glob("*/claims.csv"))
    if run := [name.removesuffix(suffix) for name in names if name.endswith(suffix)]:
        return run
    raise AlhelpersError(
        f"{folder}: no corpus has finished results whose name ends in {suffix}. Run "
        "`make reproduce` with the same settings first."
    )


class Corpora:
    """What a shared page shows: the committed corpora, the others of the site, and the study's.

    A new run of a committed corpus takes its place, but for the tables that it has not written.
    """

    def __init__(self, study: Study):
        ours = committed()
        self._versions: dict[str, list[Results]] = {}
        for name in dict.fromkeys([*ours, *reported(study.out), study.name]):
            latest = study.results_of(name)
            is_ours = name in ours and ours[name].fingerprint == latest.fingerprint
            self._versions[name] = [latest, ours[name]] if is_ours else [latest]

    def having(self, table: str, column: str = "") -> dict[str, Results]:
        found: dict[str, Results] = {}
        for name, versions in self._versions.items():
            for results in versions:
                if table in results and (not column or column in results[table]):
                    found.setdefault(name, results)
        return found

    def with_curves(self, *curves: str, unit: str = "") -> dict[str, Savings]:
        """Those that have all these curves, and can count them in that `unit`."""
        found = {}
        for name, versions in self._versions.items():
            for results in versions:
                if name not in found and "curves" in results and "accuracy" in results:
                    if unit and unit not in results["curves"]:
                        continue
                    saved = Savings.of(results, unit)
                    if all(curve in saved for curve in curves):
                        found[name] = saved
        return found

    def savings(self, curve: str, baseline: str, unit: str = "") -> dict[str, str]:
        """By corpus, as the cells of a column."""
        each = self.with_curves(curve, baseline, unit=unit)
        return {name: str(saved(curve, baseline)) for name, saved in each.items()}

    def label(self, name: str) -> str:
        """Its name, over what sets it apart."""
        results = self._versions[name][-1]
        notes = [warning.partition(":")[0] for warning in self._warnings(name)]
        if "experts" in next(iter(results.provenance.values())):
            notes.append("a table")
        elif not results.has_decisions:
            notes.append("in sentences")
        return "\n".join([name, *notes])

    def warnings(self, names: Iterable[str]) -> list[str]:
        return [f"{name}: {warning}" for name in names for warning in self._warnings(name)]

    def in_order(self, names: Iterable[str]) -> list[str]:
        return sorted(set(names), key=list(self._versions).index)

    def _warnings(self, name: str) -> list[str]:
        return stamps.of(next(iter(self._versions[name][0].provenance.values()), {}))


def size(results: Results) -> Any:
    return tables.group(results["corpus"], "corpus")


def about(results: Results) -> dict:
    return limits.about(next(iter(results.provenance.values())), results)
