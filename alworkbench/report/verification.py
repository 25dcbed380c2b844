"""Running a corpus again from nothing, and comparing the tables with the committed ones."""

import shutil
import subprocess
import tempfile
import zipfile
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd

from alhelpers.errors import AlhelpersError
from alworkbench import cache, paths
from alworkbench.files import replacing
from alworkbench.report.build import compute
from alworkbench.study.results import OPTIONAL, Results, committed_folders
from alworkbench.study.study import Study


def verify(corpus: str | Path, **options: Any) -> tuple[bool, str]:
    """Whether every table is equal, and a report of where they differ."""
    with tempfile.TemporaryDirectory() as scratch:
        study = Study(corpus, out=scratch, **options)
        committed = as_committed(study, Path(scratch, "committed"))
        committed = committed or Results(paths.find(f"data/results/{study.name}"))
        if not committed.provenance:
            raise AlhelpersError(f"{committed.folder}: no results are stored here to compare with.")
        with cache.kept_in(Path(scratch, "cache")):
            compute(study)
        return compare_results(committed, study.results)


def as_committed(study: Study, scratch: Path) -> Results | None:
    """The tables that come with the project, even if a run in the checkout has written over them.

    Git has them. Without it, a copy is put beside them before the first such run.
    """
    folder = next((place for place in committed_folders() if place.name == study.name), None)
    if folder is None or not Results(folder).provenance:
        return None
    if shutil.which("git"):
        command = ["git", "archive", "--format=zip", "HEAD", "."]
        archive = subprocess.run(command, cwd=folder, capture_output=True)
        if archive.returncode == 0:
            zipfile.ZipFile(BytesIO(archive.stdout)).extractall(scratch / study.name)
            if Results(scratch / study.name).provenance:
                return Results(scratch / study.name)
    kept = folder / ".committed"
    if not kept.exists() and folder.resolve() == study.results.folder.resolve():
        with replacing(kept) as draft:
            shutil.copytree(folder, draft, ignore=shutil.ignore_patterns(".*"))
    return Results(kept if kept.exists() else folder)


def in_brief(committed: Results, again: Results) -> str:
    """One line if every table is equal, and else one more for each that differs."""
    differences = _differences(committed, again)
    differing = [f"{name}.csv: {how}" for name, how in differences.items() if how]
    lines = [_summary(committed, differences)]
    if differing:
        lines += [*differing, *_causes(committed, again), *_conclusions(committed, again)]
    return "\n    ".join(lines)


def _summary(committed: Results, differences: dict[str, str]) -> str:
    differing = sum(map(bool, differences.values()))
    summary = f"All {len(differences)} tables equal the committed ones."
    if differing:
        summary = f"{differing} of {len(differences)} tables differ from the committed ones."
    if needs := [need for name, need in OPTIONAL.items() if name in committed]:
        which = " or ".join(dict.fromkeys(needs))
        summary += f" Not compared: {len(needs)} more, which need {which}."
    return summary


def _differences(committed: Results, again: Results) -> dict[str, str]:
    names = sorted(committed.provenance.keys() - OPTIONAL.keys())
    return {name: _difference(name, committed, again) for name in names}


def compare_results(committed: Results, again: Results) -> tuple[bool, str]:
    differences = _differences(committed, again)
    lines = [f"{name}.csv: {difference or 'equal'}" for name, difference in differences.items()]
    lines.append(_summary(committed, differences))
    if not any(differences.values()):
        return True, "\n".join(lines)
    return False, "\n".join([*lines, *_causes(committed, again), *_conclusions(committed, again)])


def _difference(name: str, committed: Results, again: Results) -> str:
    if name not in again:
        return "not written again"
    old, new = committed[name], again[name]
    if old.shape != new.shape or list(old) != list(new):
        sizes = (f"{len(table):,} rows of {', '.join(table)}" for table in (old, new))
        return "it had {}, and has {}".format(*sizes)
    rows, columns = ((old != new) & (old.notna() | new.notna())).to_numpy().nonzero()
    if not len(rows):
        return ""
    first = rows[0], columns[0]
    apart = (old.select_dtypes("number") - new.select_dtypes("number")).abs().max()
    most = f", by up to {apart.max():g} in `{apart.idxmax()}`" if apart.max() > 0 else ""
    return (
        f"cells that differ: {len(rows):,}{most}. The first is `{old.columns[first[1]]}` "
        f"in line {first[0] + 2}, which was {old.iloc[first]} and is {new.iloc[first]}"
    )


def _causes(committed: Results, again: Results) -> Iterator[str]:
    old, new = (next(iter(results.provenance.values())) for results in (committed, again))
    if old["fingerprint"] != new["fingerprint"]:
        yield "The corpus is not the one that the committed results came from."
    if changed := [k for k, v in new["versions"].items() if old["versions"].get(k) != v]:
        yield f"These versions differ: {', '.join(changed)}."


def _conclusions(committed: Results, again: Results) -> Iterator[str]:
    if not all(name in side for name in ("claims", "evidence") for side in (committed, again)):
        return

    def both(name: str, *key: str) -> pd.DataFrame:
        return committed[name].merge(again[name], on=key, suffixes=("", "_again"))

    changed = both("claims", "claim").query("verdict != verdict_again")
    if changed.empty:
        yield "All verdicts agree."
    for row in changed.itertuples():
        change = f"'{row.verdict}' is now '{row.verdict_again}'"
        yield f"Verdicts disagree on claim {row.claim}: {change}."
    evidence = both("evidence", "claim", "quantity")
    outside = "measured_again < low or measured_again > high"
    apart = evidence.query(f"{outside} or low_again > high or high_again < low")
    if apart.empty:
        yield f"All {len(evidence)} intervals agree: each holds the new estimate."
    for row in apart.itertuples():
        yield (
            f"Intervals disagree on {row.quantity}: {row.measured_again} is outside "
            f"[{row.low}, {row.high}]."
        )
