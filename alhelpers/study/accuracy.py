"""Table 1: each model trained on all nine training folds."""

from itertools import combinations

import numpy as np
import pandas as pd

from alhelpers.corpus.treebank import Treebank
from alhelpers.features import Packed, packing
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
    credits = {"chance": 1 / test.sentences["parses"].to_numpy()}
    credits |= {name: guess.credit(test.gold) for name, guess in guesses.items()}
    accuracy = [{"model": name, "fold": fold} | test.score(c) for name, c in credits.items()]
    agreement = [
        (one, other, fold, 100 * np.mean(guesses[one].best() == guesses[other].best()))
        for one, other in combinations(ensemble.matrices, 2)
    ]
    columns = ["model", "other", "fold", "agreement"]
    return pd.DataFrame(accuracy), pd.DataFrame(agreement, columns=columns)


def cross_validate(
    treebank: Treebank, matrices: dict[str, Packed], jobs: int
) -> statistics.Estimate | None:
    """The accuracy of the product of these matrices' models, if each fold has a sentence."""
    data = Dataset.of(treebank, matrices)
    if len(data) < FOLDS:
        return None
    folds = run_all(score_fold, data, [(fold, 0) for fold in range(FOLDS)], jobs)
    scores = pd.concat(table for table, _ in folds).query("model == 'product'")
    return statistics.mean(scores["accuracy"])


def held_out(data: Dataset, fold: int) -> dict[int, np.ndarray]:
    """By row of one fold, the calibrated probabilities of its parses, learnt from the others."""
    held = data.folds(0) == fold
    rows, others = np.flatnonzero(held), np.flatnonzero(~held)
    belief = believe(data.ensemble().learn(others, data.gold[others]), rows)
    return dict(zip(rows.tolist(), np.split(belief.p, belief.starts[1:]), strict=True))


def with_monolithic(data: Dataset) -> Dataset:
    """The dataset with one more matrix, the union of its feature sets."""
    union = packing.union([data.matrices[name] for name in data.views])
    matrices = data.matrices | {MONOLITHIC: union}
    return Dataset(data.sentences, matrices, "", data.models, data.views)
