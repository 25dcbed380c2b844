"""Any list of candidates: a file or a DataFrame, with a row for each."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alhelpers.errors import AlhelpersError
from alhelpers.numerics.arrays import places_in, stretches
from alhelpers.numerics.gold import Graded
from alworkbench.corpus.base import OPEN, TAKEN, USABLE, Corpus, Terms
from alworkbench.corpus.rivals import Answers
from alworkbench.corpus.tables import files as table_files
from alworkbench.corpus.tables import rows
from alworkbench.corpus.tables.features import Values
from alworkbench.corpus.tables.rows import FIELDS, Rows
from alworkbench.corpus.tables.text_features import of_texts

MAX_CANDIDATES = 100_000  # of one item


@dataclass(frozen=True, eq=False, repr=False)
class Candidates(Corpus):
    """An item's `gold` is the id of its right candidate, or a tuple if there is not just one."""

    path: Path
    items: pd.DataFrame
    parses_digest: str
    candidates: pd.DataFrame  # `result` and `candidate_text` of each, item after item
    values: dict[str, Values]  # the set with the most features first
    terms = Terms("items", "candidate", "labelled", "cost", "several candidates")
    default_method = "soft"

    @property
    def name(self) -> str:
        return rows.SUFFIX.sub("", self.path.name)

    @property
    def own_sets(self) -> list[str]:
        return list(self.values)

    def rivals(self, items: pd.DataFrame, tokens: bool = True) -> Iterator[tuple[int, Answers]]:
        ids, texts = (self.candidates[column].tolist() for column in ("result", "candidate_text"))
        for label, first, count in items[["first", "parses"]].itertuples():
            yield label, Answers(ids[first : first + count], texts[first : first + count])

    def rows_of(self, items: pd.DataFrame) -> np.ndarray:
        """Where the candidates of some `items` stand in `candidates` and `values`."""
        return stretches(self.items["parses"].to_numpy(), items.index.to_numpy())


def read_candidates(table: str | Path | pd.DataFrame, **names: str) -> Candidates:
    """Read a DataFrame, or a CSV, TSV, Parquet or JSON Lines file. Items keep their order.

    `names` gives the table's own name for any of our columns, as in `item="qid", quality="bleu"`.
    """
    if unknown := sorted(names.keys() - set(FIELDS)):
        raise AlhelpersError(
            f"There is no column `{unknown[0]}`. Choose from: {', '.join(FIELDS)}."
        )
    if not isinstance(table, pd.DataFrame):
        path = Path(table).expanduser().resolve()
        return _gathered(*table_files.from_file(path, names), rows.SUFFIX.sub("", path.name))
    read = _gathered(*table_files.from_frame(table, Path("the DataFrame"), names), "candidates")
    # Two frames must not share a folder of results.
    return replace(read, path=Path(f"candidates-{read.fingerprint[:8]}"))


def _gathered(table: Rows, given: dict[str, Values], section: str) -> Candidates:
    """Each item's rows are brought together."""
    if table.frame.empty:
        raise AlhelpersError(f"{table.path}: it has no candidate.")
    items = _Items(table)
    texts = [text or "" for text in items.one_for_each("text")]
    answers = np.array([text or "" for text in table.column("candidate_text")[items.order]], object)
    sets = {name: Values(own.matrix[items.order], own.names) for name, own in given.items()}
    if not sets and not answers.any():
        raise AlhelpersError(
            f"{table.path}: it has no candidate with a feature. Add columns of numbers, or a "
            "`candidate_text`."
        )
    values = _in_order(sets or of_texts(texts, items.split(answers)))
    ids, right = items.candidate_ids(), items.right()
    labelled = np.array([places is not None for places in right])
    gold = [
        _plain(tuple(own[k] for k in places or ()))
        for own, places in zip(items.split(ids), right, strict=True)
    ]
    described = {
        "id": items.ids.tolist(),
        "text": texts,
        "length": [len(text.split()) for text in texts],
        "parses": items.sizes,
        "gold": gold,
        "gold_rank": [_plain(places or ()) for places in right],
        "cost": items.costs(labelled),
        "status": np.where(items.sizes > 1, np.where(labelled, USABLE, OPEN), "one candidate"),
        "section": section,
        "first": items.first,
    }
    candidates = pd.DataFrame({"result": ids.tolist(), "candidate_text": answers.tolist()})
    digest = _digest(values, [places for places in right if isinstance(places, Graded)])
    return Candidates(table.path, pd.DataFrame(described), digest, candidates, values)


