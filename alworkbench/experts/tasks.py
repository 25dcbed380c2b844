"""Units of work on a dataset: keyed by their inputs, stored whole, and run in parallel."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import joblib
import numpy as np
from tqdm import tqdm

from alhelpers.numerics.arithmetic import one_thread
from alhelpers.simulation import Dataset
from alworkbench import cache, parallel
from alworkbench.cache import cached_all
from alworkbench.experts.settings import OwnModel
from alworkbench.parallel import parallel_map
from alworkbench.versions import identify


def run_all(
    work: Callable[..., Any],
    data: Dataset,
    tasks: Sequence[tuple],
    jobs: int = -1,
    scheduler: str = "",
    prepare: Callable[[Dataset], Dataset] | None = None,
) -> list[Any]:
    """`work(data, *task)` for each task, unless it is stored. `prepare` is skipped if all are."""

    def run(missing: list[int]) -> Iterator[Any]:
        shared = (prepare(data) if prepare else data,)
        calls = [(work, *tasks[k]) for k in missing]
        finished = parallel_map(_call, calls, jobs, scheduler, shared)
        return iter(tqdm(finished, "runs", len(missing), unit="run", smoothing=0, delay=2))

    code = parallel.libraries(), _code_of(data)
    common = [_digest(data), _identify(work), _identify(prepare)]
    inputs = [[*common, *map(_identify, task)] for task in tasks]
    return cached_all([("runs", code, known) if all(known) else None for known in inputs], run)


def _call(data: Dataset, work: Callable[..., Any], *task: Any) -> Any:
    with one_thread():  # a user's model may call BLAS, whose sums would then depend on `jobs`
        return work(data, *task)


def _identify(value: Any) -> str | None:
    return identify(value) if callable(value) else joblib.hash(value)


def _code_of(data: Dataset) -> str:
    """The matrices bring their solvers, and a sentence's record its task."""
    cells = data.sentences[:1].astype(object).to_numpy().ravel()
    classes = type(data), data.kind, *map(type, data.matrices.values()), *map(type, cells)
    return cache.code_version(__name__, *sorted({each.__module__ for each in classes}))


def _digest(data: Dataset) -> str | None:
    """None if a user's model has no version."""
    models = {
        name: identify(model.model if isinstance(model, OwnModel) else model)
        for name, model in data.models.items()
    }
    if not all(models.values()):
        return None
    kind = type(data).__name__, data.kind.__name__, data.unit
    matrices = {name: type(matrix).__name__ for name, matrix in data.matrices.items()}
    digest = hashlib.sha256(f"{kind} {matrices} {models} {data.sentences.to_csv()}".encode())
    for matrix in data.matrices.values():
        for array in matrix.arrays:
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
