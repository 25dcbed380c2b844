"""One run of active learning on one fold."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from alhelpers import parts
from alhelpers.errors import AlhelpersError
from alhelpers.models import Ensemble
from alhelpers.models.loglinear import VARIANCE
from alhelpers.selection.pool import VISIBLE, Method, Pool, choose
from alhelpers.study.annotators import Annotator, recorded, task_of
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
    seed: int = 0  # deals the folds
    repeat: int = 0  # another gives other draws on the same folds

    def __post_init__(self) -> None:
        if not (1 <= self.batch <= self.subset and 0 < self.variance < math.inf):
            raise AlhelpersError(
                f"The batch is {self.batch}, the subset {self.subset} and the variance "
                f"{self.variance:g}. Give 1 <= batch <= subset, and a positive variance."
            )


class Run(NamedTuple):
    curve: pd.DataFrame  # model, sentences, discriminants, accuracy, accuracy_unseen, changed
    order: np.ndarray  # the rows of the training folds, as they were annotated


def simulate(
    data: Dataset, method: Method, fold: int, protocol: Protocol, annotator: Annotator = recorded
) -> Run:
    """Annotate, refit and score in rounds. The seed sentence is the same for every method."""
    train, test = data.split(fold, protocol.seed)
    visible = train.sentences[VISIBLE].copy()
    ensemble = train.ensemble(protocol.variance)
    draws, ties, whims = np.random.default_rng([protocol.seed, fold, protocol.repeat]).spawn(3)
    left, efforts = np.ones(len(train), dtype=bool), np.zeros((0, 2), int)
    batch = draws.integers(len(train), size=1)
    memo: dict[str, Any] = {}
    points, scored, looked, top = [], -math.inf, -math.inf, np.full(len(train), -1)
    while True:
        left[batch] = False
        effort, answers = _annotate(annotator, train, batch, ensemble, whims)
        efforts = np.vstack([efforts, effort])
        ensemble.learn(batch, answers)
        count, (spent, rejected), unannotated = len(efforts), efforts.sum(0), np.flatnonzero(left)
        done = not left.any() or (count >= protocol.sentences and spent >= protocol.discriminants)
        if done or count <= _DENSE or count - scored >= WINDOW:
            scored, signal = count, np.nan
            if count - looked >= WINDOW and left.any():
                looked, before = count, top[unannotated]
                top[unannotated] = ensemble.predict("product", unannotated).best()
                signal = 100 * np.mean(before != top[unannotated]) if count > 1 else np.nan
            for model, guess in ensemble.predict_all(np.arange(len(test)), test.matrices).items():
                point = {"model": model, "sentences": count, "discriminants": spent}
                point |= test.score(guess.credit(test.gold))
                if annotator is not recorded:
                    point["rejected"] = rejected
                points.append(point | {"changed": signal if model == "product" else np.nan})
        if done:
            return Run(pd.DataFrame(points), ensemble.sentences)
        candidates = unannotated
        if not getattr(method, "whole_pool", False):
            candidates = draws.permutation(unannotated)[: protocol.subset].copy()
        paid = efforts[:, 0].copy()
        given = visible, candidates, unannotated, paid, ensemble, protocol.batch, ties, memo
        batch, _ = choose(method, Pool(*given, data.in_decisions))


def _annotate(
    annotator: Annotator,
    train: Dataset,
    batch: np.ndarray,
    ensemble: Ensemble,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Each sentence's decisions and rejected trees, and the parses that the annotator ends at.

    The ensemble has not learnt the batch yet.
    """
    cost, answers = train.sentences["cost"].to_numpy()[batch], train.gold[batch]
    if annotator is recorded:  # who needs no model, so none is fitted
        return np.column_stack([cost, np.zeros_like(cost)]), answers
    guess, efforts = ensemble.predict("product", batch), []
    for k, own in enumerate(guess.each()):
        done = annotator(task_of(answers[k], cost[k], own, rng, train.records[batch[k]]))
        if np.shape(done) == (3,) and done[-1] in range(train.sentences["parses"][batch[k]]):
            answers[k], done = done[-1], done[:2]
        if np.shape(done) != (2,) or not done[0] > 0 <= done[1]:
            raise AlhelpersError(
                f"The annotator {parts.name_of(annotator)} must return two numbers: its decisions, "
                "which are more than 0, and the trees that it rejected. A third may give the place "
                "of the parse that it ends at."
            )
        efforts.append(done)
    return np.array(efforts), answers
