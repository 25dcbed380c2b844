"""Writing new [incr tsdb()] profiles, and copying records between them."""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from delphin import tsdb

from alhelpers.errors import AlhelpersError
from alworkbench.corpus.base import check_free
from alworkbench.corpus.profile import PARSER_FILE, SAVING, TYPES_FILE, Profile, declare
from alworkbench.files import replacing

Row = Mapping[str, Any]

# The standard columns of the tables that treebanking uses.
_TABLES = {
    "item": "*i-id $i-origin $i-register $i-format i-difficulty $i-category $i-input $i-tokens "
    "$i-gloss $i-translation i-wf i-length $i-comment $i-author ~i-date",
    "run": "*run-id $run-comment $application $grammar items $status",
    "parse": "*parse-id *run-id *i-id readings $error $comment",
    "result": "*parse-id result-id $derivation $surface $tree $mrs $flags",
    "tree": "*parse-id t-version *t-active t-confidence $t-author ~t-start ~t-end $t-comment",
    "decision": "*parse-id t-version d-state d-type $d-key $d-value d-start d-end ~d-date",
    "preference": "*parse-id t-version result-id",
}


SCHEMA: tsdb.Schema = {table: declare(columns) for table, columns in _TABLES.items()}


def write_profile(
    path: Path, tables: Mapping[str, Iterable[Row]], schema: tsdb.Schema = SCHEMA
) -> None:
    """Write a new profile. A column that a row does not give takes its default."""
    path.mkdir(parents=True)
    tsdb.initialize_database(path, schema, files=True)
    write_tables(path, tables, schema)


def write_tables(path: Path, tables: Mapping[str, Iterable[Row]], schema: tsdb.Schema) -> None:
    for table, rows in tables.items():
        records = (tsdb.make_record(dict(row), schema[table]) for row in rows)
        tsdb.write(path, table, records, schema[table], gzip=table == "result")


def write_records(file: Path, records: Iterable[list[str]]) -> None:
    """Replace a plain table, whole or not at all, with records that are already escaped."""
    with (
        replacing(file) as draft,
        draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as stream,
    ):
        stream.writelines("@".join(fields) + "\n" for fields in records)


def write_together(path: Path, contents: Mapping[str, bytes]) -> None:
    """Replace some of a profile's files, so that after a kill all are old or all are new.

    They appear at once in the folder `SAVING`, where `Profile` looks first, and move on from there.
    """
    path.stat()  # a profile that has gone is not made anew
    finish_writing(path)
    with replacing(path / SAVING) as draft:
        draft.mkdir()
        for name, content in contents.items():
            with (draft / name).open("wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
    finish_writing(path)


def finish_writing(path: Path) -> None:
    if (path / SAVING).is_dir():
        for file in sorted((path / SAVING).iterdir()):
            (path / f"{file.name}.gz").unlink(missing_ok=True)
            file.replace(path / file.name)
        (path / SAVING).rmdir()


def write_types(path: Path, types: Mapping[str, str]) -> None:
    lines = (f"{entry}\t{kind}\n" for entry, kind in types.items())
    (path / TYPES_FILE).write_text("".join(lines), "utf-8")


def copy_profile(profile: Profile, path: Path, plain: tsdb.Schema) -> tsdb.Schema:
    """Copy a profile, and return the copy's schema.

    The tables in `plain` are uncompressed, so that they can be rewritten, and added if need be.
    """
    schema = {**profile.schema} | {t: plain[t] for t in plain if t not in profile.schema}
    write_profile(path, {}, schema)
    _copy_notes(profile, path)
    for table in filter(profile.has, schema):
        if table in plain:
            write_records(path / table, (fields for _, fields in profile.records(table)))
        else:
            (path / table).unlink()
            shutil.copyfile(profile.file(table), path / profile.file(table).name)
    return schema


def copy_items(
    profile: Profile, ids: Collection[int], path: Path, tables: Collection[str] = ()
) -> None:
    """Write a profile with these items alone, and their records in `tables` (or all) unchanged."""
    path.mkdir(parents=True)
    tsdb.initialize_database(path, profile.schema, files=True)
    _copy_notes(profile, path)
    parses = {parse for parse, item in profile.rows("parse", "parse-id", "i-id") if item in ids}
    for table in filter(profile.has, tables or profile.schema):
        records: Iterable[list[str]] = (fields for _, fields in profile.records(table))
        if "i-id" in profile.columns(table):
            records = matching(profile, table, "i-id", ids)
        elif "parse-id" in profile.columns(table):
            records = matching(profile, table, "parse-id", parses)
        write_records(path / table, records)


def _copy_notes(profile: Profile, path: Path) -> None:
    for file in profile.types_file, profile.path / PARSER_FILE:
        if file and file.is_file() and profile.has("edge"):
            shutil.copyfile(file, path / file.name)


def matching(profile: Profile, table: str, key: str, ids: Collection[int]) -> Iterator[list[str]]:
    column, wanted = profile.columns(table).index(key), set(map(str, ids))
    return (fields for _, fields in profile.records(table) if fields[column].strip() in wanted)


def place(root: Path, profile: Profile, profiles: Collection[Profile]) -> Path:
    """Where a section's copy goes: one profile stays a profile, and several become a folder."""
    return root if len(profiles) == 1 else root / profile.name


def check_destination(path: Path, sources: Collection[Profile]) -> None:
    """Refuse a path that holds something, or where a new profile would alter the sources."""
    check_outside(path, sources)
    check_free(path)


def check_outside(path: Path, sources: Collection[Profile]) -> None:
    for source in sources:
        if path.resolve().is_relative_to(source.path.resolve()):
            raise AlhelpersError(
                f"{path}: this lies in the profile {source.path}, which is never changed. "
                "Give a path outside it."
            )
