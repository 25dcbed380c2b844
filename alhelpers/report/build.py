"""Running the study's notebooks in turn, and rendering them."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client import KernelManager
from nbclient.exceptions import DeadKernelError

from alhelpers import paths
from alhelpers.errors import AlhelpersError
from alhelpers.report import pages
from alhelpers.study import Study


def notebooks() -> list[Path]:
    """The numbered notebooks. The others are tools, and no part of a report."""
    return sorted(paths.find("notebooks/01-corpus.ipynb").parent.glob("[0-9][0-9]-*.ipynb"))


@contextmanager
def kernel(folder: Path) -> Iterator[KernelManager]:
    """One kernel can serve many notebooks, which spares each its imports and its workers."""
    # Someone's own `python3` kernel may belong to another environment.
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    manager = KernelManager(kernel_name="python3")
    quiet = ["--IPKernelApp.log_level=CRITICAL", "--HistoryManager.hist_file=:memory:"]
    manager.start_kernel(cwd=str(folder), extra_arguments=quiet)
    try:
        yield manager
    finally:
        manager.shutdown_kernel()


def execute(
    notebook: Path, output: Path, manager: KernelManager | None = None, **parameters: object
) -> None:
    if manager is None:
        with kernel(notebook.parent) as own:
            return execute(notebook, output, own, **parameters)
    client = manager.blocking_client()
    client.start_channels()
    client.wait_for_ready()
    client.execute("%reset -f", reply=True, store_history=False)
    client.stop_channels()
    try:
        papermill.execute_notebook(
            _literal(notebook),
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
    """A notebook's metadata names the table that results of an earlier release may lack."""
    table = nbformat.read(notebook, 4).metadata.get("needs")
    return table is None or table in study.results


def build(study: Study) -> Path:
    """Write the study's results, figures and report. Returns the report's index."""
    folder, titles = study.out / "reports" / study.name, dict[str, str]()
    if not study.stored:
        print(study.treebank, flush=True)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "index.html").unlink(missing_ok=True)  # a failed run must not look finished
    with kernel(notebooks()[0].parent) as manager:
        for notebook in notebooks():
            if study.stored and not _can_be_drawn(notebook, study):
                print(f"{notebook.name}: left out, since these results are from before it")
                continue
            print(notebook.name, flush=True)
            execute(notebook, folder / notebook.name, manager, **parameters_of(study))
            titles[notebook.stem] = pages.write_page(folder / notebook.name, study)
        overview = paths.find("notebooks/overview.ipynb")
        execute(overview, folder / "index.ipynb", manager, **parameters_of(study))
    pages.write_index(folder / "index.html", study, titles)
    return folder / "index.html"
