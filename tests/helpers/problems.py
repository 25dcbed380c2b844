"""Small random ranking problems, dense and packed."""

import gc
from types import FunctionType, ModuleType

import numpy as np
from hypothesis import strategies as st

from alhelpers.packed import packing
from alhelpers.packed.patterns import tabulate

seeds = st.integers(0, 10**6)


def problem(seed, sentences=12, most=9):
    """Dense counts with the redundancy that packing removes: equal parses, equal features."""
    rng = np.random.default_rng(seed)
    blocks = []
    for _ in range(sentences):
        distinct = rng.poisson(0.7, (5, 7)) * (rng.random(7) < 0.7)
        blocks.append(
            distinct[rng.integers(5, size=rng.integers(2, most))][:, [*range(7), 0, 0, 3]]
        )
    return blocks, np.array([rng.integers(len(block)) for block in blocks])


def pack(blocks):
    sentences = []
    for block in blocks:
        counts = tabulate(np.repeat(np.arange(len(row)), row).tolist() for row in block)
        sentences.append(
            (np.array(counts.names, int), counts.pattern, packing.span(counts.patterns))
        )
    return packing.pack(sentences, blocks[0].shape[1])


def within(root):
    """Every object that can be reached from `root`."""
    found, stack = {}, [root]
    while stack:
        value = stack.pop()
        if id(value) not in found and not isinstance(value, type | ModuleType | FunctionType):
            found[id(value)] = value
            stack += [value.base] if isinstance(value, np.ndarray) else gc.get_referents(value)
    return list(found.values())
