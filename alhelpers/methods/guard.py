"""A guard against the bias of uncertainty sampling.

A sentence with few parses cannot have much entropy, so it is hardly ever picked, and the ranker
stays confidently wrong on its kind.
"""

from dataclasses import dataclass, replace

import numpy as np

from alhelpers.errors import name_of
from alhelpers.selection import Method, Pool, choose

FEW = 4  # parses, at most
SHARE = 2 / 3  # of those that a random batch would have


@dataclass(frozen=True)
class Guarded:
    """The same method, but each batch has its quota of sentences with few parses."""

    method: Method

    def __call__(self, pool: Pool) -> np.ndarray:
        rows, scores = choose(self.method, pool)
        few = pool.sentences["parses"].to_numpy() <= FEW
        spare = np.setdiff1d(pool.candidates[few[pool.candidates]], rows)
        missing = min(round(SHARE * few.mean() * len(rows)) - few[rows].sum(), len(spare))
        if missing > 0:
            weakest = np.flatnonzero(~few[rows])[-missing:]
            among_spare = replace(pool, candidates=spare, batch=missing)
            rows[weakest], scores[weakest] = choose(self.method, among_spare)
        by_row = np.full(len(few), -np.inf)
        by_row[rows] = np.maximum(scores, np.finfo(float).min)
        return by_row[pool.candidates]

    @property
    def name(self) -> str:
        return f"guarded {name_of(self.method)}"

    @property
    def whole_pool(self) -> bool:
        return getattr(self.method, "whole_pool", False)


guarded = Guarded
