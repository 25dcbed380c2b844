"""Training models afresh on sentences that another model chose."""

import numpy as np

from alhelpers.models.loglinear import Ensemble, predict
from alhelpers.models.perceptron import fit_perceptron
from alhelpers.study.dataset import Dataset


def successors(
    data: Dataset, fold: int, seed: int, order: np.ndarray, budget: float
) -> dict[str, float]:
    """Each model's test accuracy, trained on as much of `order` as `budget` discriminants buy."""
    train, test = data.split(fold, seed)
    spent = train.sentences["cost"].to_numpy()[order].cumsum()
    bought, held_out = order[: max(1, np.sum(spent <= budget))], np.arange(len(test))
    singles = {name: m for name, m in train.matrices.items() if name != "monolithic"}
    guesses = (
        Ensemble(singles).learn(bought, train.gold[bought]).predict_all(held_out, test.matrices)
    )
    weights = fit_perceptron(train.matrices["monolithic"], bought, train.gold[bought])
    guesses["perceptron"] = predict(test.matrices["monolithic"], held_out, weights)
    return {name: 100 * guess.credit(test.gold).mean() for name, guess in guesses.items()}
