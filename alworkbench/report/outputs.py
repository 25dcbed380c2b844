"""The files of a site. None is replaced or removed unless we wrote it, and nobody changed it."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from alhelpers.errors import AlhelpersError
from alworkbench import paths
from alworkbench.files import check_own, is_own, remove_own, write_own
from alworkbench.report import contents
from alworkbench.report.contents import Notebook
from alworkbench.report.markup import KEY
from alworkbench.study.study import Study

MANUAL, SHARED = "_manual", "_all"  # folders, which no corpus should be named after
_KINDS = {".png": "figures", ".pdf": "figures", ".tex": "tables", ".csv": "tables"}


def manual() -> dict[str, Path]:
    """Its files in the site, each with its source. Pages come in the order of its contents."""
    root = paths.shipped("docs").parent
    listed = re.findall(r"\]\((\w+\.md)\)", (root / "docs/README.md").read_text("utf-8"))
    names = [f"docs/{name}" for name in ("README.md", *listed)]
    names += ["data/README.md", "CHANGELOG.md", "LICENSE", "CITATION.cff"]
    names += [f"docs/{picture.name}" for picture in root.glob("docs/*.png")]
    return {f"{MANUAL}/{name.replace('.md', '.html')}": root / name for name in names}


def data_files(study: Study) -> list[str]:
    tables = (f"{name}.csv" for name in study.results.provenance if name in study.results)
    return sorted([*tables, "provenance.json"])


def check(studies: Sequence[Study]) -> None:
    """Refuse, before the work, if any file that these studies would write is someone's own."""
    for study in (study for study in studies if not study.stored):
        for name in _results_of(study):
            study.results.check_own(name)
    errors = []
    for file in dict.fromkeys(_planned(studies)):
        try:
            check_own(file)
        except AlhelpersError as error:
            errors.append(error)
    if len(errors) > 1:
        folders = " and ".join(str(studies[0].out / name) for name in ("reports", "figures"))
        raise AlhelpersError(f"{errors[0]} So it is with {len(errors) - 1} more in {folders}.")
    if errors:
        raise errors[0]


def _results_of(study: Study) -> list[str]:
    notebooks = [*contents.of_corpus(study).values(), *contents.shared()]
    return [name for notebook in notebooks for name in notebook.results]


def _planned(studies: Sequence[Study]) -> Iterator[Path]:
    out = studies[0].out
    site = out / "reports"
    yield site / "index.html"
    yield from (site / file for file in manual())
    pages = [(SHARED, notebook.name, notebook) for notebook in contents.shared()]
    for study in studies:
        pages += [(study.name, *page) for page in contents.of_corpus(study).items()]
        made = [] if study.stored else [f"{name}.csv" for name in _results_of(study)]
        yield from (site / study.name / "data" / name for name in [*data_files(study), *made])
    for folder, stem, notebook in pages:
        yield from (site / folder / f"{stem}{suffix}" for suffix in (".html", ".ipynb"))
        for pair in _exhibits(out, folder, notebook, notebook.exhibits):
            yield from pair


def _exhibits(
    out: Path, folder: str, notebook: Notebook, names: Iterable[str]
) -> Iterator[tuple[Path, Path]]:
    """Each file in which a notebook may keep these, and its copy beside the page."""
    kept = out / "figures" / contents.figures_folder(notebook, folder)
    for name in names:
        for suffix, kind in _KINDS.items():
            yield kept / f"{name}{suffix}", out / "reports" / folder / kind / f"{name}{suffix}"


def add_page(out: Path, page: str, notebook: Notebook, executed: bytes) -> None:
    """Put an executed notebook in the site, with the figures and tables that it has kept."""
    cells = json.loads(executed)["cells"]
    facts = [o.get("metadata", {}).get(KEY, {}) for c in cells for o in c.get("outputs", ())]
    names = {each[kind] for each in facts for kind in ("figure", "table") if kind in each}
    for kept, copy in _exhibits(out, page.partition("/")[0], notebook, names):
        if is_own(kept):
            write_own(copy, kept.read_bytes())
    write_own(out / "reports" / f"{page}.ipynb", executed)


def attach_data(study: Study) -> None:
    folder, names = study.out / "reports" / study.name / "data", data_files(study)
    for name in names:
        write_own(folder / name, (study.results.folder / name).read_bytes())
    for file in folder.glob("[!.]*"):
        if file.name not in names:
            remove_own(file)


def remove_pages(folder: Path, but: Collection[str]) -> None:
    """Those that an earlier report has left."""
    for file in (*folder.glob("*.html"), *folder.glob("*.ipynb")):
        if file.stem not in but:
            remove_own(file)
