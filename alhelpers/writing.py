"""Writing new [incr tsdb()] profiles, and copying records between them."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from delphin import tsdb

from alhelpers.cache import replacing
from alhelpers.profile import Profile

Row = Mapping[str, Any]

# The standard columns of the tables that treebanking uses: * is a key, $ a string, ~ a date.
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
SCHEMA: tsdb.Schema = {
    table: [
        tsdb.Field(
            column.lstrip("*$~"),
            {"$": ":string", "~": ":date"}.get(column[0], ":integer"),
            [":key"] if column[0] == "*" else [],
        )
        for column in columns.split()
    ]
    for table, columns in _TABLES.items()
}


def write_profile(
    path: Path, tables: Mapping[str, Iterable[Row]], schema: tsdb.Schema = SCHEMA
) -> None:
    """Write a new profile. A column that a row does not give takes its default."""
    path.mkdir(parents=True)
    tsdb.initialize_database(path, schema, files=True)
    for table, rows in tables.items():
        records = (tsdb.make_record(dict(row), schema[table]) for row in rows)
        tsdb.write(path, table, records, schema[table], gzip=table == "result")


def format_record(row: Row, fields: tsdb.Fields) -> list[str]:
    """A row as escaped fields, like those of `Profile.records`."""
    return tsdb.join(tsdb.make_record(dict(row), fields), fields).split("@")


def write_records(file: Path, records: Iterable[list[str]]) -> None:
    """Replace a plain table, whole or not at all, with records that are already escaped."""
    with (
        replacing(file) as draft,
        draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as stream,
    ):
        stream.writelines("@".join(fields) + "\n" for fields in records)


def copy_items(profile: Profile, ids: Collection[int], path: Path) -> None:
    """Write a profile with these items alone, and their records unchanged."""
    path.mkdir(parents=True)
    tsdb.initialize_database(path, profile.schema, files=True)
    parses = {parse for parse, item in profile.rows("parse", "parse-id", "i-id") if item in ids}
    for table in filter(profile.has, profile.schema):
        columns = profile.columns(table)
        records = (fields for _, fields in profile.records(table))
        for key, kept in (("i-id", ids), ("parse-id", parses)):
            if key in columns:
                place, wanted = columns.index(key), set(map(str, kept))
                records = (fields for fields in records if fields[place].strip() in wanted)
                break
        write_records(path / table, records)
