"""Cross-validation: each model trained on all nine training folds, as for Table 1."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from alhelpers.beyond.benefit import believe
from alhelpers.simulation import FOLDS, Dataset, Protocol
from alhelpers.study import statistics
from alhelpers.study.recipe import all_features
from alhelpers.study.runs import run_all
from alhelpers.support.arithmetic import exps
from alhelpers.support.calibration import calibrated
from alhelpers.support.estimate import Estimate
from alhelpers.support.gold import count_right, places

MONOLITHIC = "monolithic"  # a matrix of all the features, which is no member of the ensemble


def with_monolithic(data: Dataset, feature_sets: Sequence[str]) -> Dataset:
    union = all_features({name: data.matrices[name] for name in feature_sets})
    return replace(data, matrices=data.matrices | {MONOLITHIC: union})


def score_fold(data: Dataset, fold: int, protocol: Protocol) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The models' accuracies on one fold, and how often two of them choose the same parse."""
    train, test = data.split(fold, protocol.seed)
    known, tested = np.arange(len(train)), np.arange(len(test))
    union = train.matrices.pop(MONOLITHIC, None)
    ensemble = train.ensemble(protocol).learn(known, train.gold)
    beliefs = ensemble.predict_all(tested, test.matrices)
    if union:
        model = union.log_linear(protocol.variance).learn(known, train.gold)
        beliefs[MONOLITHIC] = model.predict(tested, test.matrices[MONOLITHIC])
    credits = {"chance": count_right(test.gold) / test.sentences["parses"].to_numpy()}
    credits |= {name: belief.credit(test.gold) for name, belief in beliefs.items()}
    accuracy = [{"model": name, "fold": fold} | test.accuracy(c) for name, c in credits.items()]
    agreement = [
        (one, other, fold, 100 * np.mean(beliefs[one].best() == beliefs[other].best()))
        for one, other in combinations(ensemble.matrices, 2)
    ]
    columns = ["model", "other", "fold", "agreement"]
    return pd.DataFrame(accuracy), pd.DataFrame(agreement, columns=columns)


def cross_validate(data: Dataset, protocol: Protocol, jobs: int) -> Estimate | None:
    """The product's accuracy, if each fold has a sentence."""
    if len(data) < FOLDS:
        return None
    folds = run_all(score_fold, data, [(fold, protocol) for fold in range(FOLDS)], jobs)
    scores = pd.concat(table for table, _ in folds).query("model == 'product'")
    value, low, high = statistics.mean(scores["accuracy"])
    return Estimate(value, max(low, 0.0), min(high, 100.0))


class Judged(NamedTuple):
    """Some of a sentence's parses, with their calibrated probabilities."""

    parses: list  # every place in a list. Of a large forest, the preferred tree and the best
    p: np.ndarray
    tempered: np.ndarray  # the same under half the power, which favours near misses


def held_out(data: Dataset, fold: int) -> dict[int, Judged]:
    """By row of one fold, what the other folds make of it."""
    held = data.folds(0) == fold
    rows, others = np.flatnonzero(held), np.flatnonzero(~held)
    ensemble, judged = data.ensemble(Protocol()).learn(others, data.gold[others]), {}
    power = calibrated(ensemble.weights.values())
    beliefs = (believe(ensemble, rows, each).each() for each in (power, power / 2))
    for row, belief, tempered in zip(rows.tolist(), *beliefs, strict=True):
        parses = belief.leading(1)
        parses = [*(gold for gold in places(data.gold[row]) if gold not in parses), *parses]
        judged[row] = Judged(parses, *(exps(b.log_p_of(parses)) for b in (belief, tempered)))
    return judged
