"""All that a selection method is handed, and how its scores become a batch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from alhelpers import parts
from alhelpers.errors import AlhelpersError
from alhelpers.models.distribution import Distribution
from alhelpers.models.ensemble import Ensemble

VISIBLE = ["text", "length", "parses"]


@dataclass(frozen=True, eq=False)
class Pool:
    """One round's view of the training folds, whose rows are numbered in corpus order.

    Nothing that can be reached from here refers to the test fold, or to the preferred parse or
    recorded cost of a sentence that has not been paid for.
    """

    sentences: pd.DataFrame  # text, length and parses of every row
    candidates: np.ndarray  # the rows to score this round
    unannotated: np.ndarray  # the rows of the whole pool
    paid: np.ndarray  # the costs of the annotated rows, `ensemble.sentences`
    ensemble: Ensemble
    batch: int
    rng: np.random.Generator
    memo: dict[str, Any] = field(default_factory=dict)  # kept from round to round
    in_decisions: bool = True  # costs count decisions, and not some unit of a user's own

    @property
    def length(self) -> np.ndarray:
        return self.sentences["length"].to_numpy()[self.candidates]

    @property
    def parses(self) -> np.ndarray:
        return self.sentences["parses"].to_numpy()[self.candidates]

    def predict(self, model: str = "product") -> Distribution:
        """P over the candidates' parses under one of the ensemble's models, or their "product"."""
        return self.ensemble.predict(model, self.candidates)

    def committee(self) -> list[Distribution]:
        return [self.predict(model) for model in self.ensemble.committee]


# One score per candidate. The highest are annotated.
Method = Callable[[Pool], np.ndarray]


def whole_pool(method: Method) -> Method:
    """The same method, given the whole pool each round and not a random subset."""
    return parts.mark(method, whole_pool=True)


def choose(method: Method, pool: Pool) -> tuple[np.ndarray, np.ndarray]:
    """The best `pool.batch` candidates and their scores. Ties are broken by a seeded draw."""
    scores = np.asarray(method(pool), dtype=float)
    if scores.shape != pool.candidates.shape or np.isnan(scores).any():
        raise AlhelpersError(
            f"The method {parts.name_of(method)} returned scores of shape "
            f"{scores.shape}, {np.isnan(scores).sum()} of them NaN. Return one number for each "
            f"of the {len(pool.candidates)} candidates."
        )
    best = np.lexsort((pool.rng.random(len(scores)), -scores))[: pool.batch]
    return pool.candidates[best], scores[best]
