"""What each feature adds to the log odds of one parse against another, in a matrix's first row."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from alhelpers.models import Ensemble
from alhelpers.packed import layout
from alhelpers.packed.matrix import Packed
from alworkbench.corpus.words import Words, brief
from alworkbench.experts.encoder.matrices import Encoded
from alworkbench.experts.extraction import Features
from alworkbench.experts.forests.matrices import Listed, Local
from alworkbench.experts.vocabulary import Vocabulary
from alworkbench.treebanker.explanation.feature_words import FeatureWords


class Side(NamedTuple):
    parse: Any  # its place, or an `Unlisted` tree
    feature_words: FeatureWords


class _Pair(NamedTuple):
    """What one expert is asked."""

    name: str
    model: Any
    vocabulary: Vocabulary
    words: Words
    first: Side
    second: Side


class _Effect(NamedTuple):
    feature: str
    others_alike: int
    difference: float
    effect: float
    words: str


def separating(
    features: Features, ensemble: Ensemble, scale: float, words: Words, first: Side, second: Side
) -> pd.DataFrame:
    """The strongest first. `scale` multiplies every expert's weight."""
    rows: list[tuple] = []
    for name, (matrix, vocabulary) in features.named.items():
        pair = _Pair(name, ensemble.model(name), vocabulary, words, first, second)
        weight = scale * ensemble.weights[name]
        rows += (
            (name, *row._replace(effect=weight * row.effect)) for row in _effects(matrix, pair)
        )
    table = pd.DataFrame(rows, columns=["model", *_Effect._fields])
    return table.sort_values("effect", key=abs, ascending=False, ignore_index=True)


@singledispatch
def _effects(matrix: Any, pair: _Pair) -> Iterator[_Effect]:
    """Features that always occur together share a row, under the shortest of their names."""
    names, difference = pair.vocabulary.names, _by_member(matrix, pair)
    for column, count in zip(layout.part(matrix, "column", 0), difference, strict=True):
        if count:
            equal = [names[j] for j in np.flatnonzero(pair.vocabulary.column == column)]
            name = min(equal, key=len)
            places = (side.feature_words[pair.name, name] for side in (pair.first, pair.second))
            fewer, more = sorted(places, key=Counter.total)
            effect = count * pair.model.weights[column]
            yield _Effect(name, len(equal) - 1, count, effect, "; ".join(more - fewer))


@_effects.register
def _of_whole_parses(matrix: Listed, pair: _Pair) -> Iterator[_Effect]:
    return _effects(matrix.packed, pair) if matrix.forests[0].listed else iter(())


@_effects.register
def _of_roles(matrix: Encoded, pair: _Pair) -> Iterator[_Effect]:
    """One for each role that a word has in only one of the two parses."""
    difference, vectors = _by_member(matrix.cells, pair), pair.model.projection.words_of(matrix)
    for k in np.flatnonzero(difference):
        column, place = matrix.cells.column[k], int(matrix.word[k])
        effect = difference[k] * float(pair.model.weights[column] @ vectors[place])
        word = pair.words.between(place, place + 1)
        yield _Effect(pair.vocabulary.names[column], 0, difference[k], effect, f"“{word}”")


@_effects.register
def _of_hyperedges(matrix: Local, pair: _Pair) -> Iterator[_Effect]:
    """What the hyperedges of one tree count, less those of the other."""
    forest, values = matrix.forests[0], pair.model.values(matrix, pair.model.weights)
    counted: dict[int, Counter[str]] = defaultdict(Counter)
    for sign, side in (1, pair.first), (-1, pair.second):
        for edge in forest.path_of(side.parse):
            said = brief(forest.words.around(*forest.spans[forest.site[edge], 1:3])[1])
            for column in matrix.counts[[matrix.parts[0][edge]]].indices:
                counted[column][f"“{said}”"] += sign
    for column, where in counted.items():
        if (count := where.total()) and values[column]:
            name = pair.vocabulary.names[matrix.feature_of(column)]
            said = "; ".join(+where if count > 0 else -where)
            yield _Effect(name, 0, count, count * values[column], said)


def _by_member(matrix: Packed, pair: _Pair) -> np.ndarray:
    patterns = layout.unpack(matrix, 0)
    difference = patterns[pair.first.parse] - patterns[pair.second.parse]
    return difference[layout.part(matrix, "member_of", 0)]
