"""Which of each sentence's parses are right.

`gold` has an entry for each sentence: the place of its one right parse, or else a tuple of places.
That may be empty. In a forest too large to list, it is an object that holds the tree.
"""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from alhelpers.errors import AlhelpersError


class Graded(tuple):
    """The places of the best candidates of an item, which also has the `grades` of all."""

    grades: np.ndarray

    @classmethod
    def of(cls, grades: np.ndarray) -> "Graded":
        best = cls(np.flatnonzero(grades == grades.max()).tolist())
        best.grades = grades
        return best

    def __repr__(self) -> str:
        return f"Graded({self.grades.tolist()})"


def grades_of(gold: np.ndarray) -> np.ndarray | None:
    """Of the items' candidates, end to end, if they have any."""
    if len(gold) and isinstance(gold[0], Graded):
        return np.concatenate([entry.grades for entry in gold])
    return None


def places(entry: Any) -> tuple:
    return entry if isinstance(entry, tuple) else (entry,)


def as_gold(gold: Iterable[Any]) -> np.ndarray:
    """An array of integers if each sentence has one right place, and else of objects."""
    if isinstance(gold, np.ndarray) and gold.dtype != object:
        return gold.astype(np.int64)
    entries = [places(entry) for entry in gold]
    if any(len(entry) != 1 or isinstance(entry, Graded) for entry in entries):
        return np.fromiter(entries, object, len(entries))
    single = [entry for (entry,) in entries]
    listed = all(isinstance(entry, int | np.integer) for entry in single)
    return np.fromiter(single, np.int64 if listed else object, len(single))


def count_right(gold: Iterable[Any]) -> np.ndarray:
    gold = as_gold(gold)
    if gold.dtype != object:
        return np.ones(len(gold), int)
    return np.array([len(places(entry)) for entry in gold], int)


def is_right(gold: Iterable[Any], parses: np.ndarray) -> np.ndarray:
    """A flag for each parse of the sentences, end to end."""
    chosen, sentence = as_gold(gold), np.arange(len(parses))
    if chosen.dtype == object:
        sentence = np.repeat(sentence, count_right(chosen))
        chosen = np.fromiter(chain.from_iterable(chosen), np.int64)
    if np.any((chosen < 0) | (chosen >= parses[sentence])):
        raise AlhelpersError("A preferred parse is out of range. Give its place, from 0.")
    flags = np.zeros(parses.sum(), bool)
    flags[(np.cumsum(parses) - parses)[sentence] + chosen] = True
    return flags


def teaches(gold: Iterable[Any], parses: np.ndarray) -> np.ndarray:
    """Which sentences have both a right parse and a wrong one."""
    right = count_right(gold)
    return (right > 0) & (right < parses)
