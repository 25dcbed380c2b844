"""A round on a table: a sheet of candidates goes out, and its labels come back into a copy."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alhelpers.errors import AlhelpersError
from alworkbench.corpus.tables import files
from alworkbench.corpus.tables.candidates import Candidates
from alworkbench.corpus.tables.delimited import Delimited
from alworkbench.corpus.tables.items import Items
from alworkbench.corpus.tables.rows import FIELDS, ROUND, SUFFIX, Naming, Rows, is_table, opened
from alworkbench.files import adopt, replacing

SHEET = Path("suggestions/suggestions.csv")
SOURCE = ".table"  # beside a sheet: the path of its table, and how that was read
_KEY = "key"
Cells = dict[str, dict[int, Any]]  # by column, and then by place among the table's rows


def sheet_of(table: Candidates, ids: Iterable[Any]) -> pd.DataFrame:
    """A row for each candidate of some items, with its label left empty."""
    items = table.items.iloc[pd.Index(table.items["id"], dtype=object).get_indexer(list(ids))]
    candidates = table.candidates.iloc[table.rows_of(items)]
    each = items.iloc[np.repeat(np.arange(len(items)), items["parses"])]
    columns = {"item": each["id"], "candidate": candidates["result"], "text": each["text"]}
    columns["candidate_text"] = candidates["candidate_text"]
    sheet = pd.DataFrame({name: cells.tolist() for name, cells in columns.items()})
    is_graded = "quality" in table.roles.fields
    empty = ["quality" if is_graded else "right", *["cost"] * ("cost" in table.roles.fields)]
    keys = _keys(sheet["item"], sheet["candidate"], sheet["candidate_text"])
    return sheet.assign(**dict.fromkeys(empty, ""), **{_KEY: keys})


def note_source(table: Candidates, folder: Path) -> None:
    if table.frame is None:
        noted = {"path": str(table.path), "naming": asdict(table.naming)}
        with replacing(folder / SOURCE) as draft:
            draft.write_text(json.dumps(noted))


def source_of(sheet: Path) -> tuple[Path, Naming] | None:
    """The table that a sheet was suggested from, if that is known, and how it was read."""
    if not (note := sheet.with_name(SOURCE)).is_file():
        return None
    noted = json.loads(note.read_text())
    fields, features, ignore = noted["naming"].values()
    return Path(noted["path"]), Naming(fields, tuple(features), tuple(ignore))


def _keys(items: Iterable, candidates: Iterable, texts: Iterable) -> list[str]:
    """A spreadsheet may turn the id 007 into 7, or 1-2 into a date. It leaves these alone."""
    rows = zip(map(str, items), map(str, candidates), texts, strict=True)
    return [f"k{hashlib.sha256(json.dumps(row).encode()).hexdigest()[:12]}" for row in rows]


@dataclass(frozen=True)
class Labelled:
    path: Path
    taken: int  # items
    left: int

    def __str__(self) -> str:
        return (
            f"Items whose labels were taken: {self.taken:,}\n"
            f"Items that were left open: {self.left:,}\nThe merged table is {self.path}"
        )


def merge_labels(source: Any, sheet: Path, out: Path) -> Labelled:
    """Write a copy of the table with the sheet's labels. `out` is a file, or else its folder."""
    naming = noted[1] if (noted := source_of(sheet)) else Naming()
    if isinstance(source, Candidates):
        source, naming = source.path if source.frame is None else source.frame, source.naming
    frame = source if isinstance(source, pd.DataFrame) else None
    path = Path("candidates.parquet") if frame is not None else Path(str(source)).expanduser()
    table = (
        files.from_file(path, naming) if frame is None else files.from_frame(frame, path, naming)
    )[0]
    items = Items(table)
    number = int(np.nanmax(items.one_for_each(ROUND).astype(float), initial=0)) + 1
    cells, taken, left = _new_cells(items, sheet, number)
    if not is_table(out):
        stem = SUFFIX.sub("", path.name).removesuffix(f"-round{number - 1}")
        out /= f"{stem}-round{number}{path.name[len(SUFFIX.sub('', path.name)) :]}"
    if out.exists():
        raise AlhelpersError(f"{out}: it exists already, and is not overwritten. Give another OUT.")
    if files.kind_of(out) != files.kind_of(path):
        raise AlhelpersError(f"{out}: the copy keeps the table's format. Name it like {path.name}.")
    with replacing(out) as draft:
        if files.kind_of(path) == "csv":
            _copy_delimited(table, cells, draft)
        elif files.kind_of(path) == "jsonl":
            _copy_lines(table, cells, draft)
        else:
            _copy_frame(table, frame, cells, draft)
        _check(draft, naming, sheet)
    adopt(sheet)
    return Labelled(out, taken, left)


