"""The feature matrices of a corpus's sentences. They hold no preference and no cost."""

import json
import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alhelpers import cache, parts
from alhelpers.corpus import Candidates, Corpus, Treebank
from alhelpers.corpus.base import USABLE
from alhelpers.errors import AlhelpersError
from alhelpers.features import chains, extraction, packing, phrases, sites
from alhelpers.features.counts import numbering
from alhelpers.features.encoded import EXPERT, Matrix
from alhelpers.features.encoder import NONE, Encoder
from alhelpers.features.forests import BY_SITE, Forests
from alhelpers.features.local import Listed
from alhelpers.features.views import VIEWS, FeatureSet

FeatureSets = Mapping[str, FeatureSet]


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The names of one set's features, and the column of each."""

    text: str  # the names as JSON: a million short strings would be slow to load
    column: np.ndarray

    @classmethod
    def of(cls, names: list[str]) -> "Vocabulary":
        """With a column for each."""
        return cls(json.dumps(names), np.arange(len(names)))

    @cached_property
    def names(self) -> list[str]:
        return json.loads(self.text)

    def by_name(self, weights: np.ndarray) -> dict[str, float]:
        """The weights that are not zero. Equal features have equal shares of their column's."""
        shares = (weights / np.bincount(self.column))[self.column].tolist()
        return {name: share for name, share in zip(self.names, shares, strict=True) if share}

    def by_column(self, weights: Mapping[str, float]) -> np.ndarray:
        return np.bincount(self.column, [weights.get(name, 0.0) for name in self.names]).astype(
            float
        )


@dataclass(frozen=True, eq=False, repr=False)
class Features:
    """Row k of each matrix is the k-th sentence asked for, with its parses in result-id order."""

    matrices: dict[str, Matrix]
    vocabularies: dict[str, Vocabulary]
    unreadable: dict[str, int]  # parses that were kept, though this field could not be read
    encoder: Encoder | None = None

    def __or__(self, other: "Features") -> "Features":
        """With the feature sets of `other` added, or in place of those of the same name."""
        vocabularies = self.vocabularies | other.vocabularies
        encoder = other.encoder or self.encoder
        return Features(self.matrices | other.matrices, vocabularies, self.unreadable, encoder)


def features_of(
    corpus: Corpus,
    items: pd.DataFrame | None = None,
    jobs: int = -1,
    own: FeatureSets | None = None,
    encoder: str | Path = "",
) -> Features:
    """The experts of any corpus: a table's feature sets, or the paper's three and one's `own`.

    An `encoder`, by its name on the hub or its folder, adds one more.
    """
    parts.check_names(own or {})
    items = corpus.having(USABLE) if items is None else items
    # First, so that a wrong name does not wait for the counting.
    found = None if encoder in ("", NONE) else Encoder.named(encoder)
    if has_large(corpus):
        assert isinstance(corpus, Treebank)
        return forest_features(corpus, items, jobs, own, found)
    features = _counted(corpus, items, jobs, own)
    if not found:
        return features
    if EXPERT in features.matrices:
        raise AlhelpersError(
            f"{corpus.path}: a feature set is named {EXPERT!r}. Give it another name."
        )
    return features | encoded_features(corpus, items, found, jobs)


def has_large(corpus: Corpus) -> bool:
    """Whether it offers a forest that is too large to list."""
    return isinstance(corpus, Treebank) and bool(corpus.ambiguous["packed"].any())


