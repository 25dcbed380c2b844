"""Table 1: each model trained on all nine training folds."""

from itertools import combinations

import numpy as np
import pandas as pd

from alhelpers.features import packing
from alhelpers.models.loglinear import Ensemble, LogLinear
from alhelpers.study.dataset import Dataset


def score_fold(data: Dataset, fold: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The models' accuracies on one fold, and how often two of them choose the same parse."""
    train, test = data.split(fold, seed)
    everything, held_out = np.arange(len(train)), np.arange(len(test))
    singles = [name for name in train.matrices if name != "monolithic"]
    ensemble = Ensemble({name: train.matrices[name] for name in singles})
    guesses = ensemble.learn(everything, train.gold).predict_all(held_out, test.matrices)
    if "monolithic" in train.matrices:
        model = LogLinear(train.matrices["monolithic"]).learn(everything, train.gold)
        guesses["monolithic"] = model.predict(held_out, test.matrices["monolithic"])
    credits = {"chance": 1 / test.sentences["parses"].to_numpy()}
    credits |= {name: guess.credit(test.gold) for name, guess in guesses.items()}
    accuracy = [{"model": name, "fold": fold} | test.score(c) for name, c in credits.items()]
    agreement = [
        (one, other, fold, 100 * np.mean(guesses[one].best() == guesses[other].best()))
        for one, other in combinations(singles, 2)
    ]
    columns = ["model", "other", "fold", "agreement"]
    return pd.DataFrame(accuracy), pd.DataFrame(agreement, columns=columns)


def with_monolithic(data: Dataset) -> Dataset:
    """The dataset with one more matrix, the union of its feature sets."""
    union = packing.union(list(data.matrices.values()))
    return Dataset(data.sentences, data.matrices | {"monolithic": union}, data.key + "+monolithic")
