"""A table of candidates, from a DataFrame or any file to its rows and its nested features."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from alhelpers.errors import AlhelpersError
from alworkbench.corpus.tables.delimited import Delimited
from alworkbench.corpus.tables.features import FeatureRows, add_features
from alworkbench.corpus.tables.rows import Naming, Rows, check_size, opened
from alworkbench.extras import extra

Table = tuple[Rows, dict[str, FeatureRows]]


def kind_of(file: Path) -> str:
    """jsonl, parquet, or else csv, which stands for any separator."""
    kind = Path(file.name.lower().removesuffix(".gz")).suffix[1:]
    return kind if kind in ("jsonl", "parquet") else "csv"


@contextmanager
def reading(file: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise AlhelpersError(f"{file}: this is not text in UTF-8. Save it as that.") from None
    except (OSError, EOFError, zlib.error, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error).strip()
        raise AlhelpersError(f"{file}: it cannot be read ({cause}).") from None


def from_file(file: Path, naming: Naming) -> Table:
    with reading(file):
        if kind_of(file) == "jsonl":
            return _of_lines(file, naming)
        if kind_of(file) == "csv":
            return from_frame(Delimited(file, naming).values(), file, naming)
        with extra("parquet", file):
            from pyarrow import parquet

        check_size(file, parquet.read_metadata(file).num_rows)
        frame = pd.read_parquet(file)
        return from_frame(frame.reset_index(drop=not any(frame.index.names)), file, naming)


def from_frame(frame: pd.DataFrame, path: Path, naming: Naming) -> Table:
    check_size(path, len(frame))
    rows = Rows.of(path, frame, naming.nesting(frame.iloc[0] if len(frame) else {}))
    sets: dict[str, FeatureRows] = defaultdict(FeatureRows)
    for place, features in enumerate(rows.frame.get("features", ())):
        try:
            add_features(sets, place, features)
        except ValueError as error:
            rows.refuse(place, error)
    return rows, sets


def _of_lines(file: Path, naming: Naming) -> Table:
    """Nested features are put by as they are read, since as objects they would fill the memory."""
    sets: dict[str, FeatureRows] = defaultdict(FeatureRows)
    records, numbers = list[dict](), []
    for number, line in _lines(file):
        try:
            if not isinstance(record := as_json(line), dict):
                raise ValueError("it is not an object with `item`, `candidate` and `features`")
            if not records:
                naming = naming.nesting(record)
                nested = naming.fields.get("features", "features")
            if sets or nested in record:
                add_features(sets, len(records), record.get(nested))
                record[nested] = True
        except ValueError as error:
            raise AlhelpersError(f"{file}: line {number}: {error}.") from None
        records.append(record)
        numbers.append(number)
    return Rows.of(file, pd.DataFrame(records, numbers, dtype=object), naming, "line"), sets


def _lines(file: Path) -> Iterator[tuple[int, bytes]]:
    with opened(file) as stream:
        check_size(file, sum(not line.isspace() for line in stream))
        stream.seek(0)
        yield from ((number, line) for number, line in enumerate(stream, 1) if not line.isspace())


def as_json(line: bytes) -> Any:
    try:
        return json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", error)
        raise ValueError(
            f"it is not JSON in UTF-8 ({cause}). Give one candidate on each line"
        ) from None
