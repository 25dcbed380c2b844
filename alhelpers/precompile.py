"""Filling Numba's cache from another process, so that every run loads the same machine code.

Code that was just compiled can round differently from the same code loaded from the cache. A run
would then depend on whether its process was the one that compiled.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np

from alhelpers import kernels, packing
from alhelpers.models import LogLinear


def precompile() -> None:
    if not any(Path(str(kernels.sweep.stats.cache_path)).glob("kernels.sweep-*.nbi")):
        code = "from alhelpers.precompile import fit_something; fit_something()"
        subprocess.run([sys.executable, "-c", code], check=True)


def fit_something() -> None:
    first = np.array([0])
    matrix, _ = packing.pack([(first, first, packing.span(np.array([[0], [1]], np.int16)))], 1)
    model = LogLinear(matrix).learn(first, first)
    model.objective(model.weights)
