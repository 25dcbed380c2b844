"""An `exp` and a `log` that give the same bits on every processor, which NumPy's do not.

Selection turns a difference in the last bit into another batch. Numba compiles these into their
callers, and does not notice a change here: after one, delete the package's `__pycache__` folders.
"""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any

import numba
import numpy as np
from numpy import ndarray
from threadpoolctl import ThreadpoolController

_LN2, TINY = 0.6931471805599453, 1e-200


def kernel(function: Callable, **options: Any) -> Any:
    """Compiled by Numba, which keeps the result if it has anywhere to write."""
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(**options)(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


@kernel
def exp(x: float) -> float:
    """exp(x) for x <= 0, to ten digits. Unlike the C library's, a loop over it is vectorised."""
    x = max(x, -600.0)
    k = np.rint(x * (1 / _LN2))
    r = x - k * _LN2
    q = r * r  # the series is taken in pairs, which the processor works on side by side
    low = (1 + r) + q * (1 / 2 + r * (1 / 6))
    high = (1 / 24 + r * (1 / 120)) + q * (1 / 720 + r * (1 / 5040))
    y = low + (q * q) * (high + (q * q) * (1 / 40320 + r * (1 / 362880)))
    return y * np.int64((np.int64(np.int32(k)) + 1023) << 52).view(np.float64)


@kernel
def log(x: float) -> float:
    """log(x), to ten digits and vectorised. Anything below 1e-200 counts as 1e-200."""
    bits = np.float64(max(x, TINY)).view(np.int64)
    k = (bits - 0x3FE6A09E667F3BCD) >> 52  # so that x / 2^k lies between √½ and √2
    mantissa = np.int64(bits - (k << 52)).view(np.float64)
    r = (mantissa - 1) / (mantissa + 1)
    q = r * r
    y = 2 + q * (2 / 3 + q * (2 / 5 + q * (2 / 7 + q * (2 / 9 + q * (2 / 11)))))
    return np.int32(k) * _LN2 + r * y


@kernel
def exps(values: ndarray) -> ndarray:
    out = np.empty(len(values))
    for i in range(len(values)):
        out[i] = exp(values[i])
    return out


@kernel
def logs(values: ndarray) -> ndarray:
    out = np.empty(len(values))
    for i in range(len(values)):
        out[i] = log(values[i])
    return out


def one_thread() -> AbstractContextManager:
    """BLAS's sums depend on its threads, and on a busy machine those mostly wait for each other."""
    return _libraries().limit(limits=1)


@functools.cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()  # which searches all that is loaded
