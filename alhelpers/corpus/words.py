"""A sentence's own words. A derivation's leaves may hold lemmas, or be in lower case."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, pairwise, zip_longest

from alhelpers.corpus.parses import Parse
from alhelpers.corpus.profile import unescape
from alhelpers.corpus.trees import Tree, read_udf

Characters = tuple[int, int]  # from, and up to
_OFFSET = re.compile(r'\+(?:FROM|TO) (?:#\d+=)?\\*"(\d+)')


class Words:
    """The words of `text` under the leaves of its `derivations`.

    `written` has the derivations as their table holds them, where tokens may give their offsets.
    """

    def __init__(self, derivations: Iterable[Tree], text: str = "", written: Iterable[str] = ()):
        self._of: dict[tuple[int, int, str], str] = {}  # by a leaf's span and form
        self._joined: set[int] = set()  # the vertices at which the text has no space
        for tree, source in zip_longest(derivations, written, fillvalue=""):
            assert isinstance(tree, Tree) and isinstance(source, str)
            leaves = tree.leaves()
            if any(_key(leaf) not in self._of for leaf in leaves):
                self._learn(leaves, text, characters(leaves, text, source))
        self._at: dict[int, str] = {}
        for (start, end, _), own in sorted(self._of.items(), key=lambda x: (x[0][1] - x[0][0], x)):
            places, parts = range(start, end), own.split()
            if len(parts) != len(places):  # then it can be told only as a whole
                whole = not any(place in self._at for place in places)
                parts = [own if whole and place == start else "" for place in places]
            for place, part in zip(places, parts, strict=True):
                self._at.setdefault(place, part)

    @classmethod
    def of(cls, parses: Sequence[Parse], text: str) -> "Words":
        return cls([p.derivation for p in parses], text, [p.result.derivation for p in parses])

    def between(self, start: int, end: int) -> str:
        inside = [(at, word) for at, word in sorted(self._at.items()) if word and start <= at < end]
        return "".join(word if at in self._joined else f" {word}" for at, word in inside).strip()

    def around(self, start: int, end: int) -> tuple[str, str, str]:
        """Before a span, inside it and after it. A root symbol's span is the whole."""
        last = max(self._at, default=0) + 1
        if start < 0:
            start, end = 0, last
        return self.between(0, start), self.between(start, end), self.between(end, last)

    def put_in(self, derivation: Tree, labelled: Tree | None = None) -> Tree:
        """The derivation with these words at its leaves, or else its `labelled` tree with them."""
        words = [self._of[_key(leaf)] for leaf in derivation.leaves()]
        tree = labelled or derivation
        return _with_forms(tree, iter(words)) if len(tree.leaves()) == len(words) else tree

    def _learn(self, leaves: list[Tree], text: str, found: list[Characters | None]) -> None:
        for leaf, own, before in zip(leaves, found, [None, *found], strict=False):
            self._of.setdefault(_key(leaf), text[own[0] : own[1]] if own else leaf.form)
            if own and before and before[1] == own[0]:
                self._joined.add(leaf.start)


def characters(leaves: Sequence[Tree], text: str, written: str = "") -> list[Characters | None]:
    """Where each leaf is in the text: by its tokens' offsets, or else by its spelling."""
    given = _offsets(written, text) if "+FROM" in written else []
    if len(given) != len(leaves):
        given = [None] * len(leaves)
    # The pieces of a word that the grammar has split all keep the offsets of the whole.
    found = list(given)
    for k, (one, other) in enumerate(pairwise(given)):
        if one and other and one[1] > other[0]:
            found[k] = found[k + 1] = None
    if not all(found):
        spelt = _spelt([leaf.form for leaf in leaves], text)
        found = [own or alike or all_ for own, alike, all_ in zip(found, spelt, given, strict=True)]
    # One leaf between two that were found, such as a number's placeholder, has what lies between.
    bounds = [(0, 0), *found, (len(text), len(text))]
    for k, (before, own, after) in enumerate(zip(bounds, found, bounds[2:], strict=False)):
        if before and after and not own and len(found) > 1:
            found[k] = _stripped(text, before[1], after[0])
    # A token that the grammar has rewritten can end too early.
    for k, (own, after) in enumerate(pairwise([*found, bounds[-1]])):
        if own and after and (rest := re.match(r"\w+", text[own[1] : after[0]])):
            found[k] = own[0], own[1] + rest.end()
    return found


def _offsets(written: str, text: str) -> list[Characters | None]:
    found = []
    for leaf in read_udf(unescape(written)).preterminals():
        tokens = " ".join(token.tfs for word in leaf.daughters for token in word.tokens)
        ends = list(map(int, _OFFSET.findall(tokens)))
        found.append(_stripped(text, min(ends, default=0), max(ends, default=0)))
    return found


def _spelt(forms: list[str], text: str) -> list[Characters | None]:
    """Each form that the text has letter for letter, whatever their case and their spaces."""
    places = [at for at, letter in enumerate(text) if not letter.isspace()]
    forms = ["".join(form.split()) for form in forms]
    ours, theirs = [c.lower() for c in "".join(forms)], [text[at].lower() for at in places]
    blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    found: list[Characters | None] = []
    for start, end in pairwise([0, *accumulate(map(len, forms))]):
        shifts = [b - a for a, b, size in blocks if a <= start < end <= a + size]
        found.append(next(((places[start + s], places[end + s - 1] + 1) for s in shifts), None))
    return found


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
