"""The three feature sets of a treebank's sentences. They hold no preference and no cost."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alhelpers import cache
from alhelpers.corpus.treebank import USABLE, Treebank
from alhelpers.features import extraction, packing
from alhelpers.features.counts import FEATURE_SETS
from alhelpers.features.packing import Packed


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The names of one set's features, and the column of each."""

    text: str  # one name to a line: a million short strings would be slow to load
    column: np.ndarray

    @property
    def names(self) -> list[str]:
        return self.text.split("\n") if self.text else []


@dataclass(frozen=True, eq=False, repr=False)
class Features:
    """Row k of each matrix is the k-th sentence asked for, with its parses in result-id order."""

    matrices: dict[str, Packed]
    vocabularies: dict[str, Vocabulary]
    unreadable: dict[str, int]  # parses that were kept, though this field could not be read


def version() -> str:
    return extraction.version() + cache.code_version(packing)


def extract_features(
    treebank: Treebank, items: pd.DataFrame | None = None, jobs: int = -1
) -> Features:
    """The features of `treebank.sentences`, or of some rows of `treebank.items`."""
    items = treebank.having(USABLE) if items is None else items
    ambiguous = treebank.ambiguous  # annotated or not, so that annotating keeps the cache
    key = (version(), treebank.parses_digest, ambiguous["parse_id"].tolist())
    entry = cache.entry("features", *key, pd.factorize(ambiguous["section"])[0].tolist())
    matrices, vocabularies, unreadable = cache.load(entry) or _build(
        treebank, ambiguous, jobs, entry
    )
    rows = ambiguous.index.get_indexer(items.index)
    return Features(
        {name: packing.take(matrix, rows) for name, matrix in matrices.items()},
        {name: Vocabulary(*vocabulary) for name, vocabulary in vocabularies.items()},
        dict(sum((unreadable[label] for label in items.index), Counter[str]())),
    )


def _build(treebank: Treebank, items: pd.DataFrame, jobs: int, entry: Path) -> tuple[Any, ...]:
    index: dict[str, dict[str, int]] = {name: {} for name in FEATURE_SETS}
    sentences: dict[str, dict[int, Any]] = {name: {} for name in FEATURE_SETS}
    unreadable = {}
    for label, (counts, faults) in extraction.extract(treebank, items, jobs):
        unreadable[label] = faults
        for name, (names, pattern, patterns) in counts.items():
            known = index[name]
            ids = np.array([known.setdefault(feature, len(known)) for feature in names], np.int32)
            sentences[name][label] = ids, pattern, packing.span(patterns)
    matrices, vocabularies = {}, {}
    for name, known in index.items():
        in_order = [sentences[name].pop(label) for label in items.index]
        matrices[name], column = packing.pack(in_order, len(known))
        vocabularies[name] = "\n".join(feature.replace("\n", " ") for feature in known), column
    cache.save(entry, (matrices, vocabularies, unreadable))
    return matrices, vocabularies, unreadable
