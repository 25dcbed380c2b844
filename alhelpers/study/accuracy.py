"""Table 1: each model trained on all nine training folds."""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from alhelpers.features import chains
from alhelpers.models.belief import Belief, path_of
from alhelpers.models.gold import count_right
from alhelpers.models.loglinear import VARIANCE, LogLinear
from alhelpers.selection.benefit import believe
from alhelpers.study import statistics
from alhelpers.study.dataset import FOLDS, MONOLITHIC, Dataset
from alhelpers.study.runs import run_all


def score_fold(
    data: Dataset, fold: int, seed: int, variance: float = VARIANCE
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The models' accuracies on one fold, and how often two of them choose the same parse."""
    train, test = data.split(fold, seed)
    everything, held_out = np.arange(len(train)), np.arange(len(test))
    ensemble = train.ensemble(variance).learn(everything, train.gold)
    guesses = ensemble.predict_all(held_out, test.matrices)
    if MONOLITHIC in train.matrices:
        model = LogLinear(train.matrices[MONOLITHIC], variance).learn(everything, train.gold)
        guesses[MONOLITHIC] = model.predict(held_out, test.matrices[MONOLITHIC])
    parses = test.sentences["parses"].to_numpy()
    credits = {"chance": count_right(test.gold, parses) / parses}
    credits |= {name: guess.credit(test.gold) for name, guess in guesses.items()}
    accuracy = [{"model": name, "fold": fold} | test.score(c) for name, c in credits.items()]
    agreement = [
        (one, other, fold, 100 * np.mean(guesses[one].best() == guesses[other].best()))
        for one, other in combinations(ensemble.matrices, 2)
    ]
    columns = ["model", "other", "fold", "agreement"]
    return pd.DataFrame(accuracy), pd.DataFrame(agreement, columns=columns)


def cross_validate(data: Dataset, jobs: int) -> statistics.Estimate | None:
    """The product's accuracy, if each fold has a sentence."""
    if len(data) < FOLDS:
        return None
    folds = run_all(score_fold, data, [(fold, 0) for fold in range(FOLDS)], jobs)
    scores = pd.concat(table for table, _ in folds).query("model == 'product'")
    value, low, high = statistics.mean(scores["accuracy"])
    return statistics.Estimate(value, max(low, 0.0), min(high, 100.0))


def held_out(data: Dataset, fold: int) -> dict[int, Any]:
    """By row of one fold, the calibrated probabilities of its parses, learnt from the others.

    A large forest has those of its preferred and its best tree, by tree.
    """
    held = data.folds(0) == fold
    rows, others = np.flatnonzero(held), np.flatnonzero(~held)
    belief = believe(data.ensemble().learn(others, data.gold[others]), rows)
    return dict(zip(rows.tolist(), map(_judged, belief.each(), data.gold[rows]), strict=True))


def _judged(belief: Any, gold: Any) -> Any:
    if not isinstance(belief, Belief):
        return belief.p
    (forest,) = belief.forests
    if forest.listed:
        return np.exp(belief.log_p)
    paths = path_of(forest, gold).tolist(), next(belief.best_first())[1]
    return dict(zip(map(forest.tree, paths), np.exp(belief.log_p_of(paths)), strict=True))


def with_monolithic(data: Dataset) -> Dataset:
    """The dataset with one more matrix, the union of its feature sets."""
    union = chains.union([data.matrices[name] for name in data.views])
    return replace(data, matrices=data.matrices | {MONOLITHIC: union})
