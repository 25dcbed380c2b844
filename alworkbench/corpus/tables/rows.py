"""The rows of a table of candidates, under our names for its columns, and checked."""

import gzip
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import IO, Any, NoReturn, Self

import numpy as np
import pandas as pd

from alhelpers.errors import AlhelpersError

SUFFIX = re.compile(r"\.((jsonl|csv|tsv)(\.gz)?|parquet)$", re.I)
MAX_ROWS = 2_000_000
ROUND = "labelling_round"
TEXTS = ("text", "candidate_text")
FIELDS = ("item", "candidate", "right", "quality", *TEXTS, "cost", ROUND, "features")
LARGEST = 1e100  # so that squares are numbers too
NUMBER: Any = (float, int, Real, np.bool_)  # the first two are quick to test for
_SAVED_INDEX = r"|Unnamed: \d+(\.\d+)*|__index_level_\d+__"  # as pandas and Arrow name one


@dataclass(frozen=True)
class Naming:
    """What the user has said of a table's columns."""

    fields: Mapping[str, str] = field(default_factory=dict)  # its own names for some of `FIELDS`
    features: tuple[str, ...] = ()  # none means all that can be
    ignore: tuple[str, ...] = ()

    def ours(self, headings: Iterable[Any]) -> list[str]:
        """Capitals do not count. A column that has given way to another gets no name."""
        theirs, ours = {name: field for field, name in self.fields.items()}, []
        for heading in headings:
            plain = str(heading).strip().lower().replace(" ", "_")
            if heading in theirs or plain in self.fields:
                ours.append(theirs.get(heading, ""))
            else:
                ours.append(plain if plain in FIELDS else str(heading))
        return ours

    def nesting(self, first_row: Any) -> Self:
        """One of the columns that are named as features may hold the nested ones."""
        for name in self.features:
            if isinstance(first_row.get(name), Mapping):
                features = tuple("features" if each == name else each for each in self.features)
                return replace(self, fields={**self.fields, "features": name}, features=features)
        return self


@dataclass
class Rows:
    """A table as it came. Its index has the number by which an error names each row."""

    path: Path
    frame: pd.DataFrame
    naming: Naming
    headings: dict[str, str]  # by our name for each column, the table's own
    places: np.ndarray  # of its rows among those given, of which some may have been empty
    word: str = "row"

    @classmethod
    def of(cls, path: Path, frame: pd.DataFrame, naming: Naming, word: str = "row") -> Self:
        given, ours = list(frame.columns), pd.Index(naming.ours(frame.columns), dtype=object)
        named = ~ours.str.fullmatch(_SAVED_INDEX).astype(bool)
        cause = ""
        if absent := [name for name in naming.fields.values() if name not in given]:
            cause = f"it has no column {absent[0]!r}"
        elif ours[named].has_duplicates:
            cause = f"the column {ours[named & ours.duplicated()][0]!r} stands twice"
        elif len(frame) and not {"item", "text"} & set(ours):
            cause = (
                "it has no column `item`. Rename one, or give `read_candidates(table, item=...)`"
            )
        if cause:
            raise AlhelpersError(
                f"{path}: {cause}. Its columns begin: {', '.join(map(str, given[:8])):.200}"
            )
        headings = dict(zip(ours[named], map(str, frame.columns[named]), strict=True))
        # A candidate's text is still shown, even if no features are made of it.
        ignored = ours.isin(naming.ignore) | frame.columns.isin(naming.ignore)
        kept = named & (~ignored | ours.isin(["item", "candidate", "candidate_text", "features"]))
        frame = frame.set_axis(ours, axis=1).loc[:, named]
        places = np.flatnonzero(frame.notna().any(axis=1) | (word == "line"))
        return cls(path, frame.iloc[places][ours[kept]], naming, headings, places, word)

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


def opened(file: Path, mode: str = "rb") -> IO[bytes]:
    opener: Any = gzip.open if file.suffix.lower() == ".gz" else open
    return opener(file, mode)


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


def _finite(value: Any) -> float:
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
    **{"right": _right, "quality": _finite, ROUND: _finite, "cost": _cost},
}
