"""Counting the features of many sentences: on all cores, in chunks that survive a kill."""

import gc
import hashlib
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from tqdm import tqdm

from alhelpers import cache, parts
from alhelpers.corpus.parses import Result
from alhelpers.corpus.treebank import Treebank
from alhelpers.errors import AlhelpersError
from alhelpers.features import counts, packing
from alhelpers.features.views import VIEWS, FeatureSet

_CHUNK = 2000  # parses, or about a second of work
_READERS = [f"alhelpers.corpus.{name}" for name in ("dependencies", "parses", "semantics", "trees")]
# By feature set: the names, the pattern of each, and the patterns as `packing.span` stores them.
Spanned = tuple[dict[str, tuple[list[str], np.ndarray, dict[str, np.ndarray]]], Counter[str]]


def version() -> str:
    return cache.code_version("alhelpers.features", *_READERS)


def entry(kind: str, feature_sets: Mapping[str, FeatureSet], *key: object) -> Path | None:
    """Where these sets' features are cached, or None if they are not to be."""
    known = {name: parts.identify(feature_set) for name, feature_set in feature_sets.items()}
    return cache.entry(kind, version(), known, *key) if all(known.values()) else None


def extract(
    treebank: Treebank,
    items: pd.DataFrame,
    jobs: int,
    feature_sets: Mapping[str, FeatureSet] = VIEWS,
) -> Iterator[tuple[int, Spanned]]:
    """Yield (row label, features) for some rows of `treebank.items`."""
    if items.empty:  # or an empty progress bar would show
        return
    places = places_of(treebank, items)

    def tasks() -> Iterator[tuple]:
        for chunk in chunks(treebank.results(items)):
            own = [places[label] for label, _ in chunk]
            yield joblib.delayed(_count)(chunk, own, feature_sets, _entry(chunk, feature_sets))

    parses = items["parses"]
    with tqdm(desc="features", total=int(parses.sum()), unit="parse", mininterval=2) as bar:
        for chunk in joblib.Parallel(jobs, backend="loky", return_as="generator")(tasks()):
            bar.update(int(parses[[label for label, _ in chunk]].sum()))
            yield from chunk


def places_of(treebank: Treebank, items: pd.DataFrame) -> dict[int, str]:
    """By row label, how an error names the item."""
    files = {name: profile.file("result") for name, profile in treebank.profiles.items()}
    return {row.Index: f"{files[row.section]}: item {row.id}" for row in items.itertuples()}


def chunks(
    sentences: Iterator[tuple[int, list[Result]]],
) -> Iterator[list[tuple[int, list[Result]]]]:
    chunk, size = [], 0
    for sentence in sentences:
        chunk.append(sentence)
        size += len(sentence[1])
        if size >= _CHUNK:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _entry(
    chunk: list[tuple[int, list[Result]]], feature_sets: Mapping[str, FeatureSet]
) -> Path | None:
    digest = hashlib.sha256()
    for _, results in chunk:
        digest.update("\n".join(["@".join(result[1:]) for result in results]).encode() + b"\n\n")
    return entry("counts", feature_sets, digest.hexdigest())


@contextmanager
def without_collection() -> Iterator[None]:
    """Python's search for cycles would take a quarter of the time, and there are none to find."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # with the next line, this counts all as old, so that no search is due
        gc.unfreeze()
        if enabled:
            gc.enable()


@without_collection()
def _count(
    chunk: list[tuple[int, list[Result]]],
    places: list[str],
    feature_sets: Mapping[str, FeatureSet],
    stored: Path | None,
) -> list[tuple[int, Spanned]]:
    counted = cache.load(stored)
    if counted is None:
        counted = [
            _span(results, place, feature_sets)
            for (_, results), place in zip(chunk, places, strict=True)
        ]
        cache.save(stored, counted)
    return [(label, sentence) for (label, _), sentence in zip(chunk, counted, strict=True)]


def count_at(
    place: str, results: list[Result], feature_sets: Mapping[str, FeatureSet]
) -> tuple[dict[str, counts.Counts], Counter[str]]:
    try:
        return counts.count_features(results, feature_sets)
    except AlhelpersError as error:
        raise AlhelpersError(f"{place}: {error}") from None


def _span(results: list[Result], place: str, feature_sets: Mapping[str, FeatureSet]) -> Spanned:
    counted, unreadable = count_at(place, results, feature_sets)
    # Interned, so that pickle stores each name once.
    return {
        name: ([*map(sys.intern, map(str, names))], pattern, packing.span(patterns))
        for name, (names, pattern, patterns) in counted.items()
    }, unreadable
