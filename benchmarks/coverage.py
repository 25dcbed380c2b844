"""How often the 95% intervals hold the truth, in seeded worlds like the committed results."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from alhelpers import Study
from alworkbench.report import corpora
from alworkbench.study import statistics
from alworkbench.study.savings import comparable_curves

ROOT = Path(__file__).parent.parent
POINTS = 60


def mean_coverage(accuracy: pd.DataFrame, size: int, folds: int, trials: int) -> float:
    """Of the product's gain over config, where each test sentence is won, lost or tied."""
    by_model = accuracy.groupby("model")["accuracy"].mean() / 100
    gain, either = by_model["product"] - by_model["config"], 0.12  # either won or lost
    chances = [(either + gain) / 2, (either - gain) / 2, 1 - either]
    counts = np.random.default_rng(0).multinomial(size, chances, (trials, folds))
    intervals = map(statistics.mean, (counts[..., 0] - counts[..., 1]) / size)
    return 100 * np.mean([low <= gain <= high for _, low, high in intervals])


def saving_coverage(
    curves: pd.DataFrame, full: pd.Series, pair: tuple[str, str], folds: int, trials: int
) -> float:
    """The truth is the smoothed mean curves. Folds depart from it as the real ones do."""
    named, axes, real = statistics.by_name(curves), [], []
    for name in pair:
        costs, accuracy = statistics.on_common_axis(named[name], "discriminants")
        axes.append(np.linspace(costs[0] ** 0.5, costs[-1] ** 0.5, POINTS) ** 2)
        real.append(np.array([np.interp(axes[-1], costs, fold) for fold in accuracy]))
    truth = np.hstack([*(isotonic_regression(own.mean(axis=0)).x for own in real), full.mean()])
    observed = np.column_stack([*real, full])
    departures = (observed - observed.mean(axis=0)) / (len(observed) - 1) ** 0.5

    def saving(world: np.ndarray) -> statistics.Estimate:
        rows = {
            "method": np.tile(np.repeat(["ours", "theirs"], POINTS), len(world)),
            "fold": np.repeat(range(len(world)), 2 * POINTS),
            "discriminants": np.tile(np.hstack(axes), len(world)),
            "accuracy": world[:, :-1].ravel(),
        }
        levels = statistics.levels(pd.Series(world[:, -1]))
        table = pd.DataFrame(rows).assign(model="product")
        return statistics.Costs(table, levels, "discriminants").reduction("ours", "theirs")

    if np.isnan(true := saving(truth[None]).value):
        return np.nan
    mixtures = np.random.default_rng(0).normal(size=(trials, folds, len(departures)))
    intervals = (saving(truth + mixture @ departures) for mixture in mixtures)
    return 100 * np.mean([low <= true <= high for _, low, high in intervals])


def rows(name: str, trials: int) -> Iterator[tuple]:
    statistics.SHARED_TRAINING = 1  # these worlds' folds share nothing
    study = Study(name, out=ROOT, stored=True)
    results = study.results
    size = int(results["corpus"].query("quantity == 'sentences'")["value"].iloc[0] / 10)
    yield name, "mean", 10, mean_coverage(results["accuracy"], size, 10, 20 * trials)
    for folds in (10, statistics.ENOUGH_FOLDS):
        pair = "us-product", "rand-product"
        covered = saving_coverage(results["curves"], study.full_accuracy, pair, folds, trials)
        yield name, "us-product's saving", folds, covered
    both = statistics.on_unseen(comparable_curves(results))
    full = results["accuracy"].query("model == 'product'")["accuracy_unseen"]
    pair = "thrift", "lbp-product"
    yield name, "thrift's saving", 10, saving_coverage(both, full, pair, 10, trials)


def table(name: str, trials: int) -> pd.DataFrame:
    return pd.DataFrame(rows(name, trials), columns=["corpus", "quantity", "folds", "coverage"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--csv", help="also write the table here")
    arguments = parser.parse_args()
    names = [name for name, results in corpora.committed().items() if "thrift_curves" in results]
    work = (joblib.delayed(table)(name, arguments.trials) for name in names)
    covered = pd.concat(joblib.Parallel(-1)(work)).round(1)
    print(covered.to_string(index=False))
    if arguments.csv:
        covered.to_csv(arguments.csv, index=False)


if __name__ == "__main__":
    main()
