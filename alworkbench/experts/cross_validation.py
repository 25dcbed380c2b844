"""Cross-validation: each model trained on all nine training folds, as for Table 1."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from alhelpers.methods.benefit import believe
from alhelpers.models import Distribution, Ensemble
from alhelpers.numerics.arithmetic import exps
from alhelpers.numerics.calibration import power_of
from alhelpers.numerics.estimate import Estimate, mean
from alhelpers.numerics.gold import count_right, grades_of, places
from alhelpers.simulation import FOLDS, Dataset, Protocol
from alworkbench.experts.encoder.matrices import EXPERT
from alworkbench.experts.settings import all_features
from alworkbench.experts.tasks import run_all
from alworkbench.parallel import jobs_for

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
    if (grades := grades_of(test.gold)) is not None:
        chance = {"chance": Distribution(np.zeros(len(grades)), beliefs["product"].parses)}
        for row, belief in zip(accuracy, (chance | beliefs).values(), strict=True):
            row |= qualities(belief, grades)
    agreement = [
        (one, other, fold, 100 * np.mean(beliefs[one].best() == beliefs[other].best()))
        for one, other in combinations(ensemble.matrices, 2)
    ]
    columns = ["model", "other", "fold", "agreement"]
    return pd.DataFrame(accuracy), pd.DataFrame(agreement, columns=columns)


def qualities(belief: Distribution, grades: np.ndarray) -> dict[str, float]:
    """The mean grade of the top candidate, beside that of the table's first and of the best."""
    top = belief.is_best().astype(float)
    return {
        "quality": np.mean(belief.sum(top * grades) / belief.sum(top)),
        "quality_first": grades[belief.starts].mean(),
        "quality_best": belief.max(grades).mean(),
    }


def product_by_fold(data: Dataset, protocol: Protocol, jobs: int) -> pd.DataFrame:
    """Its rows of `score_fold`. There are none unless each fold has a sentence."""
    if len(data) < FOLDS:
        return pd.DataFrame()
    tasks = [(fold, protocol) for fold in range(FOLDS)]
    folds = run_all(score_fold, data, tasks, jobs_for_folds(data, jobs))
    return pd.concat(table for table, _ in folds).query("model == 'product'")


def jobs_for_folds(data: Dataset, jobs: int) -> int:
    """Ten fits by the dual solver take a second or two on this many parses."""
    is_quick = data.kind is Ensemble and not data.models and EXPERT not in data.matrices
    return jobs_for(jobs, data.sentences["parses"].sum(), 50_000) if is_quick else jobs


def cross_validate(data: Dataset, protocol: Protocol, jobs: int) -> Estimate | None:
    return mean_accuracy(product_by_fold(data, protocol, jobs))


def mean_accuracy(by_fold: pd.DataFrame) -> Estimate | None:
    if by_fold.empty:
        return None
    value, low, high = mean(by_fold["accuracy"])
    return Estimate(value, max(low, 0.0), min(high, 100.0))


def quality_in_words(by_fold: pd.DataFrame) -> str:
    """Nothing, if the candidates have no grades."""
    if "quality" not in by_fold:
        return ""
    top, first, best = by_fold[["quality", "quality_first", "quality_best"]].mean()
    return (
        f"The top candidate has a quality of {top:.4g} on held-out items. The first candidate has "
        f"{first:.4g}, and the best possible is {best:.4g}."
    )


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
    power = power_of(ensemble)
    beliefs = (believe(ensemble, rows, each).each() for each in (power, power / 2))
    for row, belief, tempered in zip(rows.tolist(), *beliefs, strict=True):
        parses = belief.leading(1)
        parses = [*(gold for gold in places(data.gold[row]) if gold not in parses), *parses]
        judged[row] = Judged(parses, *(exps(b.log_p_of(parses)) for b in (belief, tempered)))
    return judged
