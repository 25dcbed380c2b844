"""The default method on a table, whose most uncertain items may be those that teach nothing."""

import numpy as np

from alhelpers.methods.benefit import believe
from alhelpers.selection import Pool


def soft(pool: Pool) -> np.ndarray:
    """A random draw, in which an item's chance goes with that of its top candidate being wrong.

    Taking the highest of log weight plus Gumbel noise is such a draw (Kirsch et al., 2023).
    """
    wrong = np.maximum(1 - believe(pool.ensemble, pool.candidates).top(), 0)
    return np.log(wrong + 1e-9) + pool.rng.gumbel(size=len(wrong))
