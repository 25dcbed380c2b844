"""Running a corpus again from nothing, and comparing the tables with the committed ones."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from alhelpers import cache, paths
from alhelpers.errors import AlhelpersError
from alhelpers.report.build import build
from alhelpers.study import Study
from alhelpers.study.results import OPTIONAL, Results


def verify(corpus: str | Path, **options: Any) -> tuple[bool, str]:
    """Whether every table is equal, and a report of where they differ."""
    with tempfile.TemporaryDirectory() as scratch:
        study = Study(corpus, out=scratch, **options)
        committed = Results(paths.find(f"data/results/{study.name}"))
        if not committed.provenance:
            raise AlhelpersError(f"{committed.folder}: no results are stored here to compare with.")
        with cache.kept_in(Path(scratch, "cache")):
            build(study)
        return compare_results(committed, study.results)


def compare_results(committed: Results, again: Results) -> tuple[bool, str]:
    names = sorted((committed.provenance.keys() | again.provenance.keys()) - set(OPTIONAL))
    differences = {name: _difference(name, committed, again) for name in names}
    lines = [f"{name}.csv: {difference or 'equal'}" for name, difference in differences.items()]
    lines += [
        f"{name}.csv: not compared, as it needs {need}"
        for name, need in OPTIONAL.items()
        if name in committed
    ]
    differing = sum(map(bool, differences.values()))
    if not differing:
        return True, "\n".join(
            [*lines, f"All {len(names)} tables equal those in {committed.folder}."]
        )
    lines.append(f"{differing} of {len(names)} tables differ from those in {committed.folder}.")
    return False, "\n".join([*lines, *_causes(committed, again), *_conclusions(committed, again)])


def _difference(name: str, committed: Results, again: Results) -> str:
    if name not in committed or name not in again:
        return "not written again" if name in committed else "not committed"
    old, new = committed[name], again[name]
    if old.shape != new.shape or list(old) != list(new):
        sizes = (f"{len(table):,} rows of {', '.join(table)}" for table in (old, new))
        return "it had {}, and has {}".format(*sizes)
    rows, columns = ((old != new) & (old.notna() | new.notna())).to_numpy().nonzero()
    if not len(rows):
        return ""
    first = rows[0], columns[0]
    return (
        f"cells that differ: {len(rows):,}. The first is `{old.columns[first[1]]}` in line "
        f"{first[0] + 2}, which was {old.iloc[first]} and is {new.iloc[first]}"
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
