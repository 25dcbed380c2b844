"""A table of candidates, from any file to checked columns. docs/candidates.md has the format."""

import gzip
import json
import re
import zlib
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count, islice, repeat
from numbers import Real
from pathlib import Path
from typing import IO, Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd
from scipy import sparse

from alhelpers.support.errors import AlhelpersError

SUFFIX = re.compile(r"\.((jsonl|csv|tsv)(\.gz)?|parquet)$", re.I)
MAX_ROWS = 2_000_000
FIELDS = ("item", "candidate", "right", "quality", "text", "candidate_text", "cost", "features")
_LIKE_LABELS = re.compile(
    r"(is_?)?(labels?|correct|gold|relevance|grade|target|preferred|chosen|y)"
)
_LIKE_A_NUMBER = r"\s*[-+−(]?[$€£]?\d[\d.,' ]*[%)-]?\s*"
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_LARGEST = 1e100  # so that squares are numbers too
_NUMBER: Any = (float, int, Real, np.bool_)  # the first two are quick to test for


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


@dataclass
class Rows:
    """A table as it came. Its index has the number by which an error names each row."""

    path: Path
    frame: pd.DataFrame
    word: str = "row"
    sets: dict[str, Values] = field(default_factory=dict)

    def refuse(self, place: int, cause: object) -> NoReturn:
        raise AlhelpersError(f"{self.path}: {self.word} {self.frame.index[place]}: {cause}.")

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


def from_file(file: Path, names: Mapping[str, str]) -> Rows:
    """`names` has the table's own name for some of the `FIELDS`."""
    try:
        if ".jsonl" in (suffix.lower() for suffix in file.suffixes[-2:]):
            return _of_lines(file, names)
        if file.suffix.lower() != ".parquet":
            return from_frame(_of_text(file, names), file, names)
        from pyarrow import parquet

        _check_size(file, parquet.read_metadata(file).num_rows)
        frame = pd.read_parquet(file)
        return from_frame(frame.reset_index(drop=not any(frame.index.names)), file, names)
    except UnicodeError:
        raise AlhelpersError(f"{file}: this is not text in UTF-8. Save it as that.") from None
    except (OSError, EOFError, zlib.error, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error).strip()
        raise AlhelpersError(f"{file}: it cannot be read ({cause}).") from None


def from_frame(frame: pd.DataFrame, path: Path, names: Mapping[str, str]) -> Rows:
    _check_size(path, len(frame))
    frame = _with_our_names(frame, path, names)
    rows = Rows(path, frame.dropna(how="all") if len(frame.columns) > 1 else frame)
    if "features" in frame:
        sets: dict[str, FeatureRows] = defaultdict(FeatureRows)
        for place, features in enumerate(rows.frame["features"]):
            try:
                _add_features(sets, place, features)
            except ValueError as error:
                rows.refuse(place, error)
        rows.sets = {name: own.finished(len(rows.frame)) for name, own in sets.items()}
    else:
        rows.sets = _flat_features(rows)
    return rows


def _of_lines(file: Path, names: Mapping[str, str]) -> Rows:
    """Nested features are put by as they are read, since as objects they would fill the memory."""
    sets: dict[str, FeatureRows] = defaultdict(FeatureRows)
    records, numbers, nested = list[dict](), [], names.get("features", "features")
    for number, line in _lines(file):
        try:
            if not isinstance(record := _as_json(line), dict):
                raise ValueError("it is not an object with `item`, `candidate` and `features`")
            if sets or nested in record:
                _add_features(sets, len(records), record.pop(nested, None))
        except ValueError as error:
            raise AlhelpersError(f"{file}: line {number}: {error}.") from None
        records.append(record)
        numbers.append(number)
    others = {ours: theirs for ours, theirs in names.items() if ours != "features"}
    rows = Rows(
        file, _with_our_names(pd.DataFrame(records, numbers, dtype=object), file, others), "line"
    )
    rows.sets = {name: own.finished(len(records)) for name, own in sets.items()} or _flat_features(
        rows
    )
    return rows


