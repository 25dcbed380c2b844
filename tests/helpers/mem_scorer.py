"""Scoring with a `.mem` file as ACE does, to check the files that we write."""

import re
from pathlib import Path

from alhelpers.parses.trees import read_derivation
from alworkbench.corpus.names import read_names
from alworkbench.treebanker.ace.model import local_trees, spelt

# ACE files template 2 as template 1, and drops a line that lacks the last pair of brackets.
_LINE = re.compile(
    r"^\(\d+\) \[[12] (\(\d\) .*)\] +([-+]?[\d.]+(?:[eE][-+]?\d+)?)[^\]\n]*\][^\]\n]*$", re.M
)


class MemScorer:
    """Scores derivations, which must name lexical types, with the model in a `.mem` file."""

    def __init__(self, file: str | Path):
        lines = _LINE.findall(Path(file).read_text("utf-8"))
        self._exact = {feature: float(weight) for feature, weight in lines}
        self._folded = {feature.lower(): float(weight) for feature, weight in lines}

    def score(self, derivation: str) -> float:
        spelling, total = read_names([derivation]).spelling, 0.0
        for features, rules_alone in local_trees(read_derivation(derivation), deep=True):
            for feature in features:
                if rules_alone:  # only then does ACE ignore case
                    total += self._folded.get(feature, 0.0)
                else:
                    total += self._exact.get(spelt(feature, spelling), 0.0)
        return total
