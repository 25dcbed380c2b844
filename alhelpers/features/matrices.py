"""The feature matrices of a treebank's sentences. They hold no preference and no cost."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from alhelpers import cache
from alhelpers.corpus.items import USABLE
from alhelpers.corpus.treebank import Treebank
from alhelpers.features import extraction, packing
from alhelpers.features.packing import Packed
from alhelpers.features.views import VIEWS, FeatureSet


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The names of one set's features, and the column of each."""

    text: str  # one name to a line: a million short strings would be slow to load
    column: np.ndarray

    @property
    def names(self) -> list[str]:
        return self.text.split("\n") if self.text else []

    def by_name(self, weights: np.ndarray) -> dict[str, float]:
        """The weights that are not zero. Equal features have equal shares of their column's."""
        shares = (weights / np.bincount(self.column))[self.column].tolist()
        return {name: share for name, share in zip(self.names, shares, strict=True) if share}

    def by_column(self, weights: Mapping[str, float]) -> np.ndarray:
        return np.bincount(self.column, [weights.get(name, 0.0) for name in self.names])


@dataclass(frozen=True, eq=False, repr=False)
class Features:
    """Row k of each matrix is the k-th sentence asked for, with its parses in result-id order."""

    matrices: dict[str, Packed]
    vocabularies: dict[str, Vocabulary]
    unreadable: dict[str, int]  # parses that were kept, though this field could not be read

    def __or__(self, other: "Features") -> "Features":
        """With the feature sets of `other` added, or in place of those of the same name."""
        vocabularies = self.vocabularies | other.vocabularies
        return Features(self.matrices | other.matrices, vocabularies, self.unreadable)


def version() -> str:
    return extraction.version()


def extract_features(
    treebank: Treebank,
    items: pd.DataFrame | None = None,
    jobs: int = -1,
    feature_sets: Mapping[str, FeatureSet] = VIEWS,
) -> Features:
    """The features of `treebank.sentences`, or of some rows of `treebank.items`."""
    items = treebank.having(USABLE) if items is None else items
    ambiguous = treebank.ambiguous  # annotated or not, so that annotating keeps the cache
    # A row is known by its content. A section's name and an item's row label may both change.
    key = ambiguous["section"].map(treebank.digests).tolist(), ambiguous["parse_id"].tolist()
    entry = extraction.entry("features", feature_sets, key)
    if (built := cache.load(entry)) is None:
        built = _build(treebank, ambiguous, jobs, feature_sets)
        cache.save(entry, built)
    matrices, vocabularies, unreadable = built
    rows = ambiguous.index.get_indexer(items.index)
    return Features(
        {name: packing.take(matrix, rows) for name, matrix in matrices.items()},
        {name: Vocabulary(*vocabulary) for name, vocabulary in vocabularies.items()},
        dict(sum((unreadable[row] for row in rows), Counter[str]())),
    )


@extraction.without_collection()
def _build(
    treebank: Treebank, items: pd.DataFrame, jobs: int, feature_sets: Mapping[str, FeatureSet]
) -> tuple[Any, ...]:
    index: dict[str, dict[str, int]] = {
        name: defaultdict(count().__next__) for name in feature_sets
    }
    sentences: dict[str, dict[int, Any]] = {name: {} for name in feature_sets}
    unreadable = {}
    for label, (spanned, faults) in extraction.extract(treebank, items, jobs, feature_sets):
        unreadable[label] = faults
        for name, (names, pattern, tree) in spanned.items():
            ids = np.fromiter(map(index[name].__getitem__, names), np.int32)
            sentences[name][label] = ids, pattern, tree
    matrices, vocabularies = {}, {}
    for name, known in index.items():
        in_order = [sentences[name].pop(label) for label in items.index]
        matrices[name], column = packing.pack(in_order, len(known))
        vocabularies[name] = "\n".join(feature.replace("\n", " ") for feature in known), column
    return matrices, vocabularies, [unreadable[label] for label in items.index]
