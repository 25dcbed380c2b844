"""From one sentence's results to its feature counts, with all redundancy taken out."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from delphin import eds, tsdb
from delphin.codecs import simplemrs

from alhelpers.corpus.profile import unescape
from alhelpers.corpus.treebank import Result
from alhelpers.corpus.trees import read_derivation, read_phrase_structure
from alhelpers.features import templates

FEATURE_SETS = ("config", "ngram", "conglom")


class Counts(NamedTuple):
    """Feature `names[j]` has the counts `patterns[:, pattern[j]]`, less their minimum.

    What all parses share cancels in the model, so a constant feature is left out.
    """

    names: list[str]
    pattern: np.ndarray
    patterns: np.ndarray  # (parses, distinct patterns)


def count_features(results: Sequence[Result]) -> tuple[dict[str, Counts], Counter[str]]:
    """One sentence's counts by feature set, and how many trees and MRSs were unreadable."""
    try:
        derivations = [read_derivation(unescape(result.derivation)) for result in results]
    except tsdb.TSDBError as error:
        raise ValueError(f"its derivation has an {error}"[:100]) from None
    unreadable: Counter[str] = Counter()
    semantics = {text: _semantic_features(text) for text in {result.mrs for result in results}}
    conglom = []
    for result in results:
        views = {"labelled trees": _phrase_features(result.tree), "MRSs": semantics[result.mrs]}
        unreadable.update(view for view, (_, whole) in views.items() if not whole)
        conglom.append(chain.from_iterable(names for names, _ in views.values()))
    counts = {
        "config": tabulate(map(templates.config, derivations)),
        "ngram": tabulate(map(templates.ngrams, derivations)),
        "conglom": tabulate(conglom),
    }
    return counts, unreadable


def tabulate(parses: Iterable[Iterable[str]]) -> Counts:
    """Count each parse's feature names."""
    index: dict[str, int] = {}
    rows = [[index.setdefault(name, len(index)) for name in parse] for parse in parses]
    table = np.array([np.bincount(np.array(row, int), minlength=len(index)) for row in rows]).T
    table = (table - table.min(axis=1, keepdims=True)).astype(np.int16, order="C")
    varying = np.flatnonzero(table.any(axis=1))
    # Sorted, so that the order of sums does not depend on the order in which names were met.
    keys = [table[j].tobytes() for j in varying]
    seen = {key: number for number, key in enumerate(sorted(set(keys)))}
    pattern = np.array([seen[key] for key in keys], np.int32)
    patterns = np.frombuffer(b"".join(seen), np.int16).reshape(len(seen), len(rows)).T
    names = list(index)
    return Counts([names[j] for j in varying], pattern, patterns)


def _phrase_features(field: str) -> tuple[list[str], bool]:
    if not field:
        return [], True
    try:
        return list(templates.ngrams(read_phrase_structure(unescape(field)), "tree: ")), True
    except (ValueError, tsdb.TSDBError):
        return [], False


def _semantic_features(field: str) -> tuple[list[str], bool]:
    """The features that could be had, and whether that was all of them."""
    names: list[str] = []
    if not field:
        return names, True
    try:
        with warnings.catch_warnings(action="ignore"):  # dangling qeqs and missing tops
            # PyDelphin splits some predicates at a no-break space.
            semantics = simplemrs.decode(unescape(field).replace("\xa0", "␣"))
            names += templates.predications(semantics)
            names += templates.dependencies(eds.from_mrs(semantics, unique_ids=False))
    except Exception:  # an ill-formed MRS makes PyDelphin raise errors of many types
        return names, False
    return names, True
