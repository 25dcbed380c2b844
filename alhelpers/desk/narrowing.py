"""Annotating one sentence: each answer narrows its parses."""

import itertools
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr, softmax

from alhelpers.corpus.annotations import INFERRED_NO, INFERRED_YES, NO, YES
from alhelpers.corpus.decisions import Decision, agreeing
from alhelpers.corpus.discriminants import (
    ENTRY,
    LEXICAL_TYPE,
    OTHER,
    Discriminant,
    chains,
    discriminants,
    finer,
)
from alhelpers.corpus.trees import Tree
from alhelpers.corpus.words import Words
from alhelpers.corpus.writing import Row
from alhelpers.errors import AlhelpersError

Answer = tuple[Discriminant, bool]
_TURN = "the change of tree"
moments = itertools.count()  # which orders the actions on all sentences, for undoing them


class Question(NamedTuple):
    discriminant: Discriminant
    words: tuple[str, str, str]  # before its span, inside it, and after it
    probability: float  # of a yes, given the decisions so far
    parses: int  # left after a yes


class Option(NamedTuple):
    """One analysis of a span, or the lack of any."""

    has: list[Discriminant]  # of the span's open ones
    parses: np.ndarray  # those left that have just these, best first
    probability: float


class Choice(NamedTuple):
    """The rival analyses of one span, the likeliest first. Each parse that is left has one."""

    start: int
    end: int
    options: list[Option]


class Look(NamedTuple):
    """A parse was on show for some time, until the annotator took an action."""

    parse: int
    seconds: float
    action: str


class _Step(NamedTuple):
    name: str
    moment: int
    before: tuple[list[Answer], int, dict, dict]


