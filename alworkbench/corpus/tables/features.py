"""A table's features, nested in one column or flat in many, as sparse matrices."""

from array import array
from collections import defaultdict
from collections.abc import Mapping
from itertools import count, repeat
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from alworkbench.corpus.tables.rows import FIELDS, LARGEST, NUMBER, Rows

_LIKE_A_NUMBER = r"\s*[-+−(]?[$€£]?\d[\d.,' ]*[%)-]?\s*"


class Values(NamedTuple):
    """One feature set: a row for each candidate, and a column for each name."""

    matrix: sparse.csr_array
    names: list[str]


class FeatureRows:
    """Named numbers, row by row, in arrays that hold no Python objects."""

    def __init__(self) -> None:
        self._index: dict[str, int] = defaultdict(count().__next__)
        self._rows, self._columns, self._values = array("i"), array("i"), array("d")

    def add(self, row: int, values: Mapping[Any, float]) -> None:
        self._rows.extend(repeat(row, len(values)))
        self._columns.extend(map(self._index.__getitem__, map(str, values)))
        self._values.extend(values.values())

    def finished(self, rows: int) -> Values:
        """Names are sorted, so that the order of a row's keys makes no difference."""
        names = sorted(self._index)
        column = np.argsort([self._index[name] for name in names])[np.asarray(self._columns)]
        cells = np.asarray(self._values), (np.asarray(self._rows), column)
        return Values(sparse.csr_array(cells, (rows, len(names))), names)


def flat_features(rows: Rows) -> dict[str, Values]:
    """The other columns with numbers. `set.name` belongs to that set."""
    sets: dict[str, dict[str, Any]] = defaultdict(dict)
    for heading in (name for name in rows.frame if name not in FIELDS):
        if (numbers := _numbers(rows, heading)) is not None:
            name, _, feature = heading.partition(".")
            name, feature = (name, feature) if name and feature else ("features", heading)
            sets[name][feature] = sparse.csc_array(numbers[:, None])
    return {
        name: Values(sparse.hstack([own[f] for f in sorted(own)], "csc").tocsr(), sorted(own))
        for name, own in sets.items()
    }


def _numbers(rows: Rows, heading: str) -> np.ndarray | None:
    """A column with 0 for an empty cell, or None if most of it is text."""
    cells = rows.frame[heading].infer_objects()
    given = is_number = cells.notna().to_numpy()
    if not pd.api.types.is_numeric_dtype(cells):
        is_number = np.array([isinstance(cell, NUMBER) for cell in cells], bool) & given
        alike = cells.astype(str).str.fullmatch(_LIKE_A_NUMBER, na=False).to_numpy(bool)
        if 2 * np.sum(is_number | alike) <= given.sum():
            return None
    rows.refuse_any(given & ~is_number, heading, "Give a plain number")
    numbers = cells.to_numpy(float, na_value=0.0)
    rows.refuse_any(abs(numbers) >= LARGEST, heading, "Give a finite number")
    if 2 * np.sum(numbers < 0) > len(numbers) and not np.any(numbers > 0):
        rows.refuse_any(~given, heading, "Give a number, as 0 would be its highest")
    return numbers if given.any() else None


def add_features(sets: Mapping[str, FeatureRows], row: int, features: Any) -> None:
    """A null is absent: that is how Parquet gives back what a row lacks."""
    shape = 'Give each feature set with its named values, as in {"words": {"eggs": 2}}'
    if not isinstance(features, dict | Mapping):
        given = "missing" if features is None else f"{features!r:.40}"
        raise ValueError(f"`features` is {given}. {shape}")
    for name, values in features.items():
        if not (name and isinstance(name, str) and isinstance(values, dict | Mapping | None)):
            raise ValueError(f"the feature set {name!r} is {values!r:.40}. {shape}")
        values = {feature: value for feature, value in (values or {}).items() if value is not None}
        for feature, value in values.items():
            if not (isinstance(value, NUMBER) and abs(value) < LARGEST):
                raise ValueError(
                    f"the feature {feature!r} of {name!r} is {value!r:.40}. Give a finite number"
                )
        sets[name].add(row, values)
