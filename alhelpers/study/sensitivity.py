"""How a result moves when a seed, a setting or a part of a method, is changed."""

from collections.abc import Mapping, Sequence

import pandas as pd

from alhelpers.study import statistics
from alhelpers.study.published import LEVELS
from alhelpers.study.statistics import Costs
from alhelpers.study.study import Study


def by_seed(study: Study, runs: pd.DataFrame, curve: str, baseline: str) -> pd.DataFrame:
    """The saving that each seed's runs give by themselves, on all text and on new text."""
    rows = []
    for seed, own in runs.groupby("seed") if "seed" in runs else [(0, runs)]:
        for text in ("all", "new"):
            saved = study.costs(own, new_text=text == "new").reduction(curve, baseline)
            rows.append((curve, baseline, text, seed, saved.value))
    return pd.DataFrame(rows, columns=["curve", "baseline", "text", "seed", "reduction"])


def robustness(runs: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """What us-product saves against rand-product, from their curves under each named setting."""
    rows = []
    for setting, curves in runs.items():
        curves = curves.query("model == 'product'")
        # The prior moves the ceiling, so the levels hang from where this baseline ends.
        last = curves.query("method == 'random'").groupby("fold")["accuracy"].last()
        saved = Costs(curves, statistics.levels(last)).reduction("us-product", "rand-product")
        rows.append((setting, len(last), last.mean(), *saved))
    columns = ["setting", "folds", "last_accuracy", "reduction", "low", "high"]
    return pd.DataFrame(rows, columns=columns)


def ablation(
    costs: Costs, whole: str, variants: Sequence[str], baseline: str, budget: float
) -> pd.DataFrame:
    """What each variant loses against the `whole` method: accuracy over a range of costs, paired.

    The runs are short, so the saving is that against `baseline` at the two lower levels.
    """
    budget = min(budget, *map(costs.end, costs.curves))
    rows = [
        (
            variant,
            *costs.gap(variant, whole, budget),
            *costs.reduction(variant, baseline, LEVELS[:2]),
            float(budget),
        )
        for variant in [whole, *variants, baseline]
    ]
    columns = ["variant", "points", "low", "high", "saving", "saving_low", "saving_high", "budget"]
    return pd.DataFrame(rows, columns=columns)
