"""Running the study's notebooks, and making a site of them."""

import json
import os
import sys
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any

import joblib
import nbformat
import papermill
from jupyter_client import AsyncKernelClient, KernelManager
from nbclient.exceptions import DeadKernelError

from alhelpers.site import pages
from alhelpers.site.progress import Progress
from alhelpers.study.study import Study
from alhelpers.support import paths
from alhelpers.support.errors import AlhelpersError


def notebooks() -> list[Path]:
    """The numbered notebooks. The others are tools, and no part of a report."""
    return sorted(paths.find("notebooks/01-corpus.ipynb").parent.glob("[0-9][0-9]-*.ipynb"))


class _Manager(KernelManager):
    """papermill never closes its client, whose sockets would use up the limit on open files."""

    _clients: tuple[Any, ...] = ()

    def client(self, **options: Any) -> Any:
        self._clients += (super().client(**options),)
        return self._clients[-1]

    def close_clients(self) -> None:
        for client in self._clients:
            client.stop_channels()
        self._clients = ()


@contextmanager
def kernel(folder: Path) -> Iterator[_Manager]:
    """One kernel can serve many notebooks, which spares each its imports and its workers."""
    # Someone's own `python3` kernel may belong to another environment.
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    # A blocking client would wait for ever on a kernel that has died.
    manager = _Manager(kernel_name="python3", client_factory=AsyncKernelClient)
    quiet = ["--IPKernelApp.log_level=CRITICAL", "--HistoryManager.hist_file=:memory:"]
    # Cells report through papermill. The process itself complains when it is stopped at work,
    # so its own stream is shown only if it dies unasked.
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        manager.start_kernel(cwd=str(folder), extra_arguments=quiet, stderr=log)
        try:
            yield manager
        except BaseException:
            if not manager.is_alive():
                log.seek(0)
                print(log.read(), end="", file=sys.stderr)
            manager.shutdown_kernel()
            raise
        # `shutdown_kernel` would interrupt it first, which an idle kernel does not need.
        manager.request_shutdown()
        manager.finish_shutdown()
        manager.cleanup_resources()


def execute(
    notebook: Path, output: Path, manager: _Manager | None = None, **parameters: object
) -> None:
    """Run a notebook. From stored results, the cells that invite a trial on sentences are cut."""
    if manager is None:
        with kernel(notebook.parent) as own:
            return execute(notebook, output, own, **parameters)
    content = nbformat.read(notebook, 4)
    if parameters.get("stored"):
        content.cells = [c for c in content.cells if "trial" not in c.metadata.get("tags", ())]
    client = manager.blocking_client()
    client.start_channels()
    client.wait_for_ready()
    # What outlives a reset is the libraries, which need not be searched for garbage again.
    client.execute("%reset -f\n__import__('gc').freeze()", reply=True, store_history=False)
    client.stop_channels()
    try:
        papermill.execute_notebook(
            content,
            _literal(output),
            parameters,
            kernel_name="python3",
            km=manager,
            progress_bar=False,
            stderr_file=sys.stderr,
            request_save_on_cell_execute=False,
        )
    except papermill.PapermillExecutionError as error:
        detail = "" if error.ename == "AlhelpersError" else f" ({error.ename}; see {output})"
        raise AlhelpersError(f"{notebook.name}: {error.evalue}{detail}") from None
    except DeadKernelError:
        raise AlhelpersError(
            f"{notebook.name}: its kernel was interrupted, or ran out of memory. The same command "
            "resumes, and fewer JOBS need less memory."
        ) from None
    finally:
        manager.close_clients()
    return None


def _literal(path: Path) -> str:
    """papermill fills `{name}` in a path from the parameters."""
    return str(path).replace("{", "{{").replace("}", "}}")


def parameters_of(study: Study) -> dict[str, Any]:
    """The notebook parameters that give this study."""
    given = {"corpus": study.name if study.stored else str(study.corpus), "out": str(study.out)}
    running = {"jobs": study.jobs, "scheduler": study.scheduler, "stored": study.stored}
    if study.stored:  # the name says it all
        return given | running
    return given | running | {"preset": study.preset, "seed": study.seed} | study.settings.tunable


def _can_be_drawn(notebook: Path, study: Study) -> bool:
    """A notebook's metadata names a table of its own, which stored results may lack."""
    table = json.loads(notebook.read_bytes())["metadata"].get("needs")
    return table is None or table in study.results


