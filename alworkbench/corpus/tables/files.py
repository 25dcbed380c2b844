"""A table of candidates, from a DataFrame or any file to its rows and its feature sets."""

import gzip
import json
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import pandas as pd

from alhelpers.errors import AlhelpersError
from alworkbench.corpus.tables.features import FeatureRows, Values, add_features, flat_features
from alworkbench.corpus.tables.rows import (
    FIELDS,
    MAX_ROWS,
    Rows,
    check_size,
    our_names,
    with_our_names,
)
from alworkbench.extras import extra

Table = tuple[Rows, dict[str, Values]]
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def from_file(file: Path, names: Mapping[str, str]) -> Table:
    """`names` has the table's own name for some of the `FIELDS`."""
    try:
        if ".jsonl" in (suffix.lower() for suffix in file.suffixes[-2:]):
            return _of_lines(file, names)
        if file.suffix.lower() != ".parquet":
            return from_frame(_of_text(file, names), file, names)
        with extra("parquet", file):
            from pyarrow import parquet

        check_size(file, parquet.read_metadata(file).num_rows)
        frame = pd.read_parquet(file)
        return from_frame(frame.reset_index(drop=not any(frame.index.names)), file, names)
    except UnicodeError:
        raise AlhelpersError(f"{file}: this is not text in UTF-8. Save it as that.") from None
    except (OSError, EOFError, zlib.error, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error).strip()
        raise AlhelpersError(f"{file}: it cannot be read ({cause}).") from None


def from_frame(frame: pd.DataFrame, path: Path, names: Mapping[str, str]) -> Table:
    check_size(path, len(frame))
    frame = with_our_names(frame, path, names)
    rows = Rows(path, frame.dropna(how="all") if len(frame.columns) > 1 else frame)
    if "features" not in frame:
        return rows, flat_features(rows)
    sets: dict[str, FeatureRows] = defaultdict(FeatureRows)
    for place, features in enumerate(rows.frame["features"]):
        try:
            add_features(sets, place, features)
        except ValueError as error:
            rows.refuse(place, error)
    return rows, {name: own.finished(len(rows.frame)) for name, own in sets.items()}


def _of_lines(file: Path, names: Mapping[str, str]) -> Table:
    """Nested features are put by as they are read, since as objects they would fill the memory."""
    sets: dict[str, FeatureRows] = defaultdict(FeatureRows)
    records, numbers, nested = list[dict](), [], names.get("features", "features")
    for number, line in _lines(file):
        try:
            if not isinstance(record := _as_json(line), dict):
                raise ValueError("it is not an object with `item`, `candidate` and `features`")
            if sets or nested in record:
                add_features(sets, len(records), record.pop(nested, None))
        except ValueError as error:
            raise AlhelpersError(f"{file}: line {number}: {error}.") from None
        records.append(record)
        numbers.append(number)
    others = {ours: theirs for ours, theirs in names.items() if ours != "features"}
    frame = with_our_names(pd.DataFrame(records, numbers, dtype=object), file, others)
    rows, nested_sets = (
        Rows(file, frame, "line"),
        {n: s.finished(len(frame)) for n, s in sets.items()},
    )
    return rows, nested_sets or flat_features(rows)


def _open(file: Path) -> IO[bytes]:
    return gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb")  # type: ignore[return-value]


def _lines(file: Path) -> Iterator[tuple[int, bytes]]:
    with _open(file) as stream:
        check_size(file, sum(not line.isspace() for line in stream))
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
    check_size(file, len(read(usecols=[0], nrows=MAX_ROWS + 1, dtype=str)))
    ours = our_names(headings, names)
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
        elif separator == "\t" and cells.astype(str).str.contains("\n.*\t.*\t").any():
            raise ValueError(f"a quote in `{headings[k]}` runs on into other rows. Double it")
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
