"""A table's rows as items, with their labels and costs."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from alhelpers.numerics.arrays import places_in
from alhelpers.numerics.gold import Graded
from alworkbench.corpus.tables.rows import Rows

MAX_CANDIDATES = 100_000  # of one item


class Items:
    """Which rows of a table belong to which item. All that it gives is item after item."""

    def __init__(self, table: Rows):
        self.table, self._numbers = table, dict[str, np.ndarray]()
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

    def texts(self) -> list[str]:
        return [text or "" for text in self.one_for_each("text")]

    def answers(self) -> np.ndarray:
        """The candidates' texts."""
        texts = self.table.column("candidate_text")[self.order]
        return np.array([text or "" for text in texts], object)

    def one_for_each(self, name: str) -> np.ndarray:
        """A column that is the item's, and that any of its rows may give."""
        cells, values = self.table.column(name), np.full(len(self.sizes), None)
        given = pd.notna(cells)
        values[self.owner[given][::-1]] = cells[given][::-1]
        self._refuse(
            given & (cells != values[self.owner]), f"had another `{name}` before. Give it one"
        )
        return values

    @cached_property
    def label(self) -> str:
        """The column with the labels, if any has one. Two of them must agree."""
        filled = [name for name in ("right", "quality") if pd.notna(self._cells(name)).any()]
        if len(filled) == 2:
            self._check_agreement()
        return filled[0] if filled else "quality" if "quality" in self.table.frame else "right"

    @cached_property
    def labels(self) -> np.ndarray:
        """Of each candidate, as a number. NaN until its item is labelled."""
        cells = self._cells(self.label)
        given = pd.notna(cells)
        self._refuse(
            given != given[self.order[self.first]][self.owner],
            f"is half annotated. Give `{self.label}` for all of an item's candidates, or for none",
        )
        return cells[self.order]

    @property
    def labelled(self) -> np.ndarray:
        return ~np.isnan(self.labels[self.first])

    def right(self) -> list[tuple | None]:
        """The places of each one's right candidates, or of its best. None until it is labelled."""
        read = Graded.of if self.label == "quality" else _places
        each = zip(self.split(self.labels), self.labelled, strict=True)
        return [read(own) if known else None for own, known in each]

    def most(self, values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values, self.first)

    def least(self, values: np.ndarray) -> np.ndarray:
        return np.minimum.reduceat(values, self.first)

    def _cells(self, name: str) -> np.ndarray:
        if name not in self._numbers:
            self._numbers[name] = self.table.column(name).astype(float)
        return self._numbers[name]

    def _check_agreement(self) -> None:
        right, quality = self._cells("right"), self._cells("quality")
        cure = "Keep one of the two columns, or give IGNORE=quality or IGNORE=right"
        alone = np.isnan(right) & ~np.isnan(quality)
        self._refuse(alone, f"has a `quality` and no `right`, which others have. {cure}")
        best_wrong = self.most(np.where(right == 0, quality, -np.inf)[self.order])
        self._refuse(
            (right == 1) & (quality < best_wrong[self.owner]),
            f"has a candidate that is `right`, and a wrong one of higher `quality`. {cure}",
        )

    def costs(self) -> list[float]:
        costs = self.one_for_each("cost")
        given, counts = pd.notna(costs), self.labelled & (self.sizes > 1)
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


def _places(flags: np.ndarray) -> tuple[int, ...]:
    return tuple(np.flatnonzero(flags).tolist())
