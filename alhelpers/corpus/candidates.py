"""Any list of candidates: a `.jsonl` file or a DataFrame, with a row for each."""

import hashlib
import json
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from alhelpers.corpus import rows
from alhelpers.corpus.base import OPEN, USABLE, Corpus
from alhelpers.support.arrays import stretches
from alhelpers.support.errors import AlhelpersError
from alhelpers.support.parts import TAKEN


class Values(NamedTuple):
    """One feature set: a row for each candidate, and a column for each name."""

    matrix: sparse.csr_array
    names: list[str]


@dataclass(frozen=True, eq=False, repr=False)
class Candidates(Corpus):
    """An item's `gold` is the id of its right candidate, or a tuple if there is not just one."""

    path: Path
    items: pd.DataFrame
    parses_digest: str
    candidates: pd.DataFrame  # `result` and `candidate_text` of each, item after item
    values: dict[str, Values]  # the set with the most features first

    @property
    def name(self) -> str:
        return rows.SUFFIX.sub("", self.path.name)

    def rows_of(self, items: pd.DataFrame) -> np.ndarray:
        """Where the candidates of some `items` stand in `candidates` and `values`."""
        return stretches(self.items["parses"].to_numpy(), items.index.to_numpy())


@dataclass(slots=True)
class _Item:
    number: int
    place: str  # of its first row
    annotated: bool
    text: str | None = None
    cost: float | None = None
    rights: dict[int | str, bool | None] = field(default_factory=dict)  # by candidate

    def add(self, row: rows.Row) -> None:
        if row.candidate in self.rights:
            raise ValueError(
                f"item {row.item!r} has the candidate {row.candidate!r} twice. Remove one, or give "
                "it an id of its own"
            )
        if (row.right is not None) != self.annotated:
            raise ValueError(
                f"item {row.item!r} is half annotated: of this and {self.place}, only one has "
                "`right`. Give it for all of an item's candidates, or for none"
            )
        for name, value in ("text", row.text), ("cost", row.cost):
            if value is not None:
                if getattr(self, name) not in (None, value):
                    raise ValueError(f"item {row.item!r} had another `{name}` before. Give it one")
                setattr(self, name, value)
        self.rights[row.candidate] = row.right


class _Cells:
    """One feature set as it is read, in arrays that hold no Python objects."""

    def __init__(self) -> None:
        self.index: dict[str, int] = defaultdict(count().__next__)
        self.rows, self.columns, self.values = array("i"), array("i"), array("d")

    def add(self, row: int, values: Any) -> None:
        self.rows.extend(repeat(row, len(values)))
        self.columns.extend(map(self.index.__getitem__, map(str, values)))
        self.values.extend(values.values())

    def in_order(self, order: np.ndarray) -> Values:
        """Names are sorted, so that the order of a row's keys makes no difference."""
        names = sorted(self.index)
        column = np.argsort([self.index[name] for name in names])[np.asarray(self.columns)]
        cells = np.asarray(self.values), (np.argsort(order)[np.asarray(self.rows)], column)
        return Values(sparse.csr_array(cells, (len(order), len(names))), names)


def read_candidates(table: str | Path | pd.DataFrame) -> Candidates:
    """Read a `.jsonl` or `.jsonl.gz` file, or a DataFrame. Items keep the order they come in."""
    if not isinstance(table, pd.DataFrame):
        path = Path(table).expanduser().resolve()
        return _read(path, rows.SUFFIX.sub("", path.name), rows.from_file(path))
    read = _read(Path("the DataFrame"), "candidates", rows.from_frame(table))
    # Two frames must not share a folder of results.
    return replace(read, path=Path(f"candidates-{read.fingerprint[:8]}"))


def _read(path: Path, section: str, contents: Iterator[tuple[str, Any]]) -> Candidates:
    items: dict[int | str, _Item] = {}
    cells: dict[str, _Cells] = defaultdict(_Cells)
    owners, listed = array("i"), []
    for place, content in contents:
        try:
            row = rows.checked(content)
            if row.item not in items:
                items[row.item] = _Item(len(items), place, row.right is not None)
            items[row.item].add(row)
        except ValueError as error:
            raise AlhelpersError(f"{path}: {place}: {error}.") from None
        for name, named in row.features.items():
            cells[name].add(len(owners), named)
        owners.append(items[row.item].number)
        listed.append((row.candidate, row.candidate_text or ""))
    if not cells:
        raise AlhelpersError(f"{path}: it has no candidate with a feature set.")
    order = np.argsort(owners, kind="stable")
    candidates = pd.DataFrame(listed, columns=["result", "candidate_text"]).iloc[order]
    values = {}
    for name in sorted(cells, key=lambda name: (-len(cells[name].index), name)):
        free = name
        while free in TAKEN or (free != name and free in cells):
            free += " features"
        values[free] = cells[name].in_order(order)
    table = pd.DataFrame([_describe(key, item) for key, item in items.items()])
    table = table.assign(section=section, first=table["parses"].cumsum() - table["parses"])
    return Candidates(path, table, _digest(values), candidates.reset_index(drop=True), values)


def _describe(key: int | str, item: _Item) -> dict[str, Any]:
    right = {k: name for k, (name, flag) in enumerate(item.rights.items()) if flag}
    gold, gold_rank = tuple(right.values()), tuple(right)
    status = USABLE if item.annotated else OPEN
    return {
        "id": key,
        "text": item.text or "",
        "length": len((item.text or "").split()),
        "parses": len(item.rights),
        "gold": gold[0] if len(right) == 1 else gold,
        "gold_rank": gold_rank[0] if len(right) == 1 else gold_rank,
        "cost": _plain(item.cost or 1),
        "status": status if len(item.rights) > 1 else "one candidate",
    }


def _plain(cost: float) -> float:
    """A cost of 2.0 is one of 2, as pandas and spreadsheets may have made it."""
    return int(cost) if cost % 1 == 0 else float(cost)


def _digest(values: dict[str, Values]) -> str:
    digest = hashlib.sha256()
    for name, (matrix, names) in values.items():
        digest.update(json.dumps([name, names]).encode())
        for part in matrix.indptr, matrix.indices, matrix.data:
            digest.update(part.astype(float).data)
    return digest.hexdigest()