def _new_cells(items: Items, file: Path, number: int) -> tuple[Cells, int, int]:
    """What the sheet adds, and how many items it labels and leaves open."""
    table, sheet = items.table, files.from_file(file, Naming())[0]
    if _KEY not in sheet.frame:
        raise AlhelpersError(
            f"{file}: it has no column `{_KEY}`. Give a sheet that `suggest` wrote."
        )
    ids = np.repeat(items.ids, items.sizes)
    known = pd.Index(_keys(ids, items.candidate_ids(), items.answers()))
    found = known.get_indexer(sheet.frame[_KEY].astype(str).str.strip())
    sheet.refuse_any(found < 0, _KEY, f"No candidate of {table.path} has it. Give its own SOURCE")
    sheet.refuse_any(pd.Index(found).duplicated(), _KEY, "It stands twice. Delete one of the rows")
    answered = Items(replace(sheet, frame=sheet.frame.assign(item=ids[found])))
    labels, before = answered.labels[np.argsort(answered.order)], items.labels[found]
    differs = ~np.isnan(labels) & ~np.isnan(before) & (labels != before)
    sheet.refuse_any(differs, answered.label, f"{table.path} has another label. Make them agree")
    if not (is_new := ~np.isnan(labels) & np.isnan(before)).any():
        raise AlhelpersError(
            f"{file}: it has no new label. Fill in `{answered.label}`, and save it."
        )

    places = items.order[found]
    given = {
        answered.label: labels,
        "cost": sheet.column("cost"),
        ROUND: np.full(len(found), number),
    }
    cells: Cells = {}
    for name, values in given.items():
        rows = is_new & pd.notna(values)
        plain = [int(value) if value % 1 == 0 else float(value) for value in values[rows]]
        cells[table.headings.get(name, name)] = dict(zip(places[rows].tolist(), plain, strict=True))
    written = Delimited(file, Naming()).texts().loc[sheet.frame.index]
    for name in sheet.frame.columns.difference([*FIELDS, _KEY]):  # such as the annotator's notes
        rows, held = (written[name] != "").to_numpy(), table.frame.get(name)
        if held is not None:
            is_held = held.notna().to_numpy()[places]
            sheet.refuse_any(rows & is_held, name, "The table has that cell too. Rename the column")
        cells[name] = dict(zip(places[rows].tolist(), written[name][rows], strict=True))
    taken = len(set(ids[found[is_new]]))
    return {name: own for name, own in cells.items() if own}, taken, int(np.sum(~answered.labelled))


def _copy_delimited(table: Rows, cells: Cells, out: Path) -> None:
    file = Delimited(table.path, table.naming)
    frame, mark = file.texts(), "," if file.separator == ";" else "."
    for name, own in cells.items():
        texts = [v if isinstance(v, str) else str(v).replace(".", mark) for v in own.values()]
        frame.loc[table.frame.index[list(own)], name] = texts
    content = frame.to_csv(sep=file.separator, index=False, lineterminator="\r\n")
    with opened(out, "wb") as stream:  # with a byte-order mark, or Excel would not read UTF-8
        stream.write("\r\n".join([*file.title, content]).encode("utf-8-sig"))


def _copy_lines(table: Rows, cells: Cells, out: Path) -> None:
    added: dict[int, dict] = {}
    for name, own in cells.items():
        for place, value in own.items():
            added.setdefault(table.frame.index[place], {})[name] = value
    with opened(table.path) as lines, opened(out, "wb") as stream:
        for number, line in enumerate(lines, 1):
            if number in added:
                line = (
                    json.dumps(files.as_json(line) | added[number], ensure_ascii=False) + "\n"
                ).encode()
            stream.write(line)


def _copy_frame(table: Rows, frame: pd.DataFrame | None, cells: Cells, out: Path) -> None:
    frame = pd.read_parquet(table.path, dtype_backend="pyarrow") if frame is None else frame.copy()
    for name, own in cells.items():
        values = np.array(frame[name], object) if name in frame else np.full(len(frame), None)
        values[table.places[list(own)]] = list(own.values())
        is_text = any(isinstance(value, str) for value in own.values())
        values[pd.isna(values)] = None
        frame[name] = pd.array(values, "string" if is_text else "Float64")
    frame.to_parquet(out)


def _check(copy: Path, naming: Naming, sheet: Path) -> None:
    """So that a round does not end in a table that the next one refuses."""
    try:
        Items(files.from_file(copy, naming)[0]).costs()
    except AlhelpersError as error:
        cause = str(error).removeprefix(f"{copy}: ")
        raise AlhelpersError(
            f"{sheet}: with its labels, the table would be refused at {cause}"
        ) from None
