"""ACE's `.mem` format for a log-linear model."""

from collections.abc import Mapping
from pathlib import Path

from alhelpers.cache import replacing


def spelt(feature: str, spelling: Mapping[str, str]) -> str:
    """The feature with its names in the grammar's own case. Its words were never folded."""
    names, quote, words = feature.partition(' "')
    return " ".join(spelling.get(name, name) for name in names.split(" ")) + quote + words


def write_mem(weights: Mapping[str, float], file: Path, comment: str) -> None:
    with replacing(file) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        stream.write(f";; {' '.join(comment.split())}\n")
        for number, (feature, weight) in enumerate(sorted(weights.items())):
            stream.write(f"({number}) [1 {feature}] {weight:.8g} {{0 0 0 0}} [0 1]\n")
