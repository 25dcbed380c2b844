"""A sentence's own words. A derivation's leaves may hold lemmas, or be in lower case."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, groupby, pairwise, zip_longest
from typing import NamedTuple

from alhelpers.parses.parse import Parse, unescape
from alhelpers.parses.trees import Tree, read_udf

Characters = tuple[int, int]  # from, and up to
_OFFSET = re.compile(r'\+(?:FROM|TO) (?:#\d+=)?\\*"(\d+)')


class _Word(NamedTuple):
    form: str
    offset: int  # in the text, or -1 if it was not found there

    def split(self) -> list["_Word"]:
        parts = re.finditer(r"\S+", self.form)
        return [_Word(m[0], self.offset + m.start() if self.offset >= 0 else -1) for m in parts]


class Words:
    """The words of `text` under the leaves of its `derivations`.

    `written` has the derivations as their table holds them, where tokens may give their offsets.
    """

    def __init__(self, derivations: Iterable[Tree], text: str = "", written: Iterable[str] = ()):
        self._of: dict[tuple[int, int, str], _Word] = {}  # by a leaf's span and form
        for tree, source in zip_longest(derivations, written, fillvalue=""):
            assert isinstance(tree, Tree) and isinstance(source, str)
            leaves = tree.leaves()
            if any(_key(leaf) not in self._of for leaf in leaves):
                for leaf, span in zip(leaves, characters(leaves, text, source), strict=True):
                    word = _Word(text[span[0] : span[1]], span[0]) if span else _Word(leaf.form, -1)
                    self._of.setdefault(_key(leaf), word)
        at: dict[int, _Word] = {}  # by chart vertex, from the narrowest leaves
        for (start, end, _), word in sorted(self._of.items(), key=lambda x: (x[0][1] - x[0][0], x)):
            places, parts = range(start, end), word.split()
            if len(parts) != len(places):  # then it can be told only as a whole
                parts = [word._replace(form="")] * len(places)
                if not any(place in at for place in places):
                    parts[:1] = [word]
            at = dict(zip(places, parts, strict=False)) | at
        self._at = dict(sorted(at.items()))

    @classmethod
    def of(cls, parses: Sequence[Parse], text: str) -> "Words":
        return cls([p.derivation for p in parses], text, [p.result.derivation for p in parses])

    @property
    def characters(self) -> tuple[Characters, ...]:
        """Of the word after each chart vertex. One that is not in the text has none."""
        spans, last = [], (0, 0)
        for place in range(max(self._at, default=-1) + 1):
            form, offset = self._at.get(place, ("", -1))
            if form:  # or else it is the rest of the word before
                last = (offset, offset + len(form)) if offset >= 0 else (0, 0)
            spans.append(last)
        return tuple(spans)

    def in_text(self, text: str) -> list[tuple[str, str]]:
        """The text in pieces, each with the span of its word, as in "2 3", if it is one."""
        pieces, reached = [], 0
        for (start, end), same in groupby(enumerate(self.characters), lambda pair: pair[1]):
            if reached <= start < end:
                places = [place for place, _ in same]
                pieces += [
                    (text[reached:start], ""),
                    (text[start:end], f"{places[0]} {places[-1] + 1}"),
                ]
                reached = end
        return [*pieces, (text[reached:], "")]

    def between(self, start: int, end: int) -> str:
        phrase, reached = "", None
        for place, (form, offset) in self._at.items():
            if form and start <= place < end:
                phrase += form if offset == reached else f" {form}"
                reached = offset + len(form) if offset >= 0 else None
        return phrase.strip()

    def around(self, start: int, end: int) -> tuple[str, str, str]:
        """Before a span, inside it and after it. A root symbol's span is the whole."""
        last = max(self._at, default=0) + 1
        if start < 0:
            start, end = 0, last
        return self.between(0, start), self.between(start, end), self.between(end, last)

    def put_in(self, derivation: Tree, labelled: Tree | None = None) -> Tree:
        """The derivation with these words at its leaves, or else its `labelled` tree with them."""
        words = [
            self._of[_key(leaf)].form
            if _key(leaf) in self._of
            else self.between(leaf.start, leaf.end)
            for leaf in derivation.leaves()
        ]
        tree = labelled or derivation
        return _with_forms(tree, iter(words)) if len(tree.leaves()) == len(words) else tree


def brief(phrase: str) -> str:
    """A long phrase by its ends."""
    words = phrase.split()
    return " ".join([*words[:3], "…", *words[-3:]] if len(words) > 8 else words)


def characters(leaves: Sequence[Tree], text: str, written: str = "") -> list[Characters | None]:
    """Where each leaf is in the text: by its tokens' offsets, or else by its spelling."""
    given = _offsets(written, text) if "+FROM" in written else []
    if len(given) != len(leaves):
        given = [None] * len(leaves)
    # The pieces of a word that the grammar has split all keep the offsets of the whole.
    spans = list(given)
    for k, (one, other) in enumerate(pairwise(given)):
        if one and other and one[1] > other[0]:
            spans[k] = spans[k + 1] = None
    if not all(spans):
        spelt = _spelt([leaf.form for leaf in leaves], text)
        spans = [
            offsets or alike or all_
            for offsets, alike, all_ in zip(spans, spelt, given, strict=True)
        ]
    # One leaf between two that were found, such as a number's placeholder, has what lies between.
    bounds = [(0, 0), *spans, (len(text), len(text))]
    for k, (before, span, after) in enumerate(zip(bounds, spans, bounds[2:], strict=False)):
        if before and after and not span and len(spans) > 1:
            spans[k] = _stripped(text, before[1], after[0])
    # A token that the grammar has rewritten can end too early.
    for k, (span, after) in enumerate(pairwise([*spans, bounds[-1]])):
        if span and after and (rest := re.match(r"\w+", text[span[1] : after[0]])):
            spans[k] = span[0], span[1] + rest.end()
    return spans


def _offsets(written: str, text: str) -> list[Characters | None]:
    spans = []
    for leaf in read_udf(unescape(written)).preterminals():
        tokens = " ".join(token.tfs for word in leaf.daughters for token in word.tokens)
        ends = list(map(int, _OFFSET.findall(tokens)))
        spans.append(_stripped(text, min(ends, default=0), max(ends, default=0)))
    return spans


def _spelt(forms: list[str], text: str) -> list[Characters | None]:
    """Each form that the text has letter for letter, whatever their case and their spaces."""
    places = [at for at, letter in enumerate(text) if not letter.isspace()]
    forms = ["".join(form.split()) for form in forms]
    ours, theirs = [c.lower() for c in "".join(forms)], [text[at].lower() for at in places]
    blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    spans: list[Characters | None] = []
    for start, end in pairwise([0, *accumulate(map(len, forms))]):
        shifts = [b - a for a, b, size in blocks if a <= start < end <= a + size]
        spans.append(next(((places[start + s], places[end + s - 1] + 1) for s in shifts), None))
    return spans


def _stripped(text: str, start: int, end: int) -> Characters | None:
    if not (word := text[start:end].strip()):
        return None
    start = text.index(word, start)
    return start, start + len(word)


def _key(leaf: Tree) -> tuple[int, int, str]:
    return leaf.start, leaf.end, leaf.form


def _with_forms(tree: Tree, forms: Iterator[str]) -> Tree:
    if not tree.children:
        return tree._replace(form=next(forms))
    return tree._replace(children=tuple(_with_forms(child, forms) for child in tree.children))
