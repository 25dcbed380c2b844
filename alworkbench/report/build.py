"""Running the notebooks in a good order: the replication first, and then all that goes beyond."""

import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from itertools import chain, takewhile
from pathlib import Path
from typing import NamedTuple

import joblib

from alworkbench.report import contents, outputs, rendering
from alworkbench.report.contents import CHECKS, OVERVIEW, RESULTS, Notebook
from alworkbench.report.execution import Kernel, execute, kernel, parameters_of
from alworkbench.report.outputs import SHARED
from alworkbench.report.progress import Progress
from alworkbench.study.study import Study

_WITH_THE_VERDICTS = (OVERVIEW, "06-corpora")  # the shared pages that belong to the replication
_ONE_SENTENCE = "00-one-sentence"


class Task(NamedTuple):
    """One run of a notebook."""

    study: Study
    notebook: Notebook
    page: str = ""  # in the site, with no suffix. With none, it only stores results
    until: str = ""  # the tag of the cell before which it stops
    stored: bool = False  # whether it draws alone, even if the study computes

    @property
    def computes(self) -> bool:
        return not (self.stored or self.study.stored)


def build(study: Study, **extras: str) -> Path:
    """Write the study's results, figures and report. Returns its index."""
    return build_site([study], -1, extras) / study.name / "index.html"


def compute(study: Study) -> None:
    """Write its results, and no site."""
    tasks = [task._replace(page="") for task in _own_pages(study)] + _experiments(study, {})
    with _Runner(tasks, 1, {}) as runner:
        runner.run(tasks)


def build_site(
    studies: Sequence[Study],
    jobs: int = -1,
    extras: Mapping[str, str] = {},
    replicated: Callable[[], None] = lambda: None,
) -> Path:
    """Write the site of some studies under one `out`. Returns its folder.

    `replicated` is called once the replication can be read, before our own experiments begin.
    Each parameter in `extras` goes to the notebooks that take it.
    """
    outputs.check(studies)
    first, site = studies[0], studies[0].out / "reports"
    live = [study for study in studies if not study.stored]
    whole = [task for study in live for task in _own_pages(study)]
    replication = [task._replace(until=CHECKS) for task in whole]
    checks = [task for task in whole if CHECKS in task.notebook.tags]
    drawn = [task for study in studies if study.stored for task in _own_pages(study)]
    experiments = checks + [task for study in live for task in _experiments(study, extras)]
    # Only a notebook that shows sentences needs more than stored results.
    shared = [
        Task(first, notebook, f"{SHARED}/{notebook.name}", stored=notebook.name != _ONE_SENTENCE)
        for notebook in contents.shared()
    ]
    early = [task for task in shared if live and task.notebook.name in _WITH_THE_VERDICTS]
    with _Runner([*replication, *early, *experiments, *drawn, *shared], jobs, extras) as runner:
        for study in live:  # with no index, a report is known to be unfinished
            outputs.remove_pages(site / study.name, contents.of_corpus(study).keys() - {"index"})
        if live:
            runner.run(replication)
            runner.run(early)
            _publish(live)
            replicated()
        runner.run([*experiments, *drawn])
        runner.run(shared)
    for study in studies:
        outputs.remove_pages(site / study.name, contents.of_corpus(study))
    outputs.remove_pages(site / SHARED, [task.notebook.name for task in shared])
    _publish(studies)
    return site


def _publish(studies: Sequence[Study]) -> None:
    for study in studies:
        outputs.attach_data(study)
    rendering.write_site(studies[0].out)


def _own_pages(study: Study) -> list[Task]:
    pages = contents.of_corpus(study)
    return [Task(study, notebook, f"{study.name}/{stem}") for stem, notebook in pages.items()]


def _experiments(study: Study, extras: Mapping[str, str]) -> list[Task]:
    """Those of the shared notebooks that this study can have."""
    tasks, left_out = [], defaultdict(list)
    for notebook in (notebook for notebook in contents.shared() if RESULTS in notebook.tags):
        if obstacle := notebook.obstacle(study, extras):
            left_out[obstacle].append(notebook.name)
        else:
            tasks.append(Task(study, notebook, until=RESULTS))
    for obstacle, names in left_out.items():
        print(f"Not run on {study.name}, since {obstacle}: {', '.join(names)}", flush=True)
    return tasks


class _Runner(ExitStack):
    """A few kernels that serve all the `tasks`, each in a thread."""

    def __init__(self, tasks: Sequence[Task], jobs: int, extras: Mapping[str, str]):
        super().__init__()
        self._extras, self._stopped = extras, threading.Event()
        self._progress = Progress([(t.study, t.notebook, t.computes) for t in tasks])
        self._folder = tasks[0].notebook.path.parent
        self._count = min(joblib.effective_n_jobs(jobs), 4)  # more would only wait for imports

    def __enter__(self) -> "_Runner":
        # In turn, since kernels that start side by side race for ports.
        self._kernels = [self.enter_context(kernel(self._folder)) for _ in range(self._count)]
        return self

    def run(self, tasks: Sequence[Task]) -> None:
        """Those that compute use all cores, and go in turn. Other kernels draw meanwhile."""
        drawing = iter([task for task in tasks if not task.computes])
        computing = [task for task in tasks if task.computes]
        threads = ThreadPoolExecutor(self._count)
        self.callback(threads.shutdown)
        try:
            helpers = [threads.submit(self._work, drawing, k) for k in self._kernels[1:]]
            self._work(chain(computing, drawing), self._kernels[0])  # here, where Ctrl-C arrives
            for helper in as_completed(helpers):
                helper.result()
        except BaseException:
            self._stopped.set()
            raise

    def _work(self, tasks: Iterable[Task], manager: Kernel) -> None:
        for task in takewhile(lambda _: not self._stopped.is_set(), tasks):
            self._progress.starting(task.study, task.notebook, task.computes)
            try:
                self._execute(task, manager)
            except BaseException:
                self._stopped.set()
                raise

    def _execute(self, task: Task, manager: Kernel) -> None:
        study, notebook = task.study, task.notebook
        given = parameters_of(study, stored=not task.computes)
        if task.computes:
            given |= {k: v for k, v in self._extras.items() if v and notebook.takes(k)}
        with tempfile.TemporaryDirectory() as scratch:
            executed = Path(scratch, notebook.path.name)
            execute(notebook.path, executed, manager, task.until, **given)
            if task.page:
                outputs.add_page(study.out, task.page, notebook, executed.read_bytes())
