"""Units of work: keyed by their inputs, stored atomically, and spread over cores or a cluster."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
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
        calls = (joblib.delayed(_call)(k, work, data, tasks[k]) for k in todo)
        with _backend(data, jobs, scheduler):
            finished = joblib.Parallel(return_as="generator_unordered", batch_size=1)(calls)
            for k, result in tqdm(finished, "runs", len(todo), unit="run", smoothing=0, delay=1):
                cache.save(entries[k], result)
                results[k] = result
    return results


def key_of(value: Any) -> str | None:
    return parts.identify(value) if callable(value) else joblib.hash(value)


def _entry(content: str | None, *inputs: Any) -> Path | None:
    keys = [key_of(value) for value in inputs]
    if content is None or not all(keys):
        return None
    engine = cache.code_version(*_ENGINE), np.__version__, pd.__version__
    return cache.entry("runs", engine, content, keys)


def _call(k: int, work: Callable[..., Any], data: Dataset, task: tuple) -> tuple[int, Any]:
    # A user's model may call BLAS, whose sums depend on its threads, and so on `jobs`.
    with threadpool_limits(1):
        return k, work(data, *task)


@contextmanager
def _backend(data: Dataset, jobs: int, scheduler: str) -> Iterator[None]:
    if not scheduler:
        try:
            with joblib.parallel_config("loky", n_jobs=jobs):
                yield
        except pickle.PicklingError as error:
            # joblib reports a full temporary folder, where it puts the matrices, as this error.
            cause = str(error.__cause__).strip('"\n').splitlines()[-1]
            raise AlhelpersError(
                f"The work could not be sent to other processes ({cause}). One job sends nothing: "
                "give JOBS=1."
            ) from None
        return
    try:
        from distributed import Client

        client = Client(scheduler)
    except (ImportError, OSError, ValueError) as error:
        raise AlhelpersError(
            f"{scheduler}: cannot use this Dask scheduler ({error}). Install the `cluster` "
            "extra, and check the address."
        ) from None
    with client, joblib.parallel_config("dask", n_jobs=-1, scatter=[data]):
        yield
