"""The rows of a table of candidates, checked one by one. docs/candidates.md has the format."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator, Mapping
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from alhelpers.support.errors import AlhelpersError

SUFFIX = re.compile(r"\.jsonl(\.gz)?$", re.I)
_LARGEST = 1e100  # so that squares are numbers too
_NUMBER: Any = (float, int, Real, np.bool_)  # the first two are quick to test for


class Row(NamedTuple):
    item: int | str
    candidate: int | str
    right: bool | None
    features: Mapping[str, Mapping[str, float]]
    text: str | None
    candidate_text: str | None
    cost: float | None


def is_table(source: str | Path) -> bool:
    return bool(SUFFIX.search(str(source))) and not Path(source).expanduser().is_dir()


def from_file(file: Path) -> Iterator[tuple[str, Any]]:
    """Each line that is not blank, as (how an error names it, its content)."""
    opener = gzip.open if file.suffix.lower() == ".gz" else open
    try:
        with opener(file, "rb") as stream:
            for number, line in enumerate(stream, 1):
                try:
                    if text := line.decode("utf-8-sig").strip():
                        yield f"line {number}", json.loads(text)
                except (ValueError, RecursionError) as error:
                    cause = getattr(error, "msg", error)
                    raise AlhelpersError(
                        f"{file}: line {number}: it is not JSON in UTF-8 ({cause}). Give one "
                        "candidate on each line."
                    ) from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise AlhelpersError(f"{file}: it cannot be read ({cause}).") from None


def from_frame(frame: pd.DataFrame) -> Iterator[tuple[str, Any]]:
    """Likewise. pandas fills what a row lacks with NaN, so here that means absent."""
    given = frame[[name for name in Row._fields if name in frame]].astype(object)
    names = list(given)
    for label, *cells in given.where(given.notna(), None).itertuples(name=None):
        yield f"row {label}", dict(zip(names, cells, strict=True))


def checked(content: Any) -> Row:
    """The content as a row. A `ValueError` says what is wrong with it."""
    if not isinstance(content, dict):
        raise ValueError("it is not an object with `item`, `candidate` and `features`")
    item, candidate, right, features, text, candidate_text, cost = map(content.get, Row._fields)
    if right is not None and not (isinstance(right, _NUMBER) and right in (0, 1)):
        raise ValueError(f"`right` is {right!r:.40}. Give true, false or null")
    if cost is not None and not (isinstance(cost, _NUMBER) and 0 < cost < _LARGEST):
        raise ValueError(f"`cost` is {cost!r:.40}. Give a number above 0")
    _check_features(features)
    return Row(
        _id("item", item),
        _id("candidate", candidate),
        None if right is None else bool(right),
        features or {},
        None if text is None else _text("text", text),
        None if candidate_text is None else _text("candidate_text", candidate_text),
        cost,
    )


def _id(field: str, value: Any) -> int | str:
    if isinstance(value, str):
        return _text(field, value)
    if isinstance(value, int | Real) and not isinstance(value, bool) and value % 1 == 0:
        return int(value)  # type: ignore[arg-type]
    given = "missing" if value is None else f"{value!r:.40}"
    raise ValueError(f"`{field}` is {given}. Give a text or a whole number")


def _text(field: str, value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"`{field}` is {value!r:.40}. Give a text")
    value.encode()  # JSON can hold half of a surrogate pair, which no output could
    return value


def _check_features(features: Any) -> None:
    shape = 'Give each feature set with its named values, as in {"words": {"eggs": 2}}'
    if not isinstance(features, dict | Mapping):
        given = "missing" if features is None else f"{features!r:.40}"
        raise ValueError(f"`features` is {given}. {shape}")
    for name, values in features.items():
        if not (name and isinstance(name, str) and isinstance(values, dict | Mapping)):
            raise ValueError(f"the feature set {name!r} is {values!r:.40}. {shape}")
        for feature, value in values.items():
            if not (isinstance(value, _NUMBER) and abs(value) < _LARGEST):
                raise ValueError(
                    f"the feature {feature!r} of {name!r} is {value!r:.40}. Give a finite number"
                )
