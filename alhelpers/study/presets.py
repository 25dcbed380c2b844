"""How much of the study a run does."""

from math import inf
from typing import NamedTuple

from alhelpers.study.simulation import Protocol


class Preset(NamedTuple):
    folds: int  # of the ten, for the curves; Table 1 always has all
    protocol: Protocol
    baseline: Protocol  # random sampling's, which runs further
    robustness_folds: int
    ablation: dict[str, float]  # its budget
    note: str = ""
    seeds: int = 1  # over which the methods behind a headline figure are averaged
    assisted: float = 1500  # the decisions of an active method with the assisted annotator


PRESETS = {
    # Well past the paper's 7,000 discriminants, so that the slower methods reach the top level.
    "paper": Preset(
        10,
        Protocol(discriminants=16_000),
        Protocol(sentences=inf),
        5,
        {"sentences": 0, "discriminants": 7000},
        seeds=3,
        assisted=5500,
    ),
    "quick": Preset(
        3,
        Protocol(sentences=600, discriminants=0),
        Protocol(sentences=1200, discriminants=0),
        2,
        {"sentences": 0, "discriminants": 1500},
        "QUICK PRESET: curves on {folds} of 10 folds with a small budget, not the full study",
    ),
}