def forest_features(
    treebank: Treebank,
    items: pd.DataFrame,
    jobs: int,
    own: FeatureSets | None = None,
    encoder: Encoder | None = None,
    types: phrases.Types = None,
) -> Features:
    """The exact experts, and for the listed sentences those that need whole parses."""
    whole, found = treebank.ambiguous, Forests.of(treebank, jobs, types)
    made = {"config": found.by_configuration(sites.config)}
    made |= {name: found.by_site(template) for name, template in BY_SITE.items()}
    if encoder:
        made[EXPERT] = found.encoded(encoder)
    matrices = {name: matrix for name, (matrix, _) in made.items()}
    vocabularies = {name: Vocabulary.of(names) for name, (_, names) in made.items()}
    lists = _counted(treebank, whole[~whole["packed"]], jobs, own)
    for name, packed in lists.matrices.items():
        if name in (own or {}) and name in made:
            raise AlhelpersError(
                f"{treebank.path}: on large forests, {name!r} is the name of an exact expert. Give "
                "your feature set another."
            )
        if name not in made:
            matrices[name] = Listed(found.forests, found.key, packed)
            vocabularies[name] = lists.vocabularies[name]
    rows = whole.index.get_indexer(items.index)
    taken = {name: matrix.take(rows) for name, matrix in matrices.items()}
    return Features(taken, vocabularies, lists.unreadable, encoder)


def encoded_features(
    corpus: Corpus, items: pd.DataFrame, encoder: Encoder, jobs: int, types: phrases.Types = None
) -> Features:
    matrix, roles = phrases.encoded_of(corpus, items, encoder, jobs, types)
    vocabulary = Vocabulary.of(roles)
    return Features({EXPERT: matrix}, {EXPERT: vocabulary}, {}, encoder)


def _counted(corpus: Corpus, items: pd.DataFrame, jobs: int, own: FeatureSets | None) -> Features:
    if isinstance(corpus, Treebank):
        if own and own.keys() >= VIEWS.keys():
            return extract_features(corpus, items, jobs, VIEWS | dict(own))
        features = extract_features(corpus, items, jobs)
        if own:  # by themselves, so that the paper's come from the cache
            features |= extract_features(corpus, items, jobs, own)
        return features
    if own:
        raise AlhelpersError(
            f"{corpus.path}: a table brings its own feature sets. Put {', '.join(own)} among its "
            "`features`."
        )
    assert isinstance(corpus, Candidates)
    matrices, vocabularies, rows = {}, {}, corpus.rows_of(items)
    for name, (values, names) in corpus.values.items():
        matrices[name], varying = chains.pack(values[rows], items["parses"].to_numpy())
        vocabularies[name] = Vocabulary.of([names[j] for j in varying])
    return Features(matrices, vocabularies, {})


def check_telling(corpus: Corpus, features: Features) -> Features:
    """A feature that is the same for all of an item's candidates cannot rank them."""
    if corpus.ambiguous.empty or has_large(corpus):
        return features
    blank = [name for name, matrix in features.matrices.items() if not len(matrix.column)]
    if len(blank) == len(features.matrices):
        raise AlhelpersError(
            f"{corpus.path}: no feature tells the candidates apart: each has the same value for "
            "all of an item's candidates. Add features of the candidates, and not of their item."
        )
    for name in blank:
        if isinstance(corpus, Candidates) or name not in VIEWS:
            warnings.warn(
                f"{corpus.path}: no feature of {name!r} tells the candidates apart, so that "
                "expert has no opinion.",
                stacklevel=3,
            )
    return features


def extract_features(
    treebank: Treebank,
    items: pd.DataFrame | None = None,
    jobs: int = -1,
    feature_sets: Mapping[str, FeatureSet] = VIEWS,
) -> Features:
    """The features of `treebank.sentences`, or of some rows of `treebank.items`."""
    items = treebank.having(USABLE) if items is None else items
    # Annotated or not, so that annotating keeps the cache.
    ambiguous = treebank.ambiguous.query("not packed")
    # A row is known by its content. A section's name and an item's row label may both change.
    key = ambiguous["section"].map(treebank.keys).tolist(), ambiguous["parse_id"].tolist()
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
    index: dict[str, dict[str, int]] = {name: numbering() for name in feature_sets}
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
        vocabularies[name] = json.dumps(list(known)), column
    return matrices, vocabularies, [unreadable[label] for label in items.index]
