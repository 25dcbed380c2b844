"""The rows of a table of candidates, under our names for its columns, and checked."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from alhelpers.errors import AlhelpersError

SUFFIX = re.compile(r"\.((jsonl|csv|tsv)(\.gz)?|parquet)$", re.I)
MAX_ROWS = 2_000_000
FIELDS = ("item", "candidate", "right", "quality", "text", "candidate_text", "cost", "features")
_LIKE_LABELS = re.compile(r"(is_?)?(labels?|correct|gold|relevance|grade|target|preferred|chosen)")
LARGEST = 1e100  # so that squares are numbers too
NUMBER: Any = (float, int, Real, np.bool_)  # the first two are quick to test for


@dataclass
class Rows:
    """A table as it came. Its index has the number by which an error names each row."""

    path: Path
    frame: pd.DataFrame
    word: str = "row"

    def refuse(self, place: int, cause: object) -> NoReturn:
        raise AlhelpersError(f"{self.path}: {self.word} {self.frame.index[place]}: {cause}.")

    def refuse_any(self, faulty: np.ndarray, heading: str, remedy: str) -> None:
        for place in np.flatnonzero(faulty)[:1]:
            cell = self.frame[heading].astype(object).iloc[place]
            said = "empty" if pd.isna(cell) is True else f"{cell!r:.40}"
            self.refuse(place, f"`{heading}` is {said}. {remedy}")

    def column(self, name: str) -> np.ndarray:
        """One of the `FIELDS`, checked. It has None where it is empty."""
        cells = np.full(len(self.frame), None)
        if name in self.frame:
            check, given = _CHECKS[name], self.frame[name].to_numpy(object)
            for place in np.flatnonzero(pd.notna(given)).tolist():
                try:
                    cells[place] = check(given[place])
                except ValueError as error:
                    self.refuse(place, f"`{name}` is {given[place]!r:.40}. {error}")
        return cells


def is_table(source: str | Path) -> bool:
    return bool(SUFFIX.search(str(source))) and not Path(source).expanduser().is_dir()


def check_size(path: Path, rows: int) -> None:
    if rows > MAX_ROWS:
        raise AlhelpersError(
            f"{path}: it has over {MAX_ROWS:,} rows, which is the limit. Give a part."
        )


def our_names(headings: Iterable[Any], names: Mapping[str, str]) -> list[str]:
    """Capitals do not count. A column that has given way to another gets no name."""
    theirs, ours = {name: field for field, name in names.items()}, []
    for heading in headings:
        plain = str(heading).strip().lower().replace(" ", "_")
        if heading in theirs or plain in names:
            ours.append(theirs.get(heading, ""))
        else:
            ours.append(plain if plain in FIELDS else str(heading))
    return ours


def with_our_names(frame: pd.DataFrame, path: Path, names: Mapping[str, str]) -> pd.DataFrame:
    given = list(frame.columns)
    frame = frame.set_axis(our_names(given, names), axis=1)
    nameless = frame.columns.astype(str).str.fullmatch(r"|Unnamed: \d+")  # as an index is saved
    frame = frame.loc[:, ~nameless]
    cause = ""
    if absent := [name for name in names.values() if name not in given]:
        cause = f"it has no column {absent[0]!r}"
    elif frame.columns.has_duplicates:
        cause = f"the column {frame.columns[frame.columns.duplicated()][0]!r} stands twice"
    elif len(frame) and not {"item", "text"} & set(frame):
        cause = "it has no column `item`. Rename one, or give `read_candidates(table, item=...)`"
    elif not {"right", "quality"} & set(frame):
        alike = (name for name in frame if _LIKE_LABELS.fullmatch(name.lower()))
        for name in (n for n in alike if any(isinstance(c, NUMBER) for c in frame[n].dropna())):
            cause = (
                f"the column {name!r} looks like labels. Rename it `right` or `quality`, or give "
                f"`read_candidates(table, right={name!r})`"
            )
    if cause:
        raise AlhelpersError(
            f"{path}: {cause}. Its columns begin: {', '.join(map(str, given[:8])):.200}"
        )
    return frame


def _id(value: Any) -> int | str:
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, int | Real) and not isinstance(value, bool) and value % 1 == 0:
        return int(value)  # type: ignore[arg-type]
    raise ValueError("Give a text or a whole number")


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("Give a text")
    value.encode()  # JSON can hold half of a surrogate pair, which no output could
    return value


def _right(value: Any) -> bool:
    if not (isinstance(value, NUMBER) and value in (0, 1)):
        raise ValueError("Give true, false or null. Grades belong in `quality`")
    return bool(value)


def _quality(value: Any) -> float:
    if not (isinstance(value, NUMBER) and abs(value) < LARGEST):
        raise ValueError("Give a finite number")
    return float(value)


def _cost(value: Any) -> float:
    """A cost of 2.0 is one of 2, as pandas and spreadsheets may have made it."""
    if not (isinstance(value, NUMBER) and 0 < value < LARGEST):
        raise ValueError("Give a number above 0")
    return int(value) if value % 1 == 0 else float(value)


_CHECKS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(["item", "candidate"], _id),
    **dict.fromkeys(["text", "candidate_text"], _text),
    **{"right": _right, "quality": _quality, "cost": _cost},
}