def build(study: Study, **own: str) -> Path:
    """Write the study's results, figures and report. Returns the report's index."""
    return build_site([study], -1, **own)


def build_site(studies: Sequence[Study], jobs: int = -1, **own: str) -> Path:
    """Write the reports of some studies under one `out`. Returns the first one's index.

    Those that compute go first and in turn, and each can be read as soon as it is done. Each
    parameter in `own` goes to their notebooks that have it.
    """
    site = studies[0].out / "reports"
    plans = {study: _plan(study, bool(own.get("large"))) for study in studies}
    overview, folder = paths.find("notebooks/overview.ipynb"), notebooks()[0].parent
    tasks = [(study, notebook) for study in studies for notebook in (*plans[study], overview)]
    progress, stopped = Progress(tasks), threading.Event()
    for study in studies:
        (site / study.name).mkdir(parents=True, exist_ok=True)
        (site / study.name / "index.html").unlink(missing_ok=True)  # a failed run is not finished

    def run(tasks: Iterable[tuple[Study, Path]], manager: _Manager) -> None:
        for study, notebook in takewhile(lambda _: not stopped.is_set(), tasks):
            progress.starting(study, notebook)
            name = "index.ipynb" if notebook == overview else notebook.name
            given = {key: value for key, value in own.items() if value and _takes(notebook, key)}
            given = parameters_of(study) | ({} if study.stored else given)
            execute(notebook, site / study.name / name, manager, **given)

    live = [study for study in studies if not study.stored]
    for study in live:
        with kernel(folder) as manager:
            run([task for task in tasks if task[0] is study], manager)
        if study is not studies[-1]:
            _publish(site, {study: plans[study]})
            print(f"Meanwhile, you can read {site / study.name / 'index.html'}", flush=True)
    if count := min(len(studies) - len(live), joblib.effective_n_jobs(jobs)):
        with ExitStack() as stack:
            # In turn, since kernels that start side by side race for ports.
            kernels = [stack.enter_context(kernel(folder)) for _ in range(count)]
            threads = stack.enter_context(ThreadPoolExecutor(count))
            stack.callback(stopped.set)
            # A notebook that recalls the figures of others waits for them.
            for stage in (False, True):
                queue = iter([(s, n) for s, n in tasks if s.stored and _recalls(n) == stage])
                for done in as_completed([threads.submit(run, queue, each) for each in kernels]):
                    done.result()
    _publish(site, plans)
    return site / studies[0].name / "index.html"


def _publish(site: Path, plans: Mapping[Study, Sequence[Path]]) -> None:
    """Render the executed notebooks, with links to every report that the site has."""
    planned = {study.name: [notebook.stem for notebook in plan] for study, plan in plans.items()}
    others = dict(planned)
    for index in sorted(site.glob("*/index.html")):
        others.setdefault(index.parent.name, [page.stem for page in index.parent.glob("*.html")])
    pages.write_manual(site)
    for study in plans:
        pages.write_site(site / study.name, study, planned[study.name], others)
    pages.write_entrance(site, "verbmobil" if "verbmobil" in others else next(iter(planned)))


def _plan(study: Study, large: bool) -> list[Path]:
    planned, left_out = [], defaultdict(list)
    for notebook in notebooks():
        source = notebook.read_text("utf-8")
        replays = "page.needs_decisions()" in source
        if not study.has_trees and (replays or "page.needs_trees()" in source):
            left_out["it has no trees or decisions"].append(notebook.stem)
        elif replays and not study.has_decisions:
            left_out["it records no decisions"].append(notebook.stem)
        elif _takes(notebook, "large") and not (large or study.stored):
            left_out["no LARGE was given"].append(notebook.stem)
        elif study.stored and not _can_be_drawn(notebook, study):
            left_out["it has no such results"].append(notebook.stem)
        else:
            planned.append(notebook)
    for cause, stems in left_out.items():
        print(f"Left out of {study.name}, since {cause}: {', '.join(stems)}", flush=True)
    return planned


def _takes(notebook: Path, parameter: str) -> bool:
    return parameter in papermill.inspect_notebook(_literal(notebook))


def _recalls(notebook: Path) -> bool:
    return "page.recall(" in notebook.read_text("utf-8")
