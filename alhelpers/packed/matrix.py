"""The packed matrix as the models see it. It stands in for `models.Counts`."""

import numpy as np
from scipy import sparse

from alhelpers.packed.dual import DualLogLinear
from alhelpers.packed.layout import Layout, part, unpack


class Packed(Layout):
    __slots__ = ()

    @property
    def votes(self) -> bool:
        return len(self.size) > 0

    @property
    def weight(self) -> float:
        return float(self.votes)

    def log_linear(self, variance: float) -> DualLogLinear:
        return DualLogLinear(self, variance)

    def counts(self, sentences: np.ndarray) -> sparse.csr_array:
        """These sentences' parses, end to end, as a plain (parses, columns) matrix.

        A count is given less its minimum in the sentence: what all parses share cannot rank them.
        """
        blocks = [sparse.csr_array((0, len(self.size)))]
        for s in sentences:
            patterns = unpack(self, s)
            block = sparse.csr_array(
                (patterns - patterns.min(axis=0))[:, part(self, "member_of", s)]
            )
            cells = block.data.astype(float), part(self, "column", s)[block.indices], block.indptr
            blocks.append(sparse.csr_array(cells, (len(patterns), len(self.size))))
        return sparse.vstack(blocks, format="csr")