class Narrowing:
    """`log_p` is the model's opinion of each of the `derivations`."""

    def __init__(self, derivations: Sequence[Tree], log_p: np.ndarray, words: Words | None = None):
        self.derivations, self._log_p, self.words = derivations, log_p, words or Words(derivations)
        found, holds = discriminants(derivations)
        self.finer, has = finer(derivations, holds)
        self._found, self._holds = found + self.finer, np.hstack([holds, has])
        self._column = {discriminant: k for k, discriminant in enumerate(self._found)}
        self.decisions: list[Answer] = []
        self.follow: dict[Answer, list[Answer]] = {}  # what else a chosen option settled, for free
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

    @property
    def moment(self) -> int:
        """When that step was taken, or else -1."""
        return self._steps[-1].moment if self._steps else -1

    def keeps(self, decision: Answer) -> np.ndarray:
        """Which parses agree with it."""
        if decision in self._restored:
            return self._restored[decision][1]
        answers = decision, *self.follow.get(decision, ())
        return np.all([self._agrees(answer) for answer in answers], axis=0)

    def has(self, discriminant: Discriminant) -> np.ndarray:
        """Which parses have it."""
        return self._holds[:, self._column[discriminant]]

    def questions(self) -> list[Question]:
        """The open discriminants. The less the model can guess an answer, the earlier it stands."""
        remaining = self.remaining
        holds = self._holds[remaining]
        yes, count = np.clip(softmax(self._log_p[remaining]) @ holds, 0, 1), holds.sum(axis=0)
        information = np.round(entr(yes) + entr(1 - yes), 9)
        width = [d.end - d.start for d in self._found]
        return [
            Question(
                self._found[k], self.words.around(*self._found[k][:2]), float(yes[k]), int(count[k])
            )
            for k in np.lexsort((width, -information))
            if 0 < count[k] < len(remaining)
        ]

    def choices(self) -> list[Choice]:
        """The open discriminants by span. The less the model can guess, the earlier one stands."""
        remaining, spans = self.remaining, defaultdict(list)
        holds, p = self._holds[remaining], softmax(self._log_p[remaining])
        for k in np.flatnonzero(holds.any(axis=0) & ~holds.all(axis=0)):
            spans[self._found[k][:2]].append(k)
        choices = []
        for span, columns in spans.items():
            alike = defaultdict(list)
            for place, row in enumerate(holds[:, columns].tolist()):
                alike[tuple(itertools.compress(columns, row))].append(place)
            options = [
                Option([self._found[k] for k in has], remaining[places], float(p[places].sum()))
                for has, places in alike.items()
            ]
            choices.append(Choice(*span, sorted(options, key=lambda option: -option.probability)))

        def order(choice: Choice) -> tuple[float, int, int]:
            doubt = entr([min(option.probability, 1) for option in choice.options]).sum()
            return -round(doubt, 9), choice.end - choice.start, choice.start

        return sorted(choices, key=order)

    def decide(self, discriminant: Discriminant, answer: bool) -> None:
        if all(question.discriminant != discriminant for question in self.questions()):
            raise AlhelpersError(f"{discriminant} is not open. Decide one of `questions()`.")
        word = "yes" if answer else "no"
        self._step(word, f"the {word} to {discriminant.name}")
        self._add((discriminant, answer), [])

    def choose(self, choice: Choice, option: int) -> None:
        """Keep the parses of one option. That is one decision, however many answers it implies."""
        offered = [{d for own in c.options for d in own.has} for c in (choice, *self.choices())]
        if offered[0] not in offered[1:]:
            raise AlhelpersError("That choice is not open. Make one of `choices()`.")
        has, left, answers = choice.options[option].has, self.remaining, []
        while open_ := [d for d in sorted(offered[0]) if (self.has(d)[left] != (d in has)).any()]:
            best = min(open_, key=lambda d: (d not in has, self._agrees((d, d in has))[left].sum()))
            answers.append((best, best in has))
            left = left[self._agrees(answers[-1])[left]]
        self._step("choose", f"the choice for “{self.words.around(choice.start, choice.end)[1]}”")
        self._add(answers[0], answers[1:])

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
        self.decisions, self._passed, self._restored, self.follow = self._steps.pop().before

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
                meets = self._agrees(answer).tolist()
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
            row = self._row(discriminant, YES if answer else NO)
            if (discriminant, answer) in self._restored:
                made, keeps = self._restored[discriminant, answer]
                if keeps.all() and self.saved not in (None, self.shown):
                    continue  # nothing says that it is true of the new tree
                row |= {"d-type": made.kind, "d-key": made.key}
            rows.append(row)
            for other, yes in self.follow.get((discriminant, answer), ()):
                rows.append(self._row(other, INFERRED_YES if yes else INFERRED_NO))
        return rows

    def note(self, action: str) -> None:
        """End the look at the tree on show."""
        now, self.previous = time.monotonic(), self.shown
        self.looks.append(Look(self.shown, now - self._since, action))
        self._since = now

    def resume(self) -> None:
        """Start the clock again, after other sentences were on show."""
        self._since, self.previous = time.monotonic(), None

    def _agrees(self, answer: Answer) -> np.ndarray:
        return self.has(answer[0]) == answer[1]

    def _add(self, answer: Answer, follow: list[Answer]) -> None:
        self._restored = {old: own for old, own in self._restored.items() if old != answer}
        self.follow = self.follow | {answer: follow}
        self.decisions = [*(old for old in self.decisions if old != answer), answer]
        self._passed = 0

    def _row(self, discriminant: Discriminant, state: int) -> dict[str, Any]:
        row = discriminant.row() | {"d-state": state}
        if discriminant in self.finer:
            row["d-type"] = ENTRY if discriminant.lexical else OTHER
        return row

    def _step(self, action: str, name: str) -> None:
        self.note(action)
        now, before = next(moments), (self.decisions, self._passed, self._restored, self.follow)
        if name == self.undoes == _TURN and now == self.moment + 1:
            before = self._steps.pop().before  # leafing through the trees is one step
        self._steps.append(_Step(name, now, before))
