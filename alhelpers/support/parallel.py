"""The one parallel map: over this machine's cores, or over a Dask cluster."""

import importlib
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from joblib.parallel import LokyBackend

from alhelpers.support import cache
from alhelpers.support.errors import AlhelpersError

_RESUMES = "What was finished is kept, and the same command resumes."


class _Processes(LokyBackend):
    """What tasks share is sent anew with each batch, so short ones go together.

    Long ones go alone, since a batch is neither stored nor counted until all of it is done.
    """

    MIN_IDEAL_BATCH_DURATION, MAX_IDEAL_BATCH_DURATION = 2, 20  # seconds


def parallel_map(
    work: Callable, tasks: Iterable[tuple], jobs: int = -1, scheduler: str = "", shared: tuple = ()
) -> Iterator[Any]:
    """`work(*shared, *task)` for each task, in their order. Workers need no shared folder."""
    if scheduler:
        return _on_cluster(work, tasks, scheduler, shared)
    return _here(work, tasks, jobs, shared)


def _here(work: Callable, tasks: Iterable[tuple], jobs: int, shared: tuple) -> Iterator[Any]:
    together = "auto" if shared else 1
    processes = joblib.Parallel(jobs, _Processes(), return_as="generator", batch_size=together)
    try:
        call = joblib.delayed(_call)
        yield from processes(call(cache.folder(), work, *shared, *task) for task in tasks)
    except pickle.PicklingError as error:
        # joblib reports a full temporary folder, where it puts the matrices, as this error.
        cause = str(error.__cause__).strip('"\n').splitlines()[-1]
        raise AlhelpersError(
            f"The work could not be sent to other processes ({cause}). One job sends nothing: "
            "give JOBS=1."
        ) from None
    except BrokenExecutor:
        raise AlhelpersError(
            f"A process was killed, perhaps for want of memory: fewer JOBS need less. {_RESUMES}"
        ) from None


def _call(folder: Path, work: Callable, *arguments: Any) -> Any:
    with cache.kept_in(folder):  # a worker may be older than our choice of a folder
        return work(*arguments)


def versions() -> tuple[str, ...]:
    """What a worker must share with us, if it is to give our results."""
    return cache.code_version(*cache.ENGINE), np.__version__, pd.__version__


def _on_cluster(
    work: Callable, tasks: Iterable[tuple], scheduler: str, shared: tuple
) -> Iterator[Any]:
    """Not through joblib, which would keep all the work at home if it found just one worker."""
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError

        client = Client(scheduler)
    except (ImportError, OSError, ValueError) as error:
        raise AlhelpersError(
            f"{scheduler}: cannot use this Dask scheduler ({error}). Install the `cluster` "
            "extra, and check the address."
        ) from None
    ours = versions()
    differs = AlhelpersError(
        f"{scheduler}: a worker has another version of alhelpers, NumPy or pandas, so its results "
        "may differ. Install the same on each, and restart them."
    )

    def agrees() -> bool:
        """A closure is sent whole, so it runs even where the package is older, or absent."""
        try:
            return importlib.import_module("alhelpers.support.parallel").versions() == ours
        except (ImportError, AttributeError):
            return False

    def checked(task: Callable[[], tuple], *inputs: Any) -> Any:
        if not agrees():  # a worker may join at any time
            raise differs
        return work(*inputs, *task())

    with client:
        if not client.nthreads():
            print(f"Waiting for the first worker of {scheduler}", file=sys.stderr, flush=True)
            client.wait_for_workers(1)
        try:
            if not all(client.run(agrees).values()):
                raise differs
            inputs = [client.scatter(value, broadcast=True, hash=False) for value in shared]
            # Dask would take a tuple that starts with a function for a call of its own.
            futures = [client.submit(checked, lambda t=t: t, *inputs, pure=False) for t in tasks]
            yield from (future.result() for future in futures)
        except (KilledWorker, CancelledError, CommClosedError):
            raise AlhelpersError(f"{scheduler}: a worker was lost for good. {_RESUMES}") from None
