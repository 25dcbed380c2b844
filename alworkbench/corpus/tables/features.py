"""A table's features, nested in one column or flat in many, as numbers."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import count, repeat
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from alworkbench.corpus.tables.rows import LARGEST, NUMBER, Rows

# With any sign, grouping, currency or unit.
_DIGITS = "[0-9][0-9.,'’ \u00a0\u202f]*([eE][-+]?[0-9]+)?"
_LIKE_A_NUMBER = rf"\s*[-+−(<>~]?[$€£]? ?{_DIGITS}([%)$€£-]| [a-zµ]{{1,3}})?\s*"


class Values(NamedTuple):
    """One feature set: a row for each candidate, and a column for each name."""

    matrix: sparse.csr_array
    names: list[str]


class FeatureRows:
    """Named numbers, row by row, in arrays that hold no Python objects."""

    def __init__(self) -> None:
        self._index: dict[str, int] = defaultdict(count().__next__)
        self._rows, self._columns, self._values = array("i"), array("i"), array("d")
        self.nulls: Counter[str] = Counter()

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


def numbers_in(rows: Rows, heading: str) -> np.ndarray | None:
    """A column with NaN for an empty cell, or None if most of it is text."""
    cells = rows.frame[heading].infer_objects()
    given = is_number = cells.notna().to_numpy()
    if not pd.api.types.is_numeric_dtype(cells):
        is_number = np.array([isinstance(cell, NUMBER) for cell in cells], bool) & given
        alike = cells.astype(str).str.fullmatch(_LIKE_A_NUMBER, na=False).to_numpy(bool)
        if 2 * np.sum((is_number | alike) & given) <= given.sum():
            return None
    rows.refuse_any(given & ~is_number, heading, f"Give a plain number, or IGNORE={heading}")
    numbers = cells.to_numpy(float, na_value=np.nan)
    rows.refuse_any(abs(numbers) >= LARGEST, heading, "Give a finite number")
    return numbers


def add_features(sets: Mapping[str, FeatureRows], row: int, features: Any) -> None:
    shape = 'Give each feature set with its named values, as in {"words": {"eggs": 2}}'
    if not isinstance(features, dict | Mapping):
        given = "missing" if features is None else f"{features!r:.40}"
        raise ValueError(f"`features` is {given}. {shape}")
    for name, values in features.items():
        if not (name and isinstance(name, str) and isinstance(values, dict | Mapping | None)):
            raise ValueError(f"the feature set {name!r} is {values!r:.40}. {shape}")
        values = values or {}
        if None in values.values():
            sets[name].nulls.update(str(key) for key, value in values.items() if value is None)
            values = {feature: value for feature, value in values.items() if value is not None}
        for feature, value in values.items():
            if not (isinstance(value, NUMBER) and abs(value) < LARGEST):
                raise ValueError(
                    f"the feature {feature!r} of {name!r} is {value!r:.40}. Give a finite number"
                )
        sets[name].add(row, values)
