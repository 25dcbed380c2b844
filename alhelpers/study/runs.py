"""Units of work: keyed by their inputs, stored atomically, and spread over cores or a cluster."""

import functools
import importlib
import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import CodeType, ModuleType
from typing import Any

import joblib
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from alhelpers import cache
from alhelpers.errors import AlhelpersError
from alhelpers.study.dataset import Dataset

_ENGINE = [
    f"alhelpers.{name}"
    for name in (
        "study.dataset",
        "models.distribution",
        "models.kernels",
        "models.loglinear",
        "features.packing",
        "selection.pool",
        "study.simulation",
    )
]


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
    engine = map(importlib.import_module, _ENGINE)
    shared = (cache.code_version(*engine), np.__version__, pd.__version__, data.key)
    entries = [cache.entry("runs", shared, describe((work, prepare, task))) for task in tasks]
    results = {entry: cache.load(entry) for entry in entries}
    todo = {e: task for e, task in zip(entries, tasks, strict=True) if results[e] is None}
    if todo:
        data = prepare(data) if prepare else data
        calls = (joblib.delayed(_call)(entry, work, data, task) for entry, task in todo.items())
        with _backend(data, jobs, scheduler):
            finished = joblib.Parallel(return_as="generator_unordered", batch_size=1)(calls)
            for entry, result in tqdm(finished, "runs", len(todo), unit="run", smoothing=0):
                cache.save(entry, result)
                results[entry] = result
    return [results[entry] for entry in entries]


def _call(entry: Any, work: Callable[..., Any], data: Dataset, task: tuple) -> tuple[Any, Any]:
    # A threaded BLAS sums in another order, which would make results depend on `jobs`.
    with threadpool_limits(1):
        return entry, work(data, *task)


@contextmanager
def _backend(data: Dataset, jobs: int, scheduler: str) -> Iterator[None]:
    if not scheduler:
        with joblib.parallel_config("loky", n_jobs=jobs):
            yield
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


def describe(value: Any, seen: frozenset[int] = frozenset()) -> Any:
    """What a task's result depends on, in a form that is the same in every process.

    A pickle will not do for a notebook's function: it names the kernel's temporary file.
    """
    if id(value) in seen:
        return "recursion"
    inner = functools.partial(describe, seen=seen | {id(value)})
    if isinstance(value, tuple | list):
        return [inner(part) for part in value]
    if isinstance(value, set | frozenset):
        return sorted(repr(inner(part)) for part in value)
    if isinstance(value, dict):
        return [(inner(key), inner(part)) for key, part in value.items()]
    if isinstance(value, ModuleType):
        return value.__name__, getattr(value, "__version__", None) or _source(value.__name__)
    if isinstance(value, functools.partial):
        return inner((value.func, value.args, value.keywords))
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, inner(value.co_consts)
    if inspect.ismethod(value):
        return inner((value.__func__, value.__self__))
    if hasattr(value, "__wrapped__") and not inspect.isfunction(value):  # Numba, functools.cache
        return inner(value.__wrapped__)
    if inspect.isfunction(value):
        own: list[Any] = [[cell.cell_contents for cell in value.__closure__ or ()], vars(value)]
        own += [value.__defaults__, value.__kwdefaults__]
        if value.__module__.startswith("alhelpers."):
            return _with_imports(value.__module__), value.__qualname__, inner([value.__code__, own])
        used = {n: value.__globals__[n] for n in _names(value.__code__) if n in value.__globals__}
        return inner([value.__code__, own, used])
    if inspect.isclass(value):
        members = {k: v for k, v in vars(value).items() if inspect.isfunction(v) or k[0] != "_"}
        return inner(members) if value.__module__ == "__main__" else repr(value)
    if isinstance(value, property):
        return inner(value.fget)
    if hasattr(value, "__dict__") and (callable(value) or type(value).__module__ == "__main__"):
        return inner([type(value), vars(value)])
    return joblib.hash(value)


def _names(code: CodeType) -> list[str]:
    nested = (name for c in code.co_consts if isinstance(c, CodeType) for name in _names(c))
    return [*code.co_names, *nested]


def _with_imports(module: str) -> str:
    """The version of our module, and of those outside the engine whose functions it uses."""
    members = vars(sys.modules[module]).values()
    homes = {
        getattr(m, "__module__", "") for m in members if callable(m) and not inspect.isclass(m)
    }
    ours = sorted(home for home in homes - {module, *_ENGINE} if str(home).startswith("alhelpers."))
    return _source(module) + "".join(map(_with_imports, ours))


def _source(module: str) -> str:
    try:
        return cache.code_version(sys.modules[module])
    except (OSError, TypeError):  # a built-in module
        return ""
