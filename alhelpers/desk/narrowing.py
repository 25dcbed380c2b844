"""Annotating one sentence: each yes or no on a discriminant narrows its parses."""

import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import entr, softmax

from alhelpers.corpus.annotations import NO, YES
from alhelpers.corpus.discriminants import Discriminant, discriminants, words
from alhelpers.corpus.trees import Tree
from alhelpers.corpus.writing import Row
from alhelpers.errors import AlhelpersError


class Question(NamedTuple):
    discriminant: Discriminant
    words: tuple[str, str, str]  # before its span, inside it, and after it
    probability: float  # of a yes, given the decisions so far
    parses: int  # left after a yes


class Narrowing:
    """`log_p` is the model's opinion of each of the `derivations`."""

    def __init__(self, derivations: Sequence[Tree], log_p: np.ndarray):
        self.derivations, self._log_p = derivations, log_p
        self._found, self._holds = discriminants(derivations)
        self._column = {discriminant: k for k, discriminant in enumerate(self._found)}
        self.decisions: list[tuple[Discriminant, bool]] = []
        self._passed = 0

    @property
    def remaining(self) -> np.ndarray:
        """The parses that agree with every decision, best first."""
        left = np.ones(len(self._log_p), dtype=bool)
        for discriminant, answer in self.decisions:
            left &= self._holds[:, self._column[discriminant]] == answer
        parses = np.flatnonzero(left)
        return parses[np.argsort(-self._log_p[parses], kind="stable")]

    @property
    def shown(self) -> int:
        """The parse that accepting would choose: the best remaining one, unless passed over."""
        remaining = self.remaining
        return int(remaining[self._passed % len(remaining)])

    def questions(self) -> list[Question]:
        """The open discriminants. The less the model can guess an answer, the earlier it stands."""
        remaining = self.remaining
        holds = self._holds[remaining]
        yes, count = np.clip(softmax(self._log_p[remaining]) @ holds, 0, 1), holds.sum(axis=0)
        information = np.round(entr(yes) + entr(1 - yes), 9)
        width = [d.end - d.start for d in self._found]
        tree = self.derivations[self.shown]

        def around(d: Discriminant) -> tuple[str, str, str]:
            return (
                words(tree, 0, d.start),
                words(tree, d.start, d.end),
                words(tree, d.end, sys.maxsize),
            )

        return [
            Question(self._found[k], around(self._found[k]), float(yes[k]), int(count[k]))
            for k in np.lexsort((width, -information))
            if 0 < count[k] < len(remaining)
        ]

    def decide(self, discriminant: Discriminant, answer: bool) -> None:
        if all(question.discriminant != discriminant for question in self.questions()):
            raise AlhelpersError(f"{discriminant} is not open. Decide one of `questions()`.")
        self.decisions.append((discriminant, answer))
        self._passed = 0

    def undo(self) -> None:
        self.decisions.pop()
        self._passed = 0

    def show_next(self) -> None:
        """Some parses differ in nothing that a discriminant can name, such as their root."""
        self._passed += 1

    def rows(self) -> list[Row]:
        """The decisions, as rows of the `decision` table."""
        return [d.row() | {"d-state": YES if answer else NO} for d, answer in self.decisions]
