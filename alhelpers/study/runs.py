"""Units of work on a dataset: keyed by their inputs, stored whole, and run in parallel."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from tqdm import tqdm

from alhelpers.beyond.annotators import Annotator, Replay, recorded
from alhelpers.beyond.stopping import Watched
from alhelpers.selection import Method
from alhelpers.simulation import Dataset, Protocol, Run, simulate
from alhelpers.study.recipe import OwnModel
from alhelpers.support import cache, parallel, parts
from alhelpers.support.arithmetic import one_thread
from alhelpers.support.cache import cached_all
from alhelpers.support.parallel import parallel_map


class Outcome(NamedTuple):
    """What is kept of a run."""

    curve: pd.DataFrame
    order: np.ndarray  # the rows of the training folds, as they were annotated
    answers: np.ndarray  # the parse that the annotator ended at, for each of those


def priced(run: Outcome, prices: pd.DataFrame) -> pd.DataFrame:
    """A run's curve with what it has spent in each of these units: `prices` are by pool row."""
    so_far = run.curve["sentences"].to_numpy() - 1
    spent = {unit: prices[unit].to_numpy()[run.order].cumsum()[so_far] for unit in prices}
    curve = run.curve.assign(**spent)
    first = ["model", "sentences", "discriminants", *curve.filter(like="accuracy")]
    return curve[first + [column for column in curve if column not in first]]


def start(
    data: Dataset,
    fold: int,
    protocol: Protocol,
    annotator: Annotator = recorded,
    watch: bool = False,
) -> Run:
    """`watch` adds the stopping signal to the curve of a run with the recorded annotator."""
    if annotator is not recorded:
        return Replay(data, fold, protocol, annotator)
    return (Watched if watch else Run)(data, fold, protocol)


def run_once(data: Dataset, method: Method, *how: Any) -> Outcome:
    """`how` is as `start` takes it."""
    run = simulate(start(data, *how), method)
    return Outcome(run.curve, run.ensemble.sentences, run.ensemble.gold)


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

    code = parallel.versions(), cache.code_version("study/runs", "study/recipe", "study/accuracy")
    common = [_digest(data), _identify(work), _identify(prepare)]
    inputs = [[*common, *map(_identify, task)] for task in tasks]
    return cached_all([("runs", code, known) if all(known) else None for known in inputs], run)


def _call(data: Dataset, work: Callable[..., Any], *task: Any) -> Any:
    with one_thread():  # a user's model may call BLAS, whose sums would then depend on `jobs`
        return work(data, *task)


def _identify(value: Any) -> str | None:
    return parts.identify(value) if callable(value) else joblib.hash(value)


def _digest(data: Dataset) -> str | None:
    """None if a user's model has no version. A subclass of `Dataset` may have a `version` too."""
    models = {
        name: parts.identify(model.model if isinstance(model, OwnModel) else model)
        for name, model in data.models.items()
    }
    if not all(models.values()):
        return None
    kind = type(data).__name__, getattr(data, "version", ""), data.kind.__name__, data.unit
    matrices = {name: type(matrix).__name__ for name, matrix in data.matrices.items()}
    digest = hashlib.sha256(f"{kind} {matrices} {models} {data.sentences.to_csv()}".encode())
    for matrix in data.matrices.values():
        for array in matrix:
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
