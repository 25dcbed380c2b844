"""Annotating one sentence: each answer narrows its parses."""

import itertools
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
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
    parses: np.ndarray  # those left that have just these, best first; of a forest, the one on show
    probability: float
    size: int  # how many they are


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
        self._log_p, self.total = log_p, len(log_p)
        found, holds = discriminants(derivations)
        self.finer, has = finer(derivations, holds)
        self._found, self._holds = found + self.finer, np.hstack([holds, has])
        self._column = {discriminant: k for k, discriminant in enumerate(self._found)}
        self._start(derivations, words or Words(derivations))

    def _start(self, derivations: Sequence[Tree], words: Words) -> None:
        self.derivations, self.words = list(derivations), words
        self.decisions: list[Answer] = []
        self.follow: dict[Answer, list[Answer]] = {}  # what else a chosen option settled, for free
        self.saved: int | None = None  # the parse that was preferred when it was opened
        self.previous: int | None = None  # the parse on show before the last step
        self.looks: list[Look] = []
        self._restored: dict[Answer, tuple[Decision, np.ndarray]] = {}
        self._steps: list[_Step] = []
        self._passed, self._since = 0, time.monotonic()
        self.carried = False  # whether it began with the answers of a tree that is gone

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
    def count(self) -> int:
        """How many parses are left."""
        return len(self.remaining)

    @property
    def place(self) -> int | None:
        """Of the parse on show among those, if that is known."""
        return self._passed % self.count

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

    def over(self, span: tuple[int, int], option: Option) -> list[list[Tree]]:
        """The nodes over a span, in each of an option's parses."""
        return [self._chains[k].get(span, []) for k in option.parses]

    def questions(self) -> list[Question]:
        """The open discriminants. The less the model can guess an answer, the earlier it stands."""
        questions = []
        for span, options in self._options():
            words = self.words.around(*span)
            for discriminant in sorted({d for option in options for d in option.has}):
                having = [option for option in options if discriminant in option.has]
                yes = min(sum(option.probability for option in having), 1.0)
                questions.append(Question(discriminant, words, yes, sum(o.size for o in having)))
        p = np.array([question.probability for question in questions])
        width = [q.discriminant.end - q.discriminant.start for q in questions]
        return [questions[k] for k in np.lexsort((width, -np.round(entr(p) + entr(1 - p), 9)))]

    def choices(self) -> list[Choice]:
        """The open discriminants by span. The less the model can guess, the earlier one stands."""
        choices = [
            Choice(*span, sorted(options, key=lambda option: -option.probability))
            for span, options in self._options()
        ]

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
        has, left, answers = choice.options[option].has, choice.options, []

        def agreeing_on(d: Discriminant) -> list[Option]:
            return [other for other in left if (d in other.has) == (d in has)]

        while open_ := [d for d in sorted(offered[0]) if len(agreeing_on(d)) < len(left)]:
            best = min(open_, key=lambda d: (d not in has, sum(o.size for o in agreeing_on(d))))
            answers.append((best, best in has))
            left = agreeing_on(best)
        self._step("choose", f"the choice for “{self.words.around(choice.start, choice.end)[1]}”")
        self._add(answers[0], answers[1:])

    def remove(self, *decisions: Answer) -> None:
        """Withdraw some answers. The others stand."""
        self._step("remove", "the removal of answers")
        self.decisions, self._passed = [d for d in self.decisions if d not in decisions], 0

    def show(self, parse: int) -> None:
        """Put one parse on show, and withdraw the answers that rule it out."""
        self.remove(*(d for d in self.decisions if not self._is_kept(self.keeps(d), parse)))
        self._put_on_show(parse)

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
        for made in decisions:
            answer = _as_answer(made)
            self._restored[answer] = made, self._meeting(made, preferred)
            self.decisions.append(answer)
        if preferred is not None:
            self.saved = preferred
            self._put_on_show(preferred)

    def carry(self, decisions: Sequence[Decision]) -> None:
        """Start from the answers of a save whose tree is gone, as an update in FFTB does.

        The annotator's own come first. An inferred one is kept if it still rules something out.
        """
        self.restore([made for made in decisions if made.state in (YES, NO)], None)
        for made in decisions:
            if _as_answer(made) not in self.decisions:
                before = self.count
                self.restore([made], None)
                if self.count == before:
                    del self._restored[self.decisions.pop()]
        self.carried = True

    def rows(self) -> list[Row]:
        """The decisions, as rows of the `decision` table."""
        rows: list[Row] = []
        for discriminant, answer in self.decisions:
            row = self._row(discriminant, YES if answer else NO)
            if (discriminant, answer) in self._restored:
                made, keeps = self._restored[discriminant, answer]
                if keeps.all() and self.saved not in (None, self.shown):
                    continue  # nothing says that it is true of the new tree
                row |= {"d-state": made.state, "d-type": made.kind, "d-key": made.key}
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

    @cached_property
    def _chains(self) -> list[dict[tuple[int, int], list[Tree]]]:
        return [chains(tree) for tree in self.derivations]

    def _options(self) -> Iterator[tuple[tuple[int, int], list[Option]]]:
        """Each span that has open discriminants."""
        remaining, spans = self.remaining, defaultdict(list)
        holds, p = self._holds[remaining], softmax(self._log_p[remaining])
        for k in np.flatnonzero(holds.any(axis=0) & ~holds.all(axis=0)):
            spans[self._found[k][:2]].append(k)
        for span, columns in spans.items():
            alike = defaultdict(list)
            for place, row in enumerate(holds[:, columns].tolist()):
                alike[tuple(self._found[k] for k in itertools.compress(columns, row))].append(place)
            own = [
                Option([*d], remaining[at], float(p[at].sum()), len(at)) for d, at in alike.items()
            ]
            yield span, own

    def _meeting(self, made: Decision, preferred: int | None) -> np.ndarray:
        """What a saved decision keeps: all, if it cannot be applied."""
        over = [own.get((made.start, made.end), []) for own in self._chains]
        typed = any(leaf.label != leaf.entry for leaf in self.derivations[0].leaves())
        meets = agreeing(made, over, [] if preferred is None else over[preferred], typed)
        if made.kind == OTHER and _as_answer(made)[0] in self._column:
            meets = self._agrees(_as_answer(made)).tolist()
        needed = self.remaining if preferred is None else [preferred]
        if meets is None or not any(meets[k] for k in needed):
            return np.ones(len(over), bool)
        return np.array(meets)

    def _is_kept(self, kept: np.ndarray, parse: int) -> bool:
        return bool(kept[parse])

    def _put_on_show(self, parse: int) -> None:
        self._passed = self.remaining.tolist().index(parse)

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


def _as_answer(made: Decision) -> Answer:
    lexical = made.kind in (ENTRY, LEXICAL_TYPE)
    return Discriminant(made.start, made.end, made.key.lower(), lexical), made.yes
