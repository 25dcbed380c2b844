"""When to stop annotating: stabilising predictions, after Bloodgood and Vijay-Shanker (2009).

The signal is the percentage of unannotated sentences whose top parse changed over the last
`WINDOW` annotated sentences. It needs no test set.
"""

import pandas as pd

from alhelpers.study.simulation import WINDOW

__all__ = ["THRESHOLD", "WINDOW", "first_signal"]
THRESHOLD = 1.0


def first_signal(curve: pd.DataFrame, threshold: float = THRESHOLD) -> pd.Series | None:
    """The first point of one run's curve at which the signal is under `threshold`."""
    quiet = curve[curve["changed"] < threshold]
    return quiet.iloc[0] if len(quiet) else None
