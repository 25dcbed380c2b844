"""`make reproduce`: which corpora it studies, and what it says at the end."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from alhelpers.corpus import demo, downloads
from alhelpers.site import build, corpora, verification, words
from alhelpers.study import published
from alhelpers.study.savings import Savings
from alhelpers.study.study import Study
from alhelpers.support import paths


def default_corpora(files: str = "") -> list[Path]:
    """`data/redwoods` if it is there, and the published corpora. Failing all those, the demo."""
    redwoods = paths.project_root() / "data" / "redwoods"
    present = [redwoods] if redwoods.is_dir() else []
    absent: list[str] = []
    for name in downloads.PUBLISHED:
        if absent and not downloads.home(name).exists():  # which would only wait again
            absent.append(name)
            continue
        try:
            present.append(downloads.published(name, files))
        except downloads.Offline as error:
            print(error, flush=True)
            absent.append(name)
    if absent:
        instead = "" if present else " The generated demo runs instead, which is no reproduction."
        print(f"So this run leaves out {words.listed(absent)}.{instead} {_REPORT}", flush=True)
    return present or [demo.demo_profile()]


_REPORT = "`make report` shows the committed results on real data."


def reproduce(studies: Sequence[Study], with_committed: bool = False, **extras: str) -> str:
    """Run the studies in turn, and sum them up. `with_committed` adds the other corpora's pages."""
    first, names = studies[0], [study.name for study in studies]
    others = []
    if with_committed and not first.warnings and not first.settings.suffix:
        others = [name for name in corpora.committed(first) if name not in names]
    with tempfile.TemporaryDirectory() as scratch:
        committed = [verification.as_committed(study, Path(scratch)) for study in studies]
        stored = [Study(name, out=first.out, stored=True) for name in others]
        index = build.build_site([*studies, *stored], first.jobs, **extras)
        lines = [""]
        for study, results in zip(studies, committed, strict=True):
            lines += _finding(study)
            if results:
                lines.append(f"  {verification.in_brief(results, study.results)}")
    if not all(study.provenance["demo"] for study in studies):
        saved = f"{published.main_saving():.1f}% of the decisions"
        lines.append(f"The paper: us-product saves {saved} that random choice takes.")
    else:
        lines.append(_REPORT)
    return "\n".join([*lines, f"Open {index}"])


def _finding(study: Study) -> list[str]:
    results, method = study.results, "us-product" if study.has_trees else "soft"
    finding = words.saving(
        Savings.of(results)(method, "rand-product"), method, "random choice", study.unit
    )
    finding = study.worded(finding).replace("**", "")
    lines = [*(f"{warning}." for warning in study.warnings), finding]
    tally = study.worded(words.tally(results["claims"]))
    return [f"{study.name}: {' '.join(lines)}", f"  Here, {tally}."]
