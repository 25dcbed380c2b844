"""Unfolding a treebank's sentences, listed or packed, and counting their local features."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy import sparse
from tqdm import tqdm

from alhelpers import cache
from alhelpers.corpus import Parse, Treebank
from alhelpers.corpus.forests import Forest, Types, stream_forests
from alhelpers.corpus.parses import Result
from alhelpers.corpus.words import Words
from alhelpers.errors import AlhelpersError
from alhelpers.features import extraction, sites
from alhelpers.features.counts import numbering
from alhelpers.features.encoder import Encoder
from alhelpers.features.local import Local, Roles
from alhelpers.features.unfolding import Configuration, Unfolded, unfold

Named = tuple[Any, list[str]]  # a matrix, and the names of its columns
BY_SITE = {"edges": sites.edges, "chains": sites.chains}


@dataclass(frozen=True, eq=False)
class Forests:
    """All of a treebank's ambiguous sentences, annotated or not, which keeps the cache."""

    forests: list[Unfolded]
    key: str
    texts: list[str]
    configurations: list[Configuration]
    parts: list[np.ndarray]  # for each sentence, each hyperedge's configuration

    @classmethod
    def of(cls, treebank: Treebank, jobs: int, types: Types | None = None) -> "Forests":
        """With `types`, leaves are labelled by those and not as they are."""
        items = treebank.ambiguous
        entries = {
            section: _entry(treebank, section, rows, types)
            for section, rows in items.groupby("section")
        }
        key = joblib.hash([*map(str, items["section"].map(entries)), items["parse_id"].tolist()])
        work = (
            joblib.delayed(_section)(treebank, rows, types, entries[section])
            for section, rows in items.groupby("section")
        )
        done = joblib.Parallel(jobs, backend="loky", return_as="generator")(work)
        index, found = numbering(), {}
        with extraction.without_collection():
            each = zip(entries, tqdm(done, "forests", len(entries), delay=2), strict=True)
            for section, (configurations, sentences) in each:
                numbers = np.fromiter(map(index.__getitem__, configurations), np.int32)
                for parse_id, (forest, parts) in sentences.items():
                    found[section, parse_id] = forest, numbers[parts]
        own = [found[place] for place in zip(items["section"], items["parse_id"], strict=True)]
        forests, parts = [forest for forest, _ in own], [parts for _, parts in own]
        return cls(forests, key, items["text"].tolist(), list(index), parts)

    def by_configuration(self, template: Callable[[Configuration], Iterable[str]]) -> Named:
        counts, names = self._cached(
            template, lambda: _tabulate(map(template, self.configurations))
        )
        return Local(self.forests, self.key, self.parts, (), counts), names

    def by_site(self, template: Callable) -> Named:
        def tabulate() -> Named:
            return _tabulate(row for own in self.forests for row in _rows(own, template))

        counts, names = self._cached(template, tabulate)
        return Local(self.forests, self.key, *self._sites, counts), names

    def encoded(self, encoder: Encoder) -> Named:
        characters = [own.words.characters or ((0, 0),) for own in self.forests]
        lengths = np.array([len(own) for own in characters])

        def tabulate() -> tuple:
            index, blocks, role, word = numbering(), [], array("i"), array("i")
            for forest, first, n in zip(
                self.forests, np.cumsum(lengths) - lengths, lengths, strict=True
            ):
                block, cells = _tabulate(_rows(forest, sites.roles))
                blocks.append(block)
                role.extend(index[name] for name, _ in cells)
                # ACE can misplace a span, and the kernels do not check bounds.
                word.extend(first + min(max(place, 0), n - 1) for _, place in cells)
            return sparse.block_diag(blocks, "csr"), np.array(role), np.array(word), list(index)

        counts, role, word, names = self._cached(sites.roles, tabulate)
        vectors = np.vstack(encoder.encode(list(zip(self.texts, characters, strict=True))))
        local = self.forests, self.key + encoder.revision, *self._sites, counts
        return Roles(*local, len(names), role, word, lengths, vectors), names

    @cached_property
    def _sites(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        sizes = np.array([len(own.spans) for own in self.forests])
        pairs = list(zip(self.forests, (np.cumsum(sizes) - sizes).tolist(), strict=True))
        return [own.site + k for own, k in pairs], [own.coarse[1] + k for own, k in pairs]

    def _cached(self, template: Callable, make: Callable[[], Any]) -> Any:
        entry = cache.entry("local", self.key, template.__module__, template.__name__)
        if (found := cache.load(entry)) is None:
            with extraction.without_collection():
                cache.save(entry, found := make())
        return found


def _rows(forest: Unfolded, template: Callable) -> Iterator[Iterable]:
    words = _words_of(forest)
    return (template(site, words) for site in forest.sites())


def _words_of(forest: Unfolded) -> list[str]:
    """As the templates of `sites` take them."""
    length = max(int(forest.spans[:, 1:].max()), 1)
    return ["<s>", *(forest.words.between(k, k + 1).lower() for k in range(length)), "</s>"]


def _tabulate(rows: Iterable[Iterable[Hashable]]) -> tuple[sparse.csr_array, list]:
    index, columns, ends = numbering(), array("i"), array("i", [0])
    for row in rows:
        columns.extend(map(index.__getitem__, row))
        ends.append(len(columns))
    cells = np.ones(len(columns)), np.array(columns), np.array(ends)
    return sparse.csr_array(cells, (len(ends) - 1, len(index))), list(index)


def _entry(treebank: Treebank, section: Any, rows: pd.DataFrame, types: Types | None) -> Path:
    edges = treebank.profiles[section].digest("edge") if section in treebank.forests else ""
    code = extraction.version(), cache.code_version("alhelpers.corpus")
    sentences = rows[["parse_id", "text"]].to_csv(index=False)
    return cache.entry("forests", code, treebank.keys[section], edges, sentences, types)


@extraction.without_collection()
def _section(
    treebank: Treebank, rows: pd.DataFrame, types: Types | None, entry: Path
) -> tuple[list, dict[int, tuple]]:
    """Its configurations, and by parse-id each sentence with those of its hyperedges."""
    if (found := cache.load(entry)) is not None:
        return found
    name, index, sentences = rows["section"].iloc[0], numbering(), {}
    types = treebank.types.get(name) if types is None else types
    texts = dict(zip(rows["parse_id"], rows["text"], strict=True))

    def add(parse_id: int, forest: Forest, parses: list[Parse], listed: bool) -> None:
        try:
            words = Words.of(parses, texts[parse_id])
            own, kinds, parts = unfold(forest, types, words, listed)
        except ValueError as error:
            raise AlhelpersError(
                f"{treebank.profiles[name].path}: parse {parse_id}: {error}. Remove that item."
            ) from None
        sentences[parse_id] = own, np.fromiter(map(index.__getitem__, kinds), np.int32)[parts]

    for label, results in treebank.results(rows[~rows["packed"]], tokens=True):
        parses = [Parse(result) for result in results]
        add(rows["parse_id"][label], Forest.of_trees(p.derivation for p in parses), parses, True)
    if packed := set(rows["parse_id"][rows["packed"]]):
        for parse_id, forest in stream_forests(treebank.profiles[name], packed):
            add(parse_id, forest, [Parse(Result.of(forest.first()))], False)
    cache.save(entry, found := (list(index), sentences))
    return found
