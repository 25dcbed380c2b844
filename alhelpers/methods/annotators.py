"""Annotators: what it takes to find one sentence's preferred parse.

An annotator is a function from a `Task` to an `Effort`. Those here end at the preferred parse, so
they change what a sentence costs and never what the models learn. One that may end at another
returns that parse's place as a third number.
"""

import typing
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from alhelpers.errors import AlhelpersError, name_of
from alhelpers.numerics.arithmetic import exps
from alhelpers.simulation import Dataset, Protocol, Run


class Recorded(typing.Protocol):
    """What a corpus has recorded of a sentence whose parses are listed: so many of them."""

    def keeping(self, parses: int) -> list[np.ndarray]: ...

    def having(self, parses: int) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Task:
    """One sentence before the annotator. Its parses are numbered from 0."""

    gold: int
    cost: int  # as recorded
    log_p: np.ndarray  # under the ranker, which has learnt only what was paid for before
    rng: np.random.Generator
    record: Recorded

    @cached_property
    def decisions(self) -> list[np.ndarray]:
        """For each recorded decision, in the annotator's order, which parses it keeps."""
        return self.record.keeping(len(self.log_p))

    @cached_property
    def discriminants(self) -> np.ndarray:
        """Which parses have which: booleans, (discriminants, parses)."""
        return self.record.having(len(self.log_p))

    def all_parses(self) -> np.ndarray:
        return np.ones(len(self.log_p), bool)

    def best(self, left: np.ndarray) -> int:
        """The parse on show: the ranker's best among those that are left."""
        return int(self._ranking[left[self._ranking]][0])

    @cached_property
    def _ranking(self) -> np.ndarray:
        # Ties are drawn, since a parser's own order may favour the preferred parse.
        return np.lexsort((self.rng.random(len(self.log_p)), -self.log_p.round(9)))


class Effort(NamedTuple):
    decisions: int  # with one for accepting the result
    rejected: int = 0  # trees that were shown and turned down


Annotator = Callable[[Task], tuple[int, ...]]


class Replay(Run):
    """A run with another annotator than the recorded one. Its curve also has `rejected`.

    The data's `record` column has each sentence's recorded decisions, which make its `task`.
    """

    def __init__(self, data: Dataset, fold: int, protocol: Protocol, annotator: Annotator):
        super().__init__(data, fold, protocol)
        self.annotator, (self._whims,) = annotator, self.rng.spawn(1)
        self._rejected = np.zeros(len(self.train), object)  # in whatever numbers it gives

    def ask_annotator(self, batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The ranker whose parses are proposed has not learnt the batch yet."""
        costs, answers = super().ask_annotator(batch)
        parses, records = (self.train.sentences[c].to_numpy()[batch] for c in ("parses", "record"))
        decisions = []
        for k, belief in enumerate(self.ensemble.predict("product", batch).each()):
            effort = self.annotator(records[k].task(answers[k], costs[k], belief, self._whims))
            if np.shape(effort) == (3,) and effort[2] in range(parses[k]):
                answers[k], effort = effort[2], effort[:2]
            if np.shape(effort) != (2,) or not effort[0] > 0 <= effort[1]:
                raise AlhelpersError(
                    f"The annotator {name_of(self.annotator)} must return two numbers: its "
                    "decisions, which are more than 0, and the trees that it rejected. A third may "
                    "give the place of the parse that it ends at."
                )
            decisions.append(effort[0])
            self._rejected[batch[k]] = effort[1]
        return np.array(decisions), answers

    def spent(self) -> dict[str, float]:
        return super().spent() | {"rejected": self._rejected[~self.in_pool].sum()}


def recorded(task: Task) -> Effort:
    """The annotator as the treebank records them, who was shown no tree."""
    return Effort(task.cost)


def assisted(task: Task) -> Effort:
    """Accepts the tree on show, or makes the first recorded decision that rules it out."""
    left, rejected = task.all_parses(), 0
    while (shown := task.best(left)) != task.gold:
        rejected += 1
        against = next((kept for kept in task.decisions if not kept[shown]), None)
        if against is None:
            return Effort(task.cost, rejected)
        left &= against
    return Effort(rejected + 1, rejected)


def in_order(task: Task) -> Effort:
    """Makes the recorded decisions in their order, and stops once the tree on show is right."""
    left, seen = task.all_parses(), set[int]()
    for made, kept in enumerate([left, *task.decisions]):
        left = left & kept
        if (shown := task.best(left)) == task.gold:
            return Effort(made + 1, len(seen))
        seen.add(shown)
    return Effort(task.cost, len(seen))


def at_random(task: Task) -> Effort:
    """Simulated: confirms true discriminants at random until one parse is left."""

    def pick(undecided: np.ndarray, left: np.ndarray) -> int:
        true = np.flatnonzero(undecided[:, task.gold])
        return int(task.rng.choice(true if len(true) else len(undecided)))

    return _narrow(task, pick)


def by_uncertainty(task: Task) -> Effort:
    """Simulated: answers what the ranker is least sure of, until one parse is left."""

    def pick(undecided: np.ndarray, left: np.ndarray) -> int:
        p = exps(task.log_p[left] - task.log_p[left].max())
        yes = (undecided[:, left] * p).sum(axis=1) / p.sum()
        return int(np.argmin(abs(yes - 0.5)))

    return _narrow(task, pick)


def _narrow(task: Task, pick: Callable[[np.ndarray, np.ndarray], int]) -> Effort:
    left, undecided, made = task.all_parses(), task.discriminants, 0
    while True:
        undecided = undecided[(undecided[:, left] != undecided[:, [task.gold]]).any(axis=1)]
        if not len(undecided):
            return Effort(made + 1)
        holds = undecided[pick(undecided, left)]
        left, made = left & (holds == holds[task.gold]), made + 1
