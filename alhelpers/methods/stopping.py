"""When to stop annotating: stabilising predictions, after Bloodgood and Vijay-Shanker (2009).

The signal is the percentage of unannotated sentences whose top parse changed over the last
`WINDOW` annotated sentences. It needs no test set.
"""

import math

import numpy as np

from alhelpers.simulation import Dataset, Protocol, Run

WINDOW = 100
THRESHOLD = 1.0


class Watched(Run):
    """A run whose product's curve also has the signal, in the column `changed`."""

    def __init__(self, data: Dataset, fold: int, protocol: Protocol):
        super().__init__(data, fold, protocol)
        self._looked: float = -math.inf
        self._top = np.full(len(self.train), -1)

    def score(self) -> None:
        before, count = len(self.points), len(self.paid)
        super().score()
        if len(self.points) == before:
            return
        self.points[-1]["changed"] = np.nan
        if count - self._looked >= WINDOW and self.in_pool.any():
            pool = np.flatnonzero(self.in_pool)
            top = self.ensemble.predict("product", pool).best()
            if before:
                self.points[-1]["changed"] = 100 * np.mean(top != self._top[pool])
            self._looked, self._top[pool] = count, top
