"""One run of active learning on one fold, with the recorded annotations as the annotator."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from alhelpers.errors import AlhelpersError
from alhelpers.models.loglinear import VARIANCE
from alhelpers.selection.pool import VISIBLE, Method, Pool, choose
from alhelpers.study.dataset import Dataset

WINDOW = 100  # sentences between two looks at the pool, for the signal in `stopping`
_DENSE = 2001  # up to the paper's stop every round is scored, and then one in each `WINDOW`


@dataclass(frozen=True)
class Protocol:
    """A run goes on until it has annotated both `sentences` and `discriminants`, or everything."""

    batch: int = 20
    subset: int = 500
    variance: float = VARIANCE
    sentences: float = 2000
    discriminants: float = 7000
    seed: int = 0

    def __post_init__(self) -> None:
        if not (1 <= self.batch <= self.subset and 0 < self.variance < math.inf):
            raise AlhelpersError(
                f"The batch is {self.batch}, the subset {self.subset} and the variance "
                f"{self.variance:g}. Give 1 <= batch <= subset, and a positive variance."
            )


class Run(NamedTuple):
    curve: pd.DataFrame  # model, sentences, discriminants, accuracy, accuracy_unseen, changed
    order: np.ndarray  # the rows of the training folds, as they were annotated


def simulate(data: Dataset, method: Method, fold: int, protocol: Protocol) -> Run:
    """Annotate, refit and score in rounds. The seed sentence depends on the fold alone."""
    train, test = data.split(fold, protocol.seed)
    gold, cost = train.gold, train.sentences["cost"].to_numpy()
    visible = train.sentences[VISIBLE].copy()
    ensemble = train.ensemble(protocol.variance)
    draws, ties = np.random.default_rng([protocol.seed, fold]).spawn(2)
    left = np.ones(len(train), dtype=bool)
    batch = draws.integers(len(train), size=1)
    memo: dict[str, Any] = {}
    points, scored, looked, top = [], -math.inf, -math.inf, np.full(len(train), -1)
    while True:
        left[batch] = False
        ensemble.learn(batch, gold[batch])
        paid, unannotated = cost[ensemble.sentences], np.flatnonzero(left)
        count = len(paid)
        done = not left.any() or (
            count >= protocol.sentences and paid.sum() >= protocol.discriminants
        )
        if done or count <= _DENSE or count - scored >= WINDOW:
            scored, signal = count, np.nan
            if count - looked >= WINDOW and left.any():
                looked, before = count, top[unannotated]
                top[unannotated] = ensemble.predict("product", unannotated).best()
                signal = 100 * np.mean(before != top[unannotated]) if count > 1 else np.nan
            for model, guess in ensemble.predict_all(np.arange(len(test)), test.matrices).items():
                point = {"model": model, "sentences": count, "discriminants": paid.sum()}
                point |= test.score(guess.credit(test.gold))
                points.append(point | {"changed": signal if model == "product" else np.nan})
        if done:
            return Run(pd.DataFrame(points), ensemble.sentences)
        candidates = unannotated
        if not getattr(method, "whole_pool", False):
            candidates = draws.permutation(unannotated)[: protocol.subset].copy()
        pool = Pool(visible, candidates, unannotated, paid, ensemble, protocol.batch, ties, memo)
        batch, _ = choose(method, pool)
