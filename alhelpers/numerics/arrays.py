"""Arrays that hold runs of several lengths end to end, such as each sentence's parses."""

from typing import Any

import numpy as np


def places_in(lengths: np.ndarray) -> np.ndarray:
    """0, 1, ... within each run."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def stretches(lengths: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Where the entries of some of the runs stand."""
    starts = np.cumsum(lengths) - lengths
    return np.repeat(starts[chosen], lengths[chosen]) + places_in(lengths[chosen])


def read_only(value: Any) -> Any:
    """A view of an array, or of a named tuple of arrays, that cannot be written to."""
    if isinstance(value, tuple):
        return type(value)(*map(read_only, value))
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value
