"""What a rule, a type or an entry is used for: examples from the sentences already annotated."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import pandas as pd

from alhelpers.parses.trees import Tree
from alworkbench import cache
from alworkbench.cache import cached
from alworkbench.corpus import Treebank
from alworkbench.corpus.base import USABLE
from alworkbench.corpus.rivals import Parses
from alworkbench.corpus.words import Words
from alworkbench.progress import progress

_KEPT = 4  # of each name
_CONTEXT = 3  # words on each side


class Example(NamedTuple):
    bulk: tuple[int, int]  # the best is a short phrase in a short sentence, but no lone word
    text: str
    before: str
    parts: tuple[str, ...]  # the words of each daughter
    after: str


Usage = Mapping[str, list[Example]]  # by name, the best first


def in_sentence(tree: Tree, words: Words, text: str) -> Usage:
    by_name = defaultdict(list)
    length = len(tree.leaves())
    for node in tree.nodes():
        before, _, after = (side.split() for side in words.around(node.start, node.end))
        if len(before) > _CONTEXT:
            before = ["…", *before[-_CONTEXT:]]
        if len(after) > _CONTEXT:
            after = [*after[:_CONTEXT], "…"]
        parts = tuple(words.between(part.start, part.end) for part in node.children or [node])
        bulk = max(len(node.leaves()), 3), max(length, 4)
        for name in {node.label, node.entry} - {""}:
            by_name[name].append(Example(bulk, text, " ".join(before), parts, " ".join(after)))
    return by_name


def in_treebank(treebank: Treebank) -> Usage:
    sections = progress(treebank.having(USABLE).groupby("section"), "examples", unit="section")
    return joined(_in_section(treebank, rows) for _, rows in sections)


def joined(usages: Iterable[Usage]) -> Usage:
    """The best few of each name, all with different words."""
    by_name: dict[str, list[Example]] = defaultdict(list)
    for usage in usages:
        for name, examples in usage.items():
            by_name[name] += examples
    for name, examples in by_name.items():
        distinct: dict[str, Example] = {}
        for example in sorted(examples):
            distinct.setdefault(" ".join(example.parts).lower(), example)
        by_name[name] = list(distinct.values())[:_KEPT]
    return dict(by_name)


def _in_section(treebank: Treebank, rows: pd.DataFrame) -> Usage:
    def gather() -> Iterator[Usage]:
        for label, results in treebank.results(rows, tokens=True):
            gold, text = rows["gold_rank"][label], rows["text"][label]
            parse = Parses(results, text).parse(gold)
            yield in_sentence(parse.derivation, Words.of([parse], text), text)

    code, section = cache.code_version(__name__), rows["section"].iloc[0]
    annotated = rows[["parse_id", "gold_rank", "text"]].to_numpy().tolist()
    return cached(("usage", code, treebank.keys[section], annotated), lambda: joined(gather()))
