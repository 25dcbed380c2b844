"""Our own experiments, which go beyond the paper. Each returns a table for `Study.table`."""

import numpy as np
import pandas as pd

from alhelpers.selection.benefit import ABLATIONS
from alhelpers.study import experiments, statistics
from alhelpers.study.accuracy import with_monolithic
from alhelpers.study.presets import PRESETS
from alhelpers.study.published import LEVELS
from alhelpers.study.reuse import successors
from alhelpers.study.runs import run_all
from alhelpers.study.stopping import first_signal
from alhelpers.study.study import Study

SELECTORS = ["random", "us-config", "us-ngram", "us-conglom", "us-product", "frugal"]
THRESHOLDS = (3.0, 2.0, 1.0, 0.5)
_COMPARED = ["random", "us-product", "frugal"]


def frugal_curves(study: Study) -> pd.DataFrame:
    """The product's curves under frugal and its two baselines, with the stopping signal."""
    return study.simulate(_COMPARED).query("model == 'product'")


def frugal_costs(study: Study) -> pd.DataFrame:
    costs = experiments.costs_of(study, study.table(frugal_curves))
    return costs.table(["rand-product", "us-product"])


def frugal_savings(study: Study) -> pd.DataFrame:
    """Frugal's saving at each level, and the mean of the three."""
    costs = experiments.costs_of(study, study.table(frugal_curves))
    groups = {level: [level] for level in LEVELS} | {"mean": list(LEVELS)}
    rows = [
        (baseline, name, *costs.reduction("frugal", baseline, levels))
        for baseline in ("us-product", "rand-product")
        for name, levels in groups.items()
    ]
    return pd.DataFrame(rows, columns=["baseline", "level", "reduction", "low", "high"])


def ablation(study: Study) -> pd.DataFrame:
    """What frugal loses without each part: accuracy averaged over a range of costs, paired.

    The runs are short, so the saving is that against us-product at the two lower levels.
    """
    budget = PRESETS[study.preset].ablation
    curves = pd.concat([study.table(frugal_curves), study.simulate(ABLATIONS, **budget)])  # type: ignore[arg-type]
    curves = curves.query("model == 'product'")
    costs = experiments.costs_of(study, curves)
    end = curves.groupby(["method", "fold"])["discriminants"].max().min()
    grid = np.linspace(0.1, 1, 91) * min(end, budget["discriminants"])

    def mean_accuracy(method: str) -> np.ndarray:
        spent, folds = statistics.on_common_axis(costs.curves[method], "discriminants")
        return np.array([np.interp(grid, spent, fold).mean() for fold in folds])

    rows = [
        (
            variant,
            *statistics.mean(mean_accuracy(variant) - mean_accuracy("frugal")),
            *costs.reduction(variant, "us-product", LEVELS[:2]),
            grid[-1],
        )
        for variant in ["frugal", *ABLATIONS, "us-product"]
    ]
    columns = ["variant", "points", "low", "high", "saving", "saving_low", "saving_high", "budget"]
    return pd.DataFrame(rows, columns=columns)


def reuse(study: Study) -> pd.DataFrame:
    """Each model's accuracy on each selector's sentences, at a quarter of the pool's whole cost."""
    runs = study.runs(SELECTORS)
    shortest = min(run.curve["discriminants"].max() for run in runs.values())
    budget = int(min(shortest, 0.9 * study.data.sentences["cost"].sum() / 4))
    tasks = [(fold, study.seed, run.order, budget) for (_, fold), run in runs.items()]
    scores = run_all(successors, study.data, tasks, study.jobs, study.scheduler, with_monolithic)
    rows = [
        (selector, model, fold, budget, accuracy)
        for (selector, fold), by_model in zip(runs, scores, strict=True)
        for model, accuracy in by_model.items()
    ]
    return pd.DataFrame(rows, columns=["method", "model", "fold", "discriminants", "accuracy"])


def stopping(study: Study) -> pd.DataFrame:
    """Where each run's signal first fell under each threshold, and the accuracy still to be had."""
    full = (
        study.table(experiments.accuracy).query("model == 'product'").set_index("fold")["accuracy"]
    )
    folds, cost, rows = study.data.folds(study.seed), study.data.sentences["cost"], []
    for (method, fold), curve in study.table(frugal_curves).groupby(["method", "fold"], sort=False):
        for threshold in THRESHOLDS:
            row = {"method": method, "fold": fold, "threshold": threshold, "fired": False}
            if (point := first_signal(curve, threshold)) is not None:
                row |= point[["sentences", "discriminants", "accuracy"]].to_dict()
                row["spent"] = 100 * point["discriminants"] / cost[folds != fold].sum()
                row |= {"fired": True, "remaining": full[fold] - point["accuracy"]}
            rows.append(row)
    measures = ["sentences", "discriminants", "accuracy", "spent", "remaining"]
    return pd.DataFrame(rows, columns=["method", "fold", "threshold", "fired", *measures])
