"""Counting the features of many sentences: on all cores, in chunks that survive a kill."""

import hashlib
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import joblib
import pandas as pd
from tqdm import tqdm

from alhelpers import cache
from alhelpers.corpus import trees
from alhelpers.corpus.profile import RESTORE
from alhelpers.corpus.treebank import Result, Treebank
from alhelpers.errors import AlhelpersError
from alhelpers.features import counts, templates
from alhelpers.features.counts import Counts

_CHUNK = 2000  # parses, or a few seconds of work
Counted = tuple[dict[str, Counts], Counter[str]]


def version() -> str:
    return cache.code_version(trees, templates, counts)


def extract(treebank: Treebank, items: pd.DataFrame, jobs: int) -> Iterator[tuple[int, Counted]]:
    """Yield (row label, counts) for some rows of `treebank.items`."""

    def tasks() -> Iterator[tuple]:
        for chunk in _chunks(treebank.results(items)):
            digest = hashlib.sha256(repr([results for _, results in chunk]).encode()).hexdigest()
            places = [
                f"{treebank.profiles[str(row.section)].file('result')}: item {row.id}"
                for row in items.loc[[label for label, _ in chunk]].itertuples()
            ]
            yield joblib.delayed(_count)(chunk, places, cache.entry("counts", version(), digest))

    parses = items["parses"]
    with tqdm(desc="features", total=int(parses.sum()), unit="parse", mininterval=2) as bar:
        for chunk in joblib.Parallel(jobs, backend="loky", return_as="generator")(tasks()):
            bar.update(int(parses[[label for label, _ in chunk]].sum()))
            yield from chunk


def _chunks(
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


def _count(
    chunk: list[tuple[int, list[Result]]], places: list[str], entry: Path
) -> list[tuple[int, Counted]]:
    counted = cache.load(entry)
    if counted is None:
        counted = []
        for (_, results), place in zip(chunk, places, strict=True):
            try:
                counted.append(counts.count_features(results))
            except ValueError as error:
                raise AlhelpersError(f"{place}: {error}. {RESTORE}") from None
            for table in counted[-1][0].values():
                table.names[:] = map(sys.intern, table.names)  # so that pickle stores each once
        cache.save(entry, counted)
    return [(label, sentence) for (label, _), sentence in zip(chunk, counted, strict=True)]
