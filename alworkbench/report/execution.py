"""Running one notebook with papermill, in a kernel that can serve many."""

import logging
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any

import nbformat
import papermill
from ipykernel.kernelspec import get_kernel_dict
from jupyter_client import AsyncKernelClient, KernelManager
from jupyter_client.kernelspec import KernelSpec
from nbclient.exceptions import DeadKernelError

from alhelpers.errors import AlhelpersError
from alworkbench.corpus.tables.rows import Naming
from alworkbench.study.study import Study


class Kernel(KernelManager):
    """papermill never closes its client, whose sockets would use up the limit on open files."""

    _clients: tuple[Any, ...] = ()

    @property
    def kernel_spec(self) -> KernelSpec:
        """This very Python. Someone's own `python3` kernel may belong to another environment."""
        return KernelSpec(**get_kernel_dict())

    def client(self, **options: Any) -> Any:
        self._clients += (super().client(**options),)
        return self._clients[-1]

    def close_clients(self) -> None:
        for client in self._clients:
            client.stop_channels()
        self._clients = ()


@contextmanager
def kernel(folder: Path) -> Iterator[Kernel]:
    """One kernel can serve many notebooks, which spares each its imports and its workers."""
    # A blocking client would wait for ever on a kernel that has died.
    manager = Kernel(kernel_name="python3", client_factory=AsyncKernelClient)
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
    notebook: Path,
    output: Path,
    manager: Kernel | None = None,
    until: str = "",
    **parameters: object,
) -> None:
    """Run a notebook, or only its cells above the first that has the tag `until`."""
    if manager is None:
        with kernel(notebook.parent) as fresh:
            return execute(notebook, output, fresh, until, **parameters)
    content = nbformat.read(notebook, 4)
    content.cells = [*takewhile(lambda c: until not in c.metadata.get("tags", ()), content.cells)]
    client = manager.blocking_client()
    client.start_channels()
    client.wait_for_ready()
    # What outlives a reset is the libraries, which need not be searched for garbage again.
    client.execute("%reset -f\n__import__('gc').freeze()", reply=True, store_history=False)
    client.stop_channels()
    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # a dead kernel is reported below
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
        where = "" if error.ename == "AlhelpersError" else f" ({error.ename}, in this cell)"
        cell = f"\n{error.source}" if where else ""
        raise AlhelpersError(f"{notebook.name}: {error.evalue}{where}{cell}") from None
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


def parameters_of(study: Study, stored: bool = False) -> dict[str, Any]:
    """The notebook parameters that give this study, or its `stored` results."""
    stored = stored or study.stored
    given: dict[str, Any]
    given = {"corpus": study.name if stored else str(study.corpus), "out": str(study.out)}
    running = {"jobs": study.jobs, "scheduler": study.scheduler, "stored": stored}
    if stored:  # the name says it all
        return given | running
    if (naming := getattr(vars(study).get("treebank"), "naming", Naming())) != Naming():
        columns = {"features": list(naming.features), "ignore": list(naming.ignore)}
        given["table_columns"] = {**naming.fields, **columns}
    settings = {
        name: study.settings.tunable[name] for name in ("batch", "subset", "variance", "folds")
    }
    return (
        given
        | running
        | {"preset": study.preset, "seed": study.seed, "solver": study.settings.solver}
        | settings
    )
