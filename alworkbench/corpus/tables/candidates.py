"""Any list of candidates: a file or a DataFrame, with a row for each."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alhelpers.errors import AlhelpersError
from alhelpers.numerics.arrays import stretches
from alhelpers.numerics.gold import Graded
from alhelpers.simulation import FOLDS
from alworkbench.corpus.base import OPEN, TAKEN, USABLE, Corpus, Terms, hashes
from alworkbench.corpus.rivals import Answers
from alworkbench.corpus.tables import columns, rows
from alworkbench.corpus.tables import files as table_files
from alworkbench.corpus.tables.features import FeatureRows, Values
from alworkbench.corpus.tables.items import Items
from alworkbench.corpus.tables.rows import FIELDS, ROUND, Naming, Rows


@dataclass(frozen=True, eq=False, repr=False)
class Candidates(Corpus):
    """An item's `gold` is the id of its right candidate, or a tuple if there is not just one."""

    path: Path
    items: pd.DataFrame
    parses_digest: str
    candidates: pd.DataFrame  # `result` and `candidate_text` of each, item after item
    values: dict[str, Values]  # the set with the most features first
    roles: columns.Roles
    naming: Naming = Naming()
    frame: pd.DataFrame | None = None  # if it came from one
    terms = Terms("items", "candidate", "labelled", "cost", "several candidates")
    default_method = "soft"

    @property
    def name(self) -> str:
        return rows.SUFFIX.sub("", self.path.name)

    @property
    def own_sets(self) -> list[str]:
        return list(self.values)

    @property
    def columns(self) -> list[str]:
        return self.roles.needed

    def check_has(self, needed: Iterable[str]) -> None:
        columns.check_has(self.path, needed, self.roles.used, self.roles.needed)

    @property
    def knows_order(self) -> bool:
        return bool(self.items[ROUND].notna().any())

    def in_order(self, items: pd.DataFrame) -> pd.DataFrame:
        return items.iloc[np.lexsort((hashes(items["id"]), items["group"]))]

    def oldest_first(self, items: pd.DataFrame) -> pd.DataFrame:
        return self.in_order(items).sort_values(ROUND, kind="stable", na_position="first")

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n{self.roles}"

    def rivals(self, items: pd.DataFrame, tokens: bool = True) -> Iterator[tuple[int, Answers]]:
        ids, texts = (self.candidates[column].tolist() for column in ("result", "candidate_text"))
        for label, first, count in items[["first", "parses"]].itertuples():
            yield label, Answers(ids[first : first + count], texts[first : first + count])

    def rows_of(self, items: pd.DataFrame) -> np.ndarray:
        """Where the candidates of some `items` stand in `candidates` and `values`."""
        return stretches(self.items["parses"].to_numpy(), items.index.to_numpy())


def read_candidates(
    table: str | Path | pd.DataFrame,
    *,
    features: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    **names: str,
) -> Candidates:
    """Read a DataFrame, or a CSV, TSV, Parquet or JSON Lines file. Items keep their order.

    `names` gives the table's own name for any of our columns, as in `item="qid", quality="bleu"`.
    `features` names those to learn from, and `ignore` those to pass over.
    """
    if unknown := sorted(names.keys() - set(FIELDS)):
        raise AlhelpersError(
            f"There is no column `{unknown[0]}`. Choose from: {', '.join(FIELDS)}."
        )
    naming = Naming(names, *((n,) if isinstance(n, str) else tuple(n) for n in (features, ignore)))
    if not isinstance(table, pd.DataFrame):
        path = Path(table).expanduser().resolve()
        read = _gathered(*table_files.from_file(path, naming), rows.SUFFIX.sub("", path.name))
        return replace(read, naming=naming)
    read = _gathered(*table_files.from_frame(table, Path("the DataFrame"), naming), "candidates")
    # Two frames must not share a folder of results.
    return replace(
        read, path=Path(f"candidates-{read.fingerprint[:8]}"), naming=naming, frame=table
    )


def _gathered(table: Rows, nested: Mapping[str, FeatureRows], section: str) -> Candidates:
    """Each item's rows are brought together."""
    if table.frame.empty:
        raise AlhelpersError(f"{table.path}: it has no candidate.")
    items = Items(table)
    ids, right = items.candidate_ids(), items.right()
    texts, answers = items.texts(), items.answers()
    sets, roles = columns.decide(items, nested, texts, answers)
    values = _in_order(sets)
    gold = [
        _plain(tuple(own[k] for k in places or ()))
        for own, places in zip(items.split(ids), right, strict=True)
    ]
    status = np.where(items.labelled, USABLE, OPEN)
    described = {
        "id": items.ids.tolist(),
        "text": texts,
        "length": [len(text.split()) for text in texts],
        "parses": items.sizes,
        "gold": gold,
        "gold_rank": [_plain(places or ()) for places in right],
        "cost": items.costs(),
        "status": np.where(items.sizes > 1, status, "one candidate"),
        "section": section,
        "first": items.first,
        "group": _groups(items, texts, values),
        ROUND: items.one_for_each(ROUND).astype(float),
    }
    candidates = pd.DataFrame({"result": ids.tolist(), "candidate_text": answers.tolist()})
    digest = _digest(values, [places for places in right if isinstance(places, Graded)])
    return Candidates(table.path, pd.DataFrame(described), digest, candidates, values, roles)


def _groups(items: Items, texts: list[str], values: dict[str, Values]) -> np.ndarray:
    """A number that an item shares with its copies: those with its text, or else its features.

    Where nearly all items are alike in that, as under one instruction, they are no copies.
    """
    rng, own = np.random.default_rng(0), hashes(items.ids)
    marks = sum(matrix @ rng.random(len(names)) for matrix, names in values.values())
    alike = np.add.reduceat(pd.util.hash_array(np.asarray(marks)), items.first)
    # By its lowest id, so that no name or unit of a feature changes the folds.
    by_features = pd.Series(own).groupby(alike).transform("min").to_numpy()
    by_text = np.where([bool(text) for text in texts], hashes(texts), by_features)
    return next((g for g in (by_text, by_features) if len(np.unique(g)) >= FOLDS), own)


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