class _Items:
    """Which rows of a table belong to which item. All that it gives is item after item."""

    def __init__(self, table: Rows):
        self.table = table
        self.owner, self.ids = pd.factorize(
            self._required("item" if "item" in table.frame else "text")
        )
        self.order, self.sizes = np.argsort(self.owner, kind="stable"), np.bincount(self.owner)
        self.first = np.cumsum(self.sizes) - self.sizes
        self._refuse(
            (self.sizes > MAX_CANDIDATES)[self.owner],
            f"has over {MAX_CANDIDATES:,} candidates, which is the limit. Keep its best ones",
        )

    def split(self, values: np.ndarray) -> list[Any]:
        return np.split(values, self.first[1:])

    def candidate_ids(self) -> np.ndarray:
        if "candidate" not in self.table.frame:
            return places_in(self.sizes).astype(object)
        ids = self._required("candidate")
        twice = (
            pd.DataFrame({"item": self.owner, "id": pd.factorize(ids)[0]}).duplicated().to_numpy()
        )
        self._refuse(
            twice,
            f"has the candidate {ids[twice.argmax()]!r} twice. Give each its own id",
        )
        return ids[self.order]

    def one_for_each(self, name: str) -> np.ndarray:
        """A column that is the item's, and that any of its rows may give."""
        cells, values = self.table.column(name), np.full(len(self.sizes), None)
        given = pd.notna(cells)
        values[self.owner[given][::-1]] = cells[given][::-1]
        self._refuse(
            given & (cells != values[self.owner]), f"had another `{name}` before. Give it one"
        )
        return values

    def right(self) -> list[tuple | None]:
        """The places of each one's right candidates, or of its best. None until it is labelled."""
        name, cells = "right", self.table.column("right")
        if pd.isna(cells).all():
            name, cells = "quality", self.table.column("quality")
        given = pd.notna(cells)
        labelled = given[self.order[self.first]]
        self._refuse(
            given != labelled[self.owner],
            f"is half annotated. Give `{name}` for all of an item's candidates, or for none",
        )
        labels = self.split(np.where(given, cells, 0).astype(float)[self.order])
        read = Graded.of if name == "quality" else lambda own: tuple(np.flatnonzero(own).tolist())
        return [read(own) if known else None for own, known in zip(labels, labelled, strict=True)]

    def costs(self, labelled: np.ndarray) -> list[float]:
        costs = self.one_for_each("cost")
        given, counts = pd.notna(costs), labelled & (self.sizes > 1)
        if (costs[given & counts] != 1).any():
            lacking = (counts & ~given)[self.owner]
            self._refuse(
                lacking, "is labelled, and has no `cost` as others have. Give one for each"
            )
        return np.where(given, costs, 1).tolist()

    def _required(self, name: str) -> np.ndarray:
        cells = self.table.column(name)
        for place in np.flatnonzero(pd.isna(cells))[:1]:
            self.table.refuse(place, f"`{name}` is missing. Give a text or a whole number")
        return cells

    def _refuse(self, faulty: np.ndarray, cause: str) -> None:
        for place in np.flatnonzero(faulty)[:1]:
            self.table.refuse(place, f"item {self.ids[self.owner[place]]!r:.60} {cause}")


def _plain(right: tuple) -> Any:
    return right[0] if len(right) == 1 and not isinstance(right, Graded) else right


def _in_order(sets: dict[str, Values]) -> dict[str, Values]:
    """The set with the most features first, and none under a name that our tables use."""
    values = {}
    for name in sorted(sets, key=lambda name: (-len(sets[name].names), name)):
        free = name
        while free in TAKEN or (free != name and free in sets):
            free += " features"
        values[free] = sets[name]
    return values


def _digest(values: dict[str, Values], graded: list[Graded]) -> str:
    digest = hashlib.sha256(b"".join(own.grades.tobytes() for own in graded))
    for name, (matrix, names) in values.items():
        digest.update(json.dumps([name, names]).encode())
        for part in matrix.indptr, matrix.indices, matrix.data:
            digest.update(part.astype(float).data)
    return digest.hexdigest()
