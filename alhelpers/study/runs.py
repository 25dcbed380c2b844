"""Units of work: keyed by their inputs, stored atomically, and spread over cores or a cluster."""

import importlib
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from alhelpers import cache, parts
from alhelpers.errors import AlhelpersError
from alhelpers.study.dataset import Dataset

_ENGINE = (
    "alhelpers.features.chains",
    "alhelpers.features.encoded",
    "alhelpers.features.hypergraph",
    "alhelpers.features.local",
    "alhelpers.features.packing",
    "alhelpers.models",
    "alhelpers.selection",
    "alhelpers.study.accuracy",
    "alhelpers.study.annotators",
    "alhelpers.study.backtest",
    "alhelpers.study.dataset",
    "alhelpers.study.forecast",
    "alhelpers.study.reuse",
    "alhelpers.study.simulation",
)


def run_all(
    work: Callable[..., Any],
    data: Dataset,
    tasks: Sequence[tuple],
    jobs: int = -1,
    scheduler: str = "",
    prepare: Callable[[Dataset], Dataset] | None = None,
) -> list[Any]:
    """`work(data, *task)` for each task, unless it is stored. `prepare` is skipped if all are.

    Workers are sent their inputs and send back their result, so they need no shared folder.
    """
    content = data.key
    entries = [_entry(content, work, prepare, *task) for task in tasks]
    results = [cache.load(entry) for entry in entries]
    if todo := [k for k, result in enumerate(results) if result is None]:
        data = prepare(data) if prepare else data
        calls = [partial(_call, k, work, tasks[k]) for k in todo]
        finished = _on_cluster(calls, data, scheduler) if scheduler else _here(calls, data, jobs)
        for k, result in tqdm(finished, "runs", len(todo), unit="run", smoothing=0, delay=1):
            cache.save(entries[k], result)
            results[k] = result
    return results


def _key_of(value: Any) -> str | None:
    return parts.identify(value) if callable(value) else joblib.hash(value)


def _entry(content: str | None, *inputs: Any) -> Path | None:
    keys = [_key_of(value) for value in inputs]
    if content is None or not all(keys):
        return None
    return cache.entry("runs", _engine(), content, keys)


def _engine() -> tuple[str, ...]:
    """What a result depends on, but for its inputs."""
    return cache.code_version(*_ENGINE), np.__version__, pd.__version__


def _call(k: int, work: Callable[..., Any], task: tuple, data: Dataset) -> tuple[int, Any]:
    # A user's model may call BLAS, whose sums depend on its threads, and so on `jobs`.
    with threadpool_limits(1):
        return k, work(data, *task)


def _here(calls: Sequence[Callable], data: Dataset, jobs: int) -> Iterator[Any]:
    parallel = joblib.Parallel(jobs, "loky", return_as="generator_unordered", batch_size=1)
    try:
        yield from parallel(joblib.delayed(call)(data) for call in calls)
    except pickle.PicklingError as error:
        # joblib reports a full temporary folder, where it puts the matrices, as this error.
        cause = str(error.__cause__).strip('"\n').splitlines()[-1]
        raise AlhelpersError(
            f"The work could not be sent to other processes ({cause}). One job sends nothing: "
            "give JOBS=1."
        ) from None


def _on_cluster(calls: Sequence[Callable], data: Dataset, scheduler: str) -> Iterator[Any]:
    """Not through joblib, which would keep all the work at home if it found just one worker."""
    try:
        from distributed import Client, as_completed

        client = Client(scheduler)
    except (ImportError, OSError, ValueError) as error:
        raise AlhelpersError(
            f"{scheduler}: cannot use this Dask scheduler ({error}). Install the `cluster` "
            "extra, and check the address."
        ) from None
    ours = _engine()
    differs = AlhelpersError(
        f"{scheduler}: a worker has another version of alhelpers, NumPy or pandas, so its results "
        "may differ. Install the same on each, and restart them."
    )

    def agrees() -> bool:
        """A closure is sent whole, so it runs even where the package is older, or absent."""
        try:
            return importlib.import_module("alhelpers.study.runs")._engine() == ours
        except (ImportError, AttributeError):
            return False

    def checked(call: Callable, data: Dataset) -> Any:
        if not agrees():  # a worker may join at any time
            raise differs
        return call(data)

    with client:
        if not client.nthreads():
            print(f"Waiting for the first worker of {scheduler}", file=sys.stderr, flush=True)
            client.wait_for_workers(1)
        if not all(client.run(agrees).values()):
            raise differs
        shared = client.scatter(data, broadcast=True, hash=False)
        futures = [client.submit(checked, call, shared, pure=False) for call in calls]
        yield from (future.result() for future in as_completed(futures))
