"""From one sentence's results to its feature counts, with all redundancy taken out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from alhelpers.errors import AlhelpersError
from alhelpers.features import FeatureSet
from alhelpers.parses.parse import Parse, Result


class Patterns(NamedTuple):
    """Feature `names[j]` has the counts `patterns[:, pattern[j]]`, less their minimum.

    What all parses share cancels in the model, so a constant feature is left out.
    """

    names: list[str]
    pattern: np.ndarray
    patterns: np.ndarray  # (parses, distinct patterns)


def count_features(
    results: Sequence[Result], feature_sets: Mapping[str, FeatureSet]
) -> tuple[dict[str, Patterns], Counter[str]]:
    """One sentence's counts by feature set, and how many trees and MRSs were unreadable."""
    parses, counts = [Parse(result) for result in results], {}
    for name, feature_set in feature_sets.items():
        features = [feature_set(parse) for parse in parses]
        if any(isinstance(f, str) or not isinstance(f, Iterable) for f in features):
            raise AlhelpersError(
                f"the feature set {name!r} must give a list of names, or a dict from names to "
                "numbers."
            )
        counts[name] = tabulate(features)
        if not np.isfinite(counts[name].patterns).all():
            raise AlhelpersError(f"the feature set {name!r} gave a value that is not finite.")
    return counts, Counter(chain.from_iterable(parse.unreadable for parse in parses))


def tabulate(parses: Iterable[Iterable[str] | Mapping[str, float]]) -> Patterns:
    """Count each parse's feature names, or take the values that it maps them to."""
    rows = [parse if isinstance(parse, list | Mapping) else list(parse) for parse in parses]
    index: dict[str, int] = numbering()
    features = np.fromiter(map(index.__getitem__, chain.from_iterable(rows)), np.int64)
    cells = features * len(rows) + np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    values = None
    if any(isinstance(row, Mapping) for row in rows):
        given = (row.values() if isinstance(row, Mapping) else [1] * len(row) for row in rows)
        values = np.fromiter(chain.from_iterable(given), float)
    table = np.bincount(cells, values, len(index) * len(rows)).reshape(len(index), len(rows))
    table -= table.min(axis=1, keepdims=True)
    varying = np.flatnonzero(table.any(axis=1))
    short = values is None and table.max(initial=0) < 2**15
    table = table[varying].astype(np.int16 if short else float)
    # Sorted, so that the order of sums does not depend on the order in which names were met.
    keys = [row.tobytes() for row in table]
    seen = {key: number for number, key in enumerate(sorted(set(keys)))}
    pattern = np.array([seen[key] for key in keys], np.int32)
    patterns = np.frombuffer(b"".join(seen), table.dtype).reshape(len(seen), len(rows)).T
    names = list(index)
    return Patterns([names[j] for j in varying.tolist()], pattern, patterns)


def numbering() -> dict:
    """Gives each new key the next number."""
    return defaultdict(count().__next__)
