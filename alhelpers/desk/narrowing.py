"""Annotating one sentence: each yes or no on a discriminant narrows its parses."""

import sys
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import entr, softmax

from alhelpers.corpus.annotations import NO, YES
from alhelpers.corpus.decisions import Decision, agreeing
from alhelpers.corpus.discriminants import (
    ENTRY,
    LEXICAL_TYPE,
    OTHER,
    Discriminant,
    Tokens,
    chains,
    discriminants,
    finer,
)
from alhelpers.corpus.trees import Tree
from alhelpers.corpus.writing import Row
from alhelpers.errors import AlhelpersError

Answer = tuple[Discriminant, bool]
_TURN = "the change of tree"


class Question(NamedTuple):
    discriminant: Discriminant
    words: tuple[str, str, str]  # before its span, inside it, and after it
    probability: float  # of a yes, given the decisions so far
    parses: int  # left after a yes


class Group(NamedTuple):
    """Questions that split the remaining parses alike, so that one answer settles all."""

    lead: Question
    alike: list[Question]  # a yes to the lead is a yes to these
    opposite: list[Question]  # and a no to these


class Look(NamedTuple):
    """A parse was on show for some time, until the annotator took an action."""

    parse: int
    seconds: float
    action: str


class _Step(NamedTuple):
    name: str
    decisions: list[Answer]  # before it
    passed: int


