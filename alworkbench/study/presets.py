"""How much of the study a run does."""

from math import inf
from typing import NamedTuple

Budget = dict[str, float]  # the sentences and discriminants of a `Protocol`


class Preset(NamedTuple):
    folds: int  # of the ten, for the curves; Table 1 always has all
    few_folds: int  # for the experiments on the side
    seeds: int  # over which the methods behind a headline figure are averaged
    budget: Budget
    baseline: Budget  # that of random choice, which runs further
    assisted: Budget  # that of a method under pre-annotation
    ablation: float  # the most that a run of frugal without one of its parts spends
    note: str = ""


PRESETS = {
    "paper": Preset(
        folds=10,
        few_folds=5,
        seeds=3,
        # Well past the paper's 7,000, so that the slower methods reach the top level.
        budget={"sentences": 2000, "discriminants": 16_000},
        baseline={"sentences": inf, "discriminants": 7000},
        assisted={"sentences": 0, "discriminants": 5500},
        ablation=7000,
    ),
    "quick": Preset(
        folds=3,
        few_folds=2,
        seeds=1,
        budget={"sentences": 600, "discriminants": 0},
        baseline={"sentences": 1200, "discriminants": 0},
        assisted={"sentences": 0, "discriminants": 1500},
        ablation=1500,
        note="QUICK PRESET: curves on {folds} of 10 folds with a small budget, not the full study",
    ),
}
