"""One item's rival candidates, as `rank`, `explain` and `audit` speak of them.

A candidate is its place in the item's list, or else an `Unlisted` tree of a large forest.
"""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

from alhelpers.parses.parse import Parse, Result
from alworkbench.corpus.discriminants import Contrast, contrasts, spell_out
from alworkbench.corpus.forests import Unlisted
from alworkbench.corpus.words import Words


class Parses:
    """Of a sentence. Each is read when it is first asked for."""

    def __init__(self, results: list[Result], text: str):
        self.results, self.text = results, text
        self.ids: Sequence = [result.id for result in results]
        self._parses: dict[Any, Parse] = {}

    def parse(self, candidate: Any) -> Parse:
        if candidate not in self._parses:
            unlisted = isinstance(candidate, Unlisted)
            parse = Parse.of(candidate.tree) if unlisted else Parse(self.results[candidate])
            self._parses[candidate] = parse
        return self._parses[candidate]

    def identity(self, candidate: Any) -> Hashable:
        """The same for the same analysis of an equal sentence."""
        return candidate if isinstance(candidate, Unlisted) else self.parse(candidate).derivation

    def contrast(self, one: Any, other: Any) -> tuple[str, str, list[Contrast]]:
        """What each has that the other lacks: in words, and span by span."""
        parses = [self.parse(one), self.parse(other)]
        spans = contrasts([parse.derivation for parse in parses], Words.of(parses, self.text))
        return spell_out(spans, 0), spell_out(spans, 1), spans

    @cached_property
    def words(self) -> Words:
        return Words.of([self.parse(k) for k in range(len(self.results))], self.text)


class Answers:
    """Of an item in a table."""

    def __init__(self, ids: Sequence, texts: Sequence[str]):
        self.ids, self.texts = ids, texts

    def identity(self, candidate: int) -> None:
        """Nothing says that two items' candidates are the same."""

    def contrast(self, one: int, other: int) -> tuple[str, str, list[Contrast]]:
        first, second = (self.texts[k] or str(self.ids[k]) for k in (one, other))
        return first, second, []