class Narrowing:
    """`log_p` is the model's opinion of each of the `derivations`."""

    def __init__(self, derivations: Sequence[Tree], log_p: np.ndarray):
        self.derivations, self._log_p, self.tokens = derivations, log_p, Tokens(derivations)
        found, holds = discriminants(derivations)
        self.finer, has = finer(derivations, holds)
        self._found, self._holds = found + self.finer, np.hstack([holds, has])
        self._column = {discriminant: k for k, discriminant in enumerate(self._found)}
        self.decisions: list[Answer] = []
        self.saved: int | None = None  # the parse that was preferred when it was opened
        self.previous: int | None = None  # the parse on show before the last step
        self.looks: list[Look] = []
        self._restored: dict[Answer, tuple[Decision, np.ndarray]] = {}
        self._steps: list[_Step] = []
        self._passed, self._since = 0, time.monotonic()

    @property
    def remaining(self) -> np.ndarray:
        """The parses that agree with every decision, best first."""
        left = np.ones(len(self._log_p), dtype=bool)
        for decision in self.decisions:
            left &= self.keeps(decision)
        parses = np.flatnonzero(left)
        return parses[np.argsort(-self._log_p[parses], kind="stable")]

    @property
    def shown(self) -> int:
        """The parse that accepting would choose: the best remaining one, unless passed over."""
        remaining = self.remaining
        return int(remaining[self._passed % len(remaining)])

    @property
    def made(self) -> int:
        """How many of the decisions are new, and not from an earlier save."""
        return sum(decision not in self._restored for decision in self.decisions)

    @property
    def undoes(self) -> str:
        """The step that `undo` would take back, if there is one."""
        return self._steps[-1].name if self._steps else ""

    def keeps(self, decision: Answer) -> np.ndarray:
        """Which parses agree with it."""
        if decision in self._restored:
            return self._restored[decision][1]
        return self._holds[:, self._column[decision[0]]] == decision[1]

    def questions(self) -> list[Question]:
        """The open discriminants. The less the model can guess an answer, the earlier it stands."""
        remaining = self.remaining
        holds = self._holds[remaining]
        yes, count = np.clip(softmax(self._log_p[remaining]) @ holds, 0, 1), holds.sum(axis=0)
        information = np.round(entr(yes) + entr(1 - yes), 9)
        width = [d.end - d.start for d in self._found]
        return [
            Question(self._found[k], self._around(self._found[k]), float(yes[k]), int(count[k]))
            for k in np.lexsort((width, -information))
            if 0 < count[k] < len(remaining)
        ]

    def groups(self) -> list[Group]:
        """The questions in their order. A group's lead is true of the tree on show, if any is."""
        remaining, shown = self.remaining, self.shown
        sides: dict[bytes, tuple[list[Question], list[Question]]] = {}
        for question in self.questions():
            holds = self.keeps((question.discriminant, True))
            true, false = sides.setdefault((holds[remaining] == holds[shown]).tobytes(), ([], []))
            (true if holds[shown] else false).append(question)
        pairs = [(true, false) if true else (false, true) for true, false in sides.values()]
        return [Group(side[0], side[1:], other) for side, other in pairs]

    def decide(self, discriminant: Discriminant, answer: bool) -> None:
        if all(question.discriminant != discriminant for question in self.questions()):
            raise AlhelpersError(f"{discriminant} is not open. Decide one of `questions()`.")
        word = "yes" if answer else "no"
        self._restored.pop((discriminant, answer), None)
        self._step(word, f"the {word} to {discriminant.name}")
        self.decisions, self._passed = [*self.decisions, (discriminant, answer)], 0

    def remove(self, *decisions: Answer) -> None:
        """Withdraw some answers. The others stand."""
        self._step("remove", "the removal of answers")
        self.decisions, self._passed = [d for d in self.decisions if d not in decisions], 0

    def show(self, parse: int) -> None:
        """Put one parse on show, and withdraw the answers that rule it out."""
        self.remove(*(decision for decision in self.decisions if not self.keeps(decision)[parse]))
        self._passed = self.remaining.tolist().index(parse)

    def show_next(self) -> None:
        self._step("next", _TURN)
        self._passed += 1

    def show_previous(self) -> None:
        self._step("previous", _TURN)
        self._passed -= 1

    def undo(self) -> None:
        self.note("undo")
        _, self.decisions, self._passed = self._steps.pop()

    def restore(self, decisions: Sequence[Decision], preferred: int | None) -> None:
        """Start from an earlier save. An answer that was made on other parses rules out none."""
        spans = [chains(tree) for tree in self.derivations]
        typed = any(leaf.label != leaf.entry for leaf in self.derivations[0].leaves())
        for made in decisions:
            over = [own.get((made.start, made.end), []) for own in spans]
            meets = agreeing(made, over, [] if preferred is None else over[preferred], typed)
            lexical = made.kind in (ENTRY, LEXICAL_TYPE)
            answer = (
                Discriminant(made.start, made.end, made.key.lower(), lexical),
                made.state == YES,
            )
            if made.kind == OTHER and answer[0] in self._column:
                meets = self.keeps(answer).tolist()
            needed = self.remaining if preferred is None else [preferred]
            if meets is None or not any(meets[k] for k in needed):
                meets = [True] * len(spans)
            self._restored[answer] = made, np.array(meets)
            self.decisions.append(answer)
        if preferred is not None:
            self.saved, self._passed = preferred, self.remaining.tolist().index(preferred)

    def rows(self) -> list[Row]:
        """The decisions, as rows of the `decision` table."""
        rows: list[Row] = []
        for discriminant, answer in self.decisions:
            row = discriminant.row() | {"d-state": YES if answer else NO}
            if discriminant in self.finer:
                row["d-type"] = ENTRY if discriminant.lexical else OTHER
            if (discriminant, answer) in self._restored:
                made, keeps = self._restored[discriminant, answer]
                if keeps.all() and self.saved not in (None, self.shown):
                    continue  # nothing says that it is true of the new tree
                row |= {"d-type": made.kind, "d-key": made.key}
            rows.append(row)
        return rows

    def note(self, action: str) -> None:
        """End the look at the tree on show."""
        now, self.previous = time.monotonic(), self.shown
        self.looks.append(Look(self.shown, now - self._since, action))
        self._since = now

    def resume(self) -> None:
        """Start the clock again, after other sentences were on show."""
        self._since, self.previous = time.monotonic(), None

    def _step(self, action: str, name: str) -> None:
        self.note(action)
        if not name == self.undoes == _TURN:  # leafing through the trees is one step
            self._steps.append(_Step(name, self.decisions, self._passed))

    def _around(self, d: Discriminant) -> tuple[str, str, str]:
        start, end = (d.start, d.end) if d.start >= 0 else (0, sys.maxsize)
        between = self.tokens.between
        return between(0, start), between(start, end), between(end, sys.maxsize)
