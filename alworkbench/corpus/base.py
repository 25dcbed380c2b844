"""What every kind of corpus gives: items, each with candidates, a status and a cost."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from alhelpers.errors import AlhelpersError
from alworkbench.corpus.profile import Profile

USABLE, OPEN = "usable", "not annotated"
BREAK = 600.0  # seconds. An item that took longer had a break in it, and counts as this
TAKEN = ("product", "chance", "monolithic")  # the tables' own names for models
DEMO_AUTHOR = "alhelpers-demo"  # marks items as generated, wherever their profile is copied
_COLUMNS = ["id", "section", "text", "length", "parses", "gold", "cost"]


class Terms(NamedTuple):
    """What messages call the parts of a corpus."""

    items: str = "sentences"
    candidate: str = "parse"
    annotated: str = "annotated"
    cost: str = "decisions"
    rivals: str = "2 to 500 parses, or a forest,"


class Corpus:
    """A `Treebank`, or a table of `Candidates`. There, "parses" counts an item's candidates."""

    path: Path
    items: pd.DataFrame  # every item in corpus order, with its `status`
    parses_digest: str
    spelling: Mapping[str, str] = {}  # by a name in lower case, the grammar's own
    terms = Terms()
    default_method = "thrift"
    profiles: Mapping[str, Profile] = {}  # by section. A table has none

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def third_set(self) -> str:
        """What the expert in conglom's place really sees. A table has no such expert."""
        return ""

    @property
    def own_sets(self) -> list[str]:
        """The feature sets that it brings, as a table does."""
        return []

    @property
    def is_demo(self) -> bool:
        records = (record for p in self.profiles.values() for record in p.records("item"))
        return any(DEMO_AUTHOR in fields for _, fields in records)

    @property
    def unambiguous(self) -> pd.DataFrame:
        """The items with one parse, which can still be checked."""
        return self.items[:0]

    @property
    def columns(self) -> list[str]:
        """Those of a table that its features come from."""
        return []

    def check_has(self, needed: Iterable[str]) -> None:
        """Refuse a table that lacks some of another's `columns`."""

    @property
    def knows_order(self) -> bool:
        """Whether it records the order in which its items were annotated."""
        return True

    def in_order(self, items: pd.DataFrame) -> pd.DataFrame:
        """Some items, in an order that no sorting of its file changes."""
        return items

    def oldest_first(self, items: pd.DataFrame) -> pd.DataFrame:
        """Some annotated items, in the order of their annotation."""
        return items

    def rivals(self, items: pd.DataFrame, tokens: bool = True) -> Iterator[tuple[int, Any]]:
        """By row label, and in any order, each item's candidates, as `rivals` has them."""
        raise NotImplementedError

    @property
    def uncapped(self) -> "Corpus":
        return self

    @property
    def sentences(self) -> pd.DataFrame:
        """The usable items: id, section, text, length, parses, gold (its id), cost and seconds."""
        usable = self.having(USABLE)
        seconds = self.elapsed[usable.index].clip(upper=BREAK)
        return usable[_COLUMNS].assign(seconds=seconds).reset_index(drop=True)

    @property
    def elapsed(self) -> pd.Series:
        """The seconds that each item took, with no cap on breaks. NaN where that is not known."""
        return pd.Series(float("nan"), self.items.index)

    @property
    def parsed(self) -> pd.DataFrame:
        """The items with anything to rank."""
        return self.items

    @property
    def has_large(self) -> bool:
        """Whether it offers a forest that is too large to list."""
        return False

    @property
    def ambiguous(self) -> pd.DataFrame:
        """The items with parses to choose from, whatever their annotation."""
        return self.items[self.items["parses"] > 1]

    @property
    def left_out(self) -> pd.Series:
        """How many items are not usable, by reason."""
        return self.items["status"].value_counts().drop(USABLE, errors="ignore")

    @property
    def fingerprint(self) -> str:
        """Changes with any parse, preference or cost, but not with how the files were saved."""
        table = self.having(USABLE)[_COLUMNS].reset_index(drop=True).drop(columns="section")
        return hashlib.sha256(
            (self.parses_digest + table.to_csv(lineterminator="\n")).encode()
        ).hexdigest()[:16]

    @property
    def has_decisions(self) -> bool:
        """Where every annotated sentence costs 1, a cost is a number of sentences."""
        costs = self.having(USABLE)["cost"]
        return costs.empty or bool((costs != 1).any())

    def having(self, *statuses: str) -> pd.DataFrame:
        return self.items[self.items["status"].isin(statuses)]

    def annotated(self, purpose: str) -> pd.DataFrame:
        """The usable items, of which there must be some."""
        if (usable := self.having(USABLE)).empty:
            raise AlhelpersError(
                f"{self.path}: no ambiguous sentence is annotated, so there is nothing to "
                f"{purpose}."
            )
        return usable

    def check_outside(self, path: Path) -> None:
        """Refuse to write where that would change this corpus."""
        if path.resolve() == self.path:
            raise AlhelpersError(
                f"{path}: this is the corpus, which is never changed. Give another path."
            )

    def check_new(self, path: Path) -> None:
        """Refuse a place for a new folder that is taken, or that would change this corpus."""
        self.check_outside(path)
        check_free(path)

    def _facts(self) -> list[str]:
        left_out = ", ".join(f"{n:,} {why}" for why, n in self.left_out.items() if n)
        return [
            f"{len(self.having(USABLE)):,} {self.terms.items}",
            f"left out: {left_out or 'none'}",
        ]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}: {'; '.join(self._facts())}>"


def hashes(values: Iterable[Any]) -> np.ndarray:
    return pd.util.hash_array(np.array([*map(str, values)], object), categorize=False)


def groups_of(items: pd.DataFrame) -> np.ndarray:
    """A number that each item shares with its copies. On a treebank, those have its text."""
    if "group" in items:
        return items["group"].to_numpy()
    return hashes(text or number for text, number in zip(items["text"], items["id"], strict=True))


def check_free(path: Path) -> None:
    if path.exists() and (path.is_file() or any(path.iterdir())):
        raise AlhelpersError(
            f"{path}: it exists already, and is not overwritten. Move it, or give another path."
        )


def check_names(names: Collection[str]) -> None:
    if taken := set(TAKEN).intersection(names):
        raise AlhelpersError(f"The name {min(taken)!r} is taken. Give your part another.")
