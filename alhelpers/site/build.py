"""Which notebooks a site needs, and running them in a good order."""

import json
import re
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import joblib

from alhelpers.site import corpora, pages
from alhelpers.site.execution import Kernel, execute, kernel, parameters_of
from alhelpers.site.pages import SHARED
from alhelpers.site.progress import Progress
from alhelpers.study.study import Study, lacks
from alhelpers.support import paths


class Notebook(NamedTuple):
    """What its source says of itself."""

    path: Path
    shared: bool  # whether it is the same for all corpora
    needs: list[str]  # of a corpus, as `lacks` takes them
    table: str  # one of its own, which stored results may lack
    parameters: set[str]
    tags: set[str]  # of its cells

    @classmethod
    def read(cls, path: Path) -> "Notebook":
        content = json.loads(path.read_bytes())
        cells = [
            (cell["metadata"].get("tags", []), "".join(cell["source"])) for cell in content["cells"]
        ]
        source = "\n".join(text for _, text in cells)
        given = "".join(text for tags, text in cells if "parameters" in tags)
        return cls(
            path,
            shared="shared=True" in source,
            needs=re.findall(r'page\.needs\("(\w+)"\)', source),
            table=content["metadata"].get("needs", ""),
            parameters=set(re.findall(r"^(\w+) =", given, re.M)),
            tags={tag for tags, _ in cells for tag in tags},
        )


Task = tuple[Study, Path]


def notebooks() -> list[Path]:
    """The numbered notebooks. The others are tools, and no part of a report."""
    return sorted(paths.find("notebooks/01-corpus.ipynb").parent.glob("[0-9][0-9]-*.ipynb"))


def build(study: Study, **extras: str) -> Path:
    """Write the study's results, figures and report. Returns the report's index."""
    return build_site([study], -1, **extras)


def build_site(studies: Sequence[Study], jobs: int = -1, **extras: str) -> Path:
    """Write the reports of some studies under one `out`. Returns the first one's index.

    Those that compute go first and in turn, and each can be read as soon as it is done. Each
    parameter in `extras` goes to their notebooks that have it.
    """
    site, folder_of_notebooks = studies[0].out / "reports", notebooks()[0].parent
    first = {
        study: paths.find(f"notebooks/overview{'' if study.has_trees else '-of-a-table'}.ipynb")
        for study in studies
    }
    known = {path: Notebook.read(path) for path in (*notebooks(), *first.values())}
    plans = _plans(studies, [known[path] for path in notebooks()], bool(extras.get("large")))
    tasks = [(study, path) for study in studies for path in (*plans[study], first[study])]
    progress, stopped = Progress(tasks), threading.Event()
    for folder in SHARED, *(study.name for study in studies):
        (site / folder).mkdir(parents=True, exist_ok=True)
        (site / folder / "index.html").unlink(missing_ok=True)  # a failed run is not finished

    def run(tasks: Iterable[Task], manager: Kernel) -> None:
        for study, path in takewhile(lambda _: not stopped.is_set(), tasks):
            progress.starting(study, path)
            notebook, given = known[path], parameters_of(study)
            if not study.stored:
                given |= {k: v for k, v in extras.items() if v and k in notebook.parameters}
            output = site / (SHARED if notebook.shared else study.name) / path.name
            output = output.with_stem("index") if path == first[study] else output
            execute(path, output, manager, _unfit(notebook, study), **given)

    def publish(finished: Sequence[Study]) -> None:
        stems = {s: [path.stem for path in plans[s] if not known[path].shared] for s in finished}
        pages.write_site(site, stems)

    live = [study for study in studies if not study.stored]
    for study in live:
        with kernel(folder_of_notebooks) as manager:
            run([task for task in tasks if task[0] is study], manager)
        if study is not studies[-1]:
            publish([study])
            print(f"Meanwhile, you can read {site / study.name / 'index.html'}", flush=True)
    if count := min(len(studies) - len(live), joblib.effective_n_jobs(jobs)):
        with ExitStack() as stack:
            # In turn, since kernels that start side by side race for ports.
            kernels = [stack.enter_context(kernel(folder_of_notebooks)) for _ in range(count)]
            threads = stack.enter_context(ThreadPoolExecutor(count))
            stack.callback(stopped.set)
            for is_overview in (False, True):  # which shows a figure of the others
                queue = iter(
                    [(s, p) for s, p in tasks if s.stored and (p == first[s]) == is_overview]
                )
                for done in as_completed([threads.submit(run, queue, each) for each in kernels]):
                    done.result()
    publish(studies)
    return site / studies[0].name / "index.html"


def _plans(studies: Sequence[Study], every: list[Notebook], large: bool) -> dict[Study, list[Path]]:
    """Each study's notebooks. A shared one goes to the first study that can have it."""
    plans: dict[Study, list[Path]] = {study: [] for study in studies}
    unbuilt = list(every)
    for study in studies:
        left_out: dict[str, list[str]] = defaultdict(list)
        for notebook in list(unbuilt):
            if cause := _why_not(notebook, study, large):
                left_out[cause] += [] if notebook.shared else [notebook.path.stem]
            else:
                plans[study].append(notebook.path)
                if notebook.shared:
                    unbuilt.remove(notebook)
        for cause, stems in left_out.items():
            if stems and not study.stored:
                print(f"Left out of {study.name}, since {cause}: {', '.join(stems)}", flush=True)
    return plans


def _why_not(notebook: Notebook, study: Study, large: bool) -> str:
    if notebook.path.stem.endswith("corpora") and len(corpora.beside(study)) < 2:
        return "it stands alone"
    if "large" in notebook.parameters and not (large or study.stored):
        return "no LARGE was given"
    if study.stored and notebook.table and notebook.table not in study.results:
        return "it has no such results"
    return next(filter(None, (lacks(study, what) for what in notebook.needs)), "")


def _unfit(notebook: Notebook, study: Study) -> set[str]:
    """The tags of cells to leave out: a trial on sentences, and what the corpus cannot have."""
    unfit = {what for what in ("trees", "decisions") if lacks(study, what)}
    if study.stored:
        tables = (tag for tag in notebook.tags if tag.endswith(".csv"))
        unfit |= {
            "trial",
            *(tag for tag in tables if tag.removesuffix(".csv") not in study.results),
        }
    return unfit
