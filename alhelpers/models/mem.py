"""ACE's `.mem` format for a log-linear model: writing one, and scoring with one as ACE does."""

import re
from collections.abc import Mapping
from pathlib import Path

from alhelpers.cache import replacing
from alhelpers.corpus.names import read_names
from alhelpers.corpus.trees import read_derivation
from alhelpers.features.ace import local_trees

# ACE files template 2 as template 1, and drops a line that lacks the last pair of brackets.
_LINE = re.compile(
    r"^\(\d+\) \[[12] (\(\d\) .*)\] +([-+]?[\d.]+(?:[eE][-+]?\d+)?)[^\]\n]*\][^\]\n]*$", re.M
)


def spelt(feature: str, spelling: Mapping[str, str]) -> str:
    """The feature with its names in the grammar's own case. Its words were never folded."""
    names, quote, words = feature.partition(' "')
    return " ".join(spelling.get(name, name) for name in names.split(" ")) + quote + words


def write_mem(weights: Mapping[str, float], file: Path, comment: str) -> None:
    with replacing(file) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        stream.write(f";; {' '.join(comment.split())}\n")
        for number, (feature, weight) in enumerate(sorted(weights.items())):
            stream.write(f"({number}) [1 {feature}] {weight:.8g} {{0 0 0 0}} [0 1]\n")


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
