"""Functions of earlier releases, in terms of those that have taken their place."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from alhelpers.corpus import Treebank
from alhelpers.features import VIEWS, Packed
from alhelpers.features.counts import Counts, count_features
from alhelpers.features.packing import member_patterns
from alhelpers.models import Distribution, Perceptron
from alhelpers.models.kernels import pattern_sums
from alhelpers.selection.ambiguity import Ambiguities
from alhelpers.study import runs, statistics

FEATURE_SETS = tuple(VIEWS)
Counted = tuple[dict[str, Counts], Counter[str]]


def describe(value: object, seen: frozenset[int] = frozenset()) -> str | None:
    return runs.key_of(value)


def extract(treebank: Treebank, items: pd.DataFrame, jobs: int) -> Iterator[tuple[int, Counted]]:
    return ((label, count_features(results)) for label, results in treebank.results(items))


def feature_sums(m: Packed, sentences: np.ndarray, parses: np.ndarray) -> np.ndarray:
    sums = pattern_sums(m, sentences, parses)
    return np.bincount(m.column, sums[member_patterns(m)], len(m.size))


def open_ambiguities(matrix: Packed, belief: Distribution) -> sparse.csr_array:
    return Ambiguities(matrix).variances(belief)


def fit_perceptron(matrix: Packed, sentences: np.ndarray, gold: np.ndarray) -> np.ndarray:
    return Perceptron(matrix).learn(sentences, gold).weights


def resamples(folds: int) -> np.ndarray:
    return statistics.resamples(folds) / folds


def precompile() -> None:
    """There is nothing to do: fresh and cached machine code give the same bits."""


fit_something = precompile


RESAMPLES = 252  # the halves of ten folds