def _open(file: Path) -> IO[bytes]:
    return gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb")  # type: ignore[return-value]


def _lines(file: Path) -> Iterator[tuple[int, bytes]]:
    with _open(file) as stream:
        _check_size(file, sum(not line.isspace() for line in islice(stream, 3 * MAX_ROWS)))
        stream.seek(0)
        yield from ((number, line) for number, line in enumerate(stream, 1) if not line.isspace())


def _as_json(line: bytes) -> Any:
    try:
        return json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", error)
        raise ValueError(
            f"it is not JSON in UTF-8 ({cause}). Give one candidate on each line"
        ) from None


def _of_text(file: Path, names: Mapping[str, str]) -> pd.DataFrame:
    """A CSV or TSV file, whose rows are numbered as a spreadsheet shows them."""

    def read(**options: Any) -> pd.DataFrame:
        with _open(file) as stream:
            given = {"encoding": "utf-8-sig", "keep_default_na": False, "skipinitialspace": True}
            return pd.read_csv(stream, sep=separator, skiprows=skipped, **given, **options)

    with _open(file) as stream:
        first = stream.readline(2**16).decode("utf-8-sig", "replace")
    separator, skipped = max(",;\t", key=first.count), int(first.startswith("sep="))  # for Excel
    headings = [name.strip() for name in read(header=None, nrows=1, dtype=str).iloc[0]]
    _check_size(file, len(read(usecols=[0], nrows=MAX_ROWS + 1, dtype=str)))
    ours = _our_names(headings, names)
    texts = dict.fromkeys((k for k, name in enumerate(ours) if name in FIELDS), str)
    frame = read(dtype=texts, na_values=[""], low_memory=False)
    if not isinstance(frame.index, pd.RangeIndex):
        raise ValueError("its rows have more cells than its heading")
    frame = frame.set_axis(headings, axis=1).set_axis(frame.index + 2 + skipped).dropna(how="all")
    for k, name in enumerate(ours):
        cells = frame.iloc[:, k]
        if name in ("item", "candidate"):
            is_whole = cells.str.fullmatch(r"(0|-?[1-9]\d{0,14})(\.0)?\s*", na=True).all()
            frame.isetitem(k, pd.to_numeric(cells) if is_whole else cells.str.strip())
        elif name not in ("text", "candidate_text") and pd.api.types.is_string_dtype(cells.dtype):
            frame.isetitem(k, cells.map(lambda cell: _as_value(cell, separator), "ignore"))
        elif (
            cells.astype(str).str.contains(f"\n[^\n]*{separator}[^\n]*{separator}").any()
            and separator == "\t"
        ):
            raise ValueError(
                f"a quote in `{headings[k]}` runs on into other rows. Quote such cells"
            )
    return frame


def _as_value(cell: Any, separator: str) -> Any:
    """Where semicolons part the cells, a comma is a decimal point."""
    text = str(cell).strip().lower()
    if text in ("", "na", "n/a", "#n/a", "nan", "null", "none"):
        return None
    try:
        return float(text.replace(",", ".") if separator == ";" else text)
    except ValueError:
        return _TRUTHS.get(text, cell)


def _check_size(path: Path, rows: int) -> None:
    if rows > MAX_ROWS:
        raise AlhelpersError(
            f"{path}: it has over {MAX_ROWS:,} rows, which is the limit. Give a part."
        )


def _our_names(headings: Iterable[Any], names: Mapping[str, str]) -> list[str]:
    """Capitals do not count. A column that has given way to another gets no name."""
    theirs, ours = {name: field for field, name in names.items()}, []
    for heading in headings:
        plain = str(heading).strip().lower().replace(" ", "_")
        is_ours = plain in FIELDS
        ours.append(
            theirs.get(heading, "" if plain in names else plain if is_ours else str(heading))
        )
    return ours


