"""The ambiguities that a sentence leaves open: how each feature varies among its likely parses."""

from typing import Any

import numpy as np
from scipy import sparse


class Ambiguities:
    """Of a sparse matrix of parses by features. Features that always go together count as one."""

    def __init__(self, values: sparse.csr_array, lengths: np.ndarray):
        self._sentence = np.repeat(np.arange(len(lengths)), lengths)
        # What all parses share is no ambiguity, so each is taken less its sentence's first.
        values = values - values[(np.cumsum(lengths) - lengths)[self._sentence]]
        signature = np.random.default_rng(0).normal(size=values.shape[0]) @ values
        _, leaders, self.size = np.unique(signature, return_index=True, return_counts=True)
        self.values = values[:, leaders]

    def variances(self, belief: Any) -> sparse.csr_array:
        """E[f²] - E[f]² under a `belief` about all its sentences, as (sentences, columns)."""
        p = sparse.csr_array((belief.p, (self._sentence, np.arange(belief.size))))
        return (p @ self.values.power(2) - (p @ self.values).power(2)).maximum(0)
