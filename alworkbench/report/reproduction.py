"""`make reproduce`: which corpora it studies, and what it says at the end."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from alworkbench import paths
from alworkbench.corpus import demo, downloads
from alworkbench.report import build, corpora, summary, verification, words
from alworkbench.study.study import Study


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
    """Run the studies, and sum them up. `with_committed` adds the other corpora's pages."""
    first, names = studies[0], [study.name for study in studies]
    others = []
    if with_committed and not first.warnings and not first.settings.suffix:
        others = [name for name in corpora.committed() if name not in names]
    index = first.out / "reports" / ("" if others else first.name) / "index.html"

    def replicated() -> None:
        meanwhile = f"You can read {index} now. Our own experiments follow."
        print("", *_findings(studies), meanwhile, "", sep="\n", flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        committed = [verification.as_committed(study, Path(scratch)) for study in studies]
        stored = [Study(name, out=first.out, stored=True) for name in others]
        build.build_site([*studies, *stored], first.jobs, extras, replicated)
        checks = [
            f"{study.name}: {verification.in_brief(results, study.results)}"
            for study, results in zip(studies, committed, strict=True)
            if results
        ]
    if all(study.provenance["demo"] for study in studies):
        checks.append(_REPORT)
    return "\n".join(["", *_findings(studies), *checks, f"Open {index}"])


def _findings(studies: Sequence[Study]) -> list[str]:
    table = summary.beside_the_paper({study.name: study.results for study in studies})
    table.loc[len(table)] = "… counted in", "decisions", *(study.unit for study in studies)
    lines = [f"{study.name}: {warning}." for study in studies for warning in study.warnings]
    lines += ["On all test sentences, with 95% intervals:"]
    lines += [table.set_index("").rename_axis(None).to_string()]
    return lines + [f"The 12 claims on {s.name}. {summary.tally(s.results)}" for s in studies]
