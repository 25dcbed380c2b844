"""Choosing, hedged by chance. A table's most doubtful items may be those that teach nothing."""

from dataclasses import dataclass, replace

import numpy as np

from alhelpers.beyond.benefit import thrift
from alhelpers.selection import Method, Pool, choose


@dataclass(frozen=True)
class Hedged:
    """A `share` of each batch is the `method`'s choice, and the rest is drawn at random."""

    name: str
    method: Method
    share: float = 0.5
    whole_pool: bool = True

    def __call__(self, pool: Pool) -> np.ndarray:
        """A chosen item scores 1 or more. The others score 0, and so are drawn."""
        rows, _ = choose(self.method, replace(pool, batch=int(np.ceil(self.share * pool.batch))))
        by_row = np.zeros(len(pool.sentences))
        by_row[rows] = np.arange(len(rows), 0, -1)
        return by_row[pool.candidates]


hedged = Hedged("hedged", thrift)