def _with_our_names(frame: pd.DataFrame, path: Path, names: Mapping[str, str]) -> pd.DataFrame:
    given = list(frame.columns)
    frame = frame.set_axis(_our_names(given, names), axis=1)
    frame = frame.loc[
        :, ~frame.columns.astype(str).str.fullmatch(r"|Unnamed: \d+")
    ]  # as an index is saved
    cause = ""
    if absent := [name for name in names.values() if name not in given]:
        cause = f"it has no column {absent[0]!r}"
    elif frame.columns.has_duplicates:
        cause = f"the column {frame.columns[frame.columns.duplicated()][0]!r} stands twice"
    elif len(frame) and not {"item", "text"} & set(frame):
        cause = "it has no column `item`. Rename one, or give `read_candidates(table, item=...)`"
    elif not {"right", "quality"} & set(frame):
        for name in (name for name in frame if _LIKE_LABELS.fullmatch(name.lower())):
            cause = (
                f"the column {name!r} looks like labels. Rename it `right` or `quality`, or give "
                f"`read_candidates(table, right={name!r})`"
            )
    if cause:
        raise AlhelpersError(
            f"{path}: {cause}. Its columns begin: {', '.join(map(str, given[:8])):.200}"
        )
    return frame


def _flat_features(rows: Rows) -> dict[str, Values]:
    """The other columns with numbers. `set.name` belongs to that set. An empty cell is 0."""
    sets: dict[str, dict[str, Any]] = defaultdict(dict)
    for heading in (name for name in rows.frame if name not in FIELDS):
        cells = rows.frame[heading].infer_objects()
        if not pd.api.types.is_numeric_dtype(cells):
            given = cells.notna().to_numpy()
            is_number = (
                cells.astype(object).map(lambda cell: isinstance(cell, _NUMBER)).to_numpy(bool)
            )
            alike = is_number | cells.astype(str).str.fullmatch(_LIKE_A_NUMBER, na=False).to_numpy(
                bool
            )
            if 2 * alike[given].sum() <= given.sum():
                continue
            for place in np.flatnonzero(given & ~is_number)[:1]:
                rows.refuse(place, f"`{heading}` is {cells.iloc[place]!r:.40}. Give a plain number")
        numbers = cells.to_numpy(float, na_value=0.0)
        for place in np.flatnonzero(abs(numbers) >= _LARGEST)[:1]:
            rows.refuse(place, f"`{heading}` is {numbers[place]}. Give a finite number")
        if 2 * np.sum(numbers < 0) > len(numbers) and not np.any(numbers > 0):
            for place in np.flatnonzero(cells.isna())[:1]:
                rows.refuse(
                    place, f"`{heading}` is empty, and 0 would be its highest value. Give a number"
                )
        name, _, feature = heading.partition(".")
        name, feature = (name, feature) if name and feature else ("features", heading)
        if cells.notna().any():
            sets[name][feature] = sparse.csc_array(numbers[:, None])
    return {
        name: Values(sparse.hstack([own[f] for f in sorted(own)], "csc").tocsr(), sorted(own))
        for name, own in sets.items()
    }


def _add_features(sets: Mapping[str, FeatureRows], row: int, features: Any) -> None:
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
            if not (isinstance(value, _NUMBER) and abs(value) < _LARGEST):
                raise ValueError(
                    f"the feature {feature!r} of {name!r} is {value!r:.40}. Give a finite number"
                )
        sets[name].add(row, values)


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
    if not (isinstance(value, _NUMBER) and value in (0, 1)):
        raise ValueError("Give true, false or null. Grades belong in `quality`")
    return bool(value)


def _quality(value: Any) -> float:
    if not (isinstance(value, _NUMBER) and abs(value) < _LARGEST):
        raise ValueError("Give a finite number")
    return float(value)


def _cost(value: Any) -> float:
    """A cost of 2.0 is one of 2, as pandas and spreadsheets may have made it."""
    if not (isinstance(value, _NUMBER) and 0 < value < _LARGEST):
        raise ValueError("Give a number above 0")
    return int(value) if value % 1 == 0 else float(value)


_CHECKS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(["item", "candidate"], _id),
    **dict.fromkeys(["text", "candidate_text"], _text),
    **{"right": _right, "quality": _quality, "cost": _cost},
}
