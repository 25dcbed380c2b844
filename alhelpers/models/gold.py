"""Which of each sentence's parses are right.

`gold` has an entry for each sentence: the place of its one right parse, or else a tuple of places.
That may be empty. In a forest too large to list, it is an object that holds the tree.
"""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from alhelpers.errors import AlhelpersError


def places(entry: Any) -> tuple[int, ...]:
    return entry if isinstance(entry, tuple) else (entry,)


def as_gold(gold: Iterable[Any]) -> np.ndarray:
    """An array of integers if each sentence has one right parse, and else of tuples."""
    if isinstance(gold, np.ndarray) and gold.dtype != object:
        return gold.astype(np.int64)
    given = list(gold)
    if _has_trees(given):
        return np.fromiter(given, object, len(given))
    each = [places(entry) for entry in given]
    if all(len(own) == 1 for own in each):
        return np.array(each, np.int64).ravel()
    return np.fromiter(each, object, len(each))


def _has_trees(gold: Any) -> bool:
    return getattr(gold, "dtype", object) != np.int64 and any(hasattr(own, "tree") for own in gold)


def is_right(gold: Iterable[Any], parses: np.ndarray) -> np.ndarray:
    """A flag for each parse of the sentences, end to end."""
    chosen, owner = as_gold(gold), np.arange(len(parses))
    if chosen.dtype == object:
        owner = np.repeat(owner, [len(own) for own in chosen])
        chosen = np.fromiter(chain.from_iterable(chosen), np.int64)
    if np.any((chosen < 0) | (chosen >= parses[owner])):
        raise AlhelpersError("A preferred parse is out of range. Give its place, from 0.")
    flags = np.zeros(parses.sum(), bool)
    flags[(np.cumsum(parses) - parses)[owner] + chosen] = True
    return flags


def count_right(gold: Iterable[Any], parses: np.ndarray) -> np.ndarray:
    if _has_trees(gold := as_gold(gold)):
        return np.ones(len(parses), int)
    return np.add.reduceat(is_right(gold, parses), np.cumsum(parses) - parses, dtype=int)


def teaches(gold: Iterable[Any], parses: np.ndarray) -> np.ndarray:
    """Which sentences have both a right parse and a wrong one."""
    right = count_right(gold, parses)
    return (right > 0) & (right < parses)
