"""Unfolding a treebank's sentences, listed or packed, and counting their local features."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy import sparse

from alhelpers.errors import AlhelpersError
from alhelpers.packed.patterns import numbering
from alhelpers.parses.parse import Parse, Result
from alworkbench import cache
from alworkbench.cache import cached
from alworkbench.corpus.forests import Forest, Types, stream_forests
from alworkbench.corpus.treebank import Treebank
from alworkbench.corpus.words import Words
from alworkbench.experts.forests.matrices import Local
from alworkbench.experts.forests.unfolding import Configuration, Unfolded, unfold
from alworkbench.experts.lists import without_collection
from alworkbench.experts.vocabulary import Named, Vocabulary
from alworkbench.parallel import parallel_map
from alworkbench.progress import progress


@dataclass(frozen=True, eq=False)
class Forests:
    """Some sentences, unfolded. Each method gives a matrix with a row for each."""

    forests: list[Unfolded]
    key: str
    texts: list[str]
    configurations: list[Configuration]
    parts: list[np.ndarray]  # for each sentence, each hyperedge's configuration

    @classmethod
    @without_collection()
    def of(
        cls, treebank: Treebank, items: pd.DataFrame, jobs: int, types: Types | None = None
    ) -> "Forests":
        """With `types`, leaves are labelled by those and not as they are."""
        sections = {str(name): rows for name, rows in items.groupby("section")}
        keys = {name: _key(treebank, name, rows, types) for name, rows in sections.items()}
        tasks = ((treebank, rows, types, keys[name]) for name, rows in sections.items())
        unfolded = progress(
            parallel_map(_section, tasks, jobs), "unfolding", len(sections), "section"
        )
        index, by_place = numbering(), {}
        for name, (configurations, sentences) in zip(sections, unfolded, strict=True):
            numbers = np.fromiter(map(index.__getitem__, configurations), np.int32)
            for parse_id, (forest, parts) in sentences.items():
                by_place[name, parse_id] = forest, numbers[parts]
        places = list(zip(items["section"], items["parse_id"], strict=True))
        forests, parts = ([by_place[place][k] for place in places] for k in (0, 1))
        key = joblib.hash(ascii((keys, places)))
        return cls(forests, key, items["text"].tolist(), list(index), parts)

    def by_configuration(self, template: Callable[[Configuration], Iterable[str]]) -> Named:
        counts, names = self.remember(
            template, lambda: tabulate_rows(map(template, self.configurations))
        )
        return Local(self.forests, self.key, self.parts, (), counts), Vocabulary.of(names)

    def by_site(self, template: Callable) -> Named:

        def rows() -> Iterator[Iterable]:
            for forest in progress(self.forests, template.__name__, unit="forest"):
                yield from rows_of(forest, template)

        counts, names = self.remember(template, lambda: tabulate_rows(rows()))
        return Local(self.forests, self.key, *self.sites, counts), Vocabulary.of(names)

    @cached_property
    def sites(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Each hyperedge's, numbered over all sentences: of the fine graphs, and of the coarse."""
        sizes = np.array([len(forest.spans) for forest in self.forests])
        pairs = list(zip(self.forests, (np.cumsum(sizes) - sizes).tolist(), strict=True))
        return [f.site + first for f, first in pairs], [f.coarse[1] + first for f, first in pairs]

    def remember(self, template: Callable, make: Callable[[], Any]) -> Any:
        code = cache.code_version(__name__, template.__module__)
        with without_collection():
            return cached(("local", self.key, code, template.__name__), make)


def rows_of(forest: Unfolded, template: Callable) -> Iterator[Iterable]:
    """What a template gives for each site. It is shown the words, with a margin of one."""
    length = max(int(forest.spans[:, 1:].max()), 1)
    words = ["<s>", *(forest.words.between(k, k + 1).lower() for k in range(length)), "</s>"]
    return (template(site, words) for site in forest.sites())


def tabulate_rows(rows: Iterable[Iterable[Hashable]]) -> tuple[sparse.csr_array, list]:
    index, columns, ends = numbering(), array("i"), array("i", [0])
    for row in rows:
        columns.extend(map(index.__getitem__, row))
        ends.append(len(columns))
    cells = np.ones(len(columns)), np.array(columns), np.array(ends)
    return sparse.csr_array(cells, (len(ends) - 1, len(index))), list(index)


def _key(treebank: Treebank, section: str, rows: pd.DataFrame, types: Types | None) -> tuple:
    edges = treebank.profiles[section].digest("edge") if section in treebank.forests else ""
    code, sentences = cache.code_version(__name__), rows[["parse_id", "text"]]
    return "forests", code, treebank.keys[section], edges, sentences.to_csv(index=False), types


@without_collection()
def _section(treebank: Treebank, rows: pd.DataFrame, types: Types | None, key: tuple) -> tuple:
    return cached(key, lambda: _unfold_all(treebank, rows, types))


def _unfold_all(
    treebank: Treebank, rows: pd.DataFrame, types: Types | None
) -> tuple[list, dict[int, tuple]]:
    """A section's configurations, and by parse-id each sentence with those of its hyperedges."""
    name, index, sentences = rows["section"].iloc[0], numbering(), {}
    types = treebank.types.get(name) if types is None else types
    texts = dict(zip(rows["parse_id"], rows["text"], strict=True))

    def add(parse_id: int, forest: Forest, parses: list[Parse], listed: bool) -> None:
        try:
            unfolded, kinds, parts = unfold(
                forest, types, Words.of(parses, texts[parse_id]), listed
            )
        except ValueError as error:
            raise AlhelpersError(
                f"{treebank.profiles[name].path}: parse {parse_id}: {error}. Remove that item."
            ) from None
        sentences[parse_id] = unfolded, np.fromiter(map(index.__getitem__, kinds), np.int32)[parts]

    for label, results in treebank.results(rows[~rows["packed"]], tokens=True):
        parses = [Parse(result) for result in results]
        add(rows["parse_id"][label], Forest.of_trees(p.derivation for p in parses), parses, True)
    if packed := set(rows["parse_id"][rows["packed"]]):
        for parse_id, forest in stream_forests(treebank.profiles[name], packed):
            add(parse_id, forest, [Parse(Result.of(forest.first()))], False)
    return list(index), sentences
