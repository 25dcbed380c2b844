"""Running the study's notebooks in turn, and rendering them."""

import os
import sys
from pathlib import Path

import papermill
from nbclient.exceptions import DeadKernelError

from alhelpers.errors import AlhelpersError
from alhelpers.report import pages
from alhelpers.study.study import Study, project_root


def notebooks() -> list[Path]:
    """The numbered notebooks. The others are tools, and no part of a report."""
    folder = project_root() / "notebooks"
    if not (found := sorted(folder.glob("[0-9][0-9]-*.ipynb"))):
        raise AlhelpersError(f"{folder}: no notebooks. Run this in a checkout of alhelpers.")
    return found


def execute(notebook: Path, output: Path, **parameters: object) -> None:
    # Someone's own `python3` kernel may belong to another environment.
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    try:
        papermill.execute_notebook(
            notebook,
            output,
            parameters,
            kernel_name="python3",
            cwd=notebook.parent,
            progress_bar=False,
            log_output=False,
            stderr_file=sys.stderr,
            request_save_on_cell_execute=False,
            extra_arguments=[
                "--IPKernelApp.log_level=ERROR",
                "--HistoryManager.hist_file=:memory:",
            ],
        )
    except papermill.PapermillExecutionError as error:
        detail = "" if error.ename == "AlhelpersError" else f" ({error.ename}; see {output})"
        raise AlhelpersError(f"{notebook.name}: {error.evalue}{detail}") from None
    except DeadKernelError:
        raise AlhelpersError(
            f"{notebook.name}: its kernel was interrupted, or ran out of memory. The same command "
            "resumes, and fewer JOBS need less memory."
        ) from None


def build(study: Study) -> Path:
    """Write the study's results, figures and report. Returns the report's index."""
    folder, titles = study.out / "reports" / study.name, {}
    if not study.stored:
        print(study.treebank, flush=True)
        study.features  # noqa: B018 (bad input should fail here, before anything is written)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "index.html").unlink(missing_ok=True)  # a failed run must not look finished
    options = {
        name: getattr(study, name) for name in ("preset", "jobs", "scheduler", "seed", "stored")
    }
    for notebook in notebooks():
        print(notebook.name, flush=True)
        output = folder / notebook.name
        execute(notebook, output, corpus=str(study.corpus), out=str(study.out), **options)
        titles[notebook.stem] = pages.write_page(output, study)
    pages.write_index(folder / "index.html", study, titles)
    return folder / "index.html"
