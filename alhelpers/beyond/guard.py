"""A guard against the bias of choosing by doubt.

A sentence with few parses cannot have much entropy, so it is hardly ever picked, and the ranker
stays confidently wrong on its kind.
"""

from dataclasses import replace

import numpy as np

from alhelpers.selection import Method, Pool, choose
from alhelpers.support import parts

FEW = 4  # parses, at most
SHARE = 2 / 3  # of those that a random batch would have


def guarded(method: Method) -> Method:
    """The same method, but each batch has its quota of sentences with few parses."""

    def with_quota(pool: Pool) -> np.ndarray:
        rows, scores = choose(method, pool)
        few = pool.sentences["parses"].to_numpy() <= FEW
        spare = np.setdiff1d(pool.candidates[few[pool.candidates]], rows)
        missing = min(round(SHARE * few.mean() * len(rows)) - few[rows].sum(), len(spare))
        if missing > 0:
            weakest = np.flatnonzero(~few[rows])[-missing:]
            among_spare = replace(pool, candidates=spare, batch=missing)
            rows[weakest], scores[weakest] = choose(method, among_spare)
        by_row = np.full(len(few), -np.inf)
        by_row[rows] = np.maximum(scores, np.finfo(float).min)
        return by_row[pool.candidates]

    version = parts.identify(method) or ""
    return parts.mark(with_quota, version=version, whole_pool=getattr(method, "whole_pool", False))
