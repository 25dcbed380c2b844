"""Training models afresh on sentences that another model chose."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from alhelpers.models import VARIANCE, Perceptron
from alhelpers.simulation import Dataset, Run
from alhelpers.study.accuracy import MONOLITHIC, with_monolithic
from alhelpers.study.study import Study


def retrain(study: Study, runs: Mapping[tuple[str, int], Run], share: float) -> pd.DataFrame:
    """Each model's accuracy on what each run bought with this share of the pool's whole cost."""
    shortest = min(run.curve["discriminants"].max() for run in runs.values())
    budget = min(shortest, 0.9 * study.data.sentences["cost"].sum() * share)
    budget = int(budget) or budget  # a user's unit of cost may be large
    tasks = [
        (fold, study.seed, run.order, budget, study.settings.variance)
        for (_, fold), run in runs.items()
    ]
    scores = study.run_all(successors, tasks, with_monolithic)
    rows = [
        (selector, model, fold, budget, accuracy)
        for (selector, fold), by_model in zip(runs, scores, strict=True)
        for model, accuracy in by_model.items()
    ]
    return pd.DataFrame(rows, columns=["method", "model", "fold", "discriminants", "accuracy"])


def successors(
    data: Dataset,
    fold: int,
    seed: int,
    order: np.ndarray,
    budget: float,
    variance: float = VARIANCE,
) -> dict[str, float]:
    """Each model's test accuracy, trained on as much of `order` as `budget` discriminants buy."""
    train, test = data.split(fold, seed)
    spent = train.sentences["cost"].to_numpy()[order].cumsum()
    bought, held_out = order[: max(1, np.sum(spent <= budget))], np.arange(len(test))
    ensemble = train.ensemble(variance).learn(bought, train.gold[bought])
    guesses = ensemble.predict_all(held_out, test.matrices)
    perceptron = Perceptron(train.matrices[MONOLITHIC]).learn(bought, train.gold[bought])
    guesses.setdefault("perceptron", perceptron.predict(held_out, test.matrices[MONOLITHIC]))
    return {name: 100 * guess.credit(test.gold).mean() for name, guess in guesses.items()}
