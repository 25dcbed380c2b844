"""Finding [incr tsdb()] profiles, and streaming their tables. Nothing here changes a profile."""

import re
import tempfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from io import TextIOWrapper
from pathlib import Path
from typing import Any, cast

from delphin import tsdb

from alhelpers.errors import AlhelpersError

# Characters in a record, and so in any one field. The longest in Redwoods has some thousands.
MAX_RECORD = 2_000_000
RESTORE = "Restore the file from its source."


@dataclass(frozen=True)
class Profile:
    """A folder with a `relations` file and its tables, plain or gzipped."""

    path: Path
    name: str

    @cached_property
    def schema(self) -> tsdb.Schema:
        relations = self.path / "relations"
        try:
            # PyDelphin reads a schema only from a file, and trips over a byte-order mark.
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "relations").write_text(relations.read_text("utf-8-sig"), "utf-8")
                return tsdb.read_schema(folder)
        except (tsdb.TSDBError, OSError, UnicodeError, AttributeError) as error:
            raise AlhelpersError(
                f"{relations}: not a readable [incr tsdb()] schema ({error}). {RESTORE}"
            ) from None

    def file(self, table: str) -> Path:
        """Where `table` is, or would be."""
        try:
            return tsdb.get_path(self.path, table)
        except tsdb.TSDBError:
            return self.path / table

    def has(self, table: str) -> bool:
        return table in self.schema and self.file(table).is_file()

    def columns(self, table: str) -> list[str]:
        return [field.name for field in self.schema.get(table, ())]

    def records(self, table: str) -> Iterator[tuple[int, list[str]]]:
        """The line number and the still escaped fields of each record."""
        file, width = self.file(table), len(self.columns(table))
        if not self.has(table):
            raise AlhelpersError(f"{file}: the profile has no `{table}` table. {RESTORE}")
        try:
            with cast(TextIOWrapper, tsdb.open(self.path, table, "utf-8-sig")) as stream:
                # Bad bytes matter only in a column that is asked for; `rows` checks those.
                stream.reconfigure(errors="surrogateescape")
                lines = iter(lambda: stream.readline(MAX_RECORD + 1), "")
                for number, line in enumerate(lines, 1):
                    if len(line) > MAX_RECORD:
                        raise AlhelpersError(
                            f"{file}, line {number}: a record is over the size limit of "
                            f"{MAX_RECORD:,} characters. Remove that item, or restore the file."
                        )
                    if line.isspace():
                        continue
                    fields = line.rstrip("\r\n").split("@")
                    if len(fields) != width:
                        raise AlhelpersError(
                            f"{file}, line {number}: {len(fields)} fields where `relations` "
                            f"declares {width}, so the table is truncated or damaged. {RESTORE}"
                        )
                    yield number, fields
        except (EOFError, zlib.error, OSError) as error:
            raise AlhelpersError(
                f"{file}: the table is truncated or unreadable ({error}). {RESTORE}"
            ) from None

    def rows(self, table: str, *columns: str, escaped: bool = False) -> Iterator[list[Any]]:
        """The values of `columns` in each record. An empty integer is -1, as in [incr tsdb()].

        `tsdb.Database` decodes every column, so a stray escape in a comment would stop it.
        """
        names = self.columns(table)
        if absent := [column for column in columns if column not in names]:
            raise AlhelpersError(
                f"{self.path / 'relations'}: it declares no `{absent[0]}` in `{table}`. {RESTORE}"
            )
        places = [names.index(column) for column in columns]
        integer = [field.datatype == ":integer" for field in self.schema[table]]
        for number, fields in self.records(table):
            values: list[Any] = []
            for place in places:
                text = fields[place]
                try:
                    if not text.isascii():
                        text.encode()
                    if integer[place]:
                        values.append(int(text or -1))
                    else:
                        values.append(text if escaped else unescape(text))
                except (ValueError, tsdb.TSDBError) as error:
                    cause = "it is not UTF-8" if isinstance(error, UnicodeError) else str(error)
                    raise AlhelpersError(
                        f"{self.file(table)}, line {number}: cannot read `{names[place]}` "
                        f"({cause[:100]}). Correct the field, or restore the file."
                    ) from None
            yield values


def unescape(text: str) -> str:
    # PyDelphin's loop over characters is slow, and most fields have nothing to unescape.
    return tsdb.unescape(text) if "\\" in text else text


def find_profiles(path: str | Path) -> list[Profile]:
    """The profiles at `path`: itself, its subfolders, or the members of a virtual profile."""
    path = Path(path).expanduser().resolve()
    if not path.is_dir():
        cause = "this is a file" if path.exists() else "no such folder"
        raise AlhelpersError(
            f"{path}: {cause}. Check the path: it should be a profile (a folder with a "
            "`relations` file), a folder of profiles, or a virtual profile."
        )
    if (path / "virtual").is_file():
        folders = _members(path / "virtual")
    elif tsdb.is_database_directory(path):
        folders = [path]
    else:
        # A section that lost its `relations` must fail, not drop out unseen.
        marks = ("relations", "result", "result.gz")
        folders = sorted(
            folder
            for folder in path.iterdir()
            if not folder.name.startswith(".") and any((folder / m).is_file() for m in marks)
        )
    if not folders:
        raise AlhelpersError(
            f"{path}: no profile here, as neither it nor a subfolder has a `relations` file. "
            "Give a profile, or the folder directly above the profiles."
        )
    names = [folder.name for folder in folders]
    return [
        Profile(folder, name if names.count(name) == 1 else f"{folder.parent.name}-{name}")
        for folder, name in zip(folders, names, strict=True)
    ]


def _members(virtual: Path) -> list[Path]:
    names = re.findall(r'"([^"]+)"', virtual.read_text("utf-8-sig", "replace"))
    folders = {name: virtual.parent.parent / name for name in names}
    missing = [name for name, folder in folders.items() if not tsdb.is_database_directory(folder)]
    if missing or not names:
        cause = f"missing members: {', '.join(missing)}" if missing else "no quoted member names"
        raise AlhelpersError(
            f"{virtual}: {cause}. List each member in double quotes, and put those profiles "
            f"in {virtual.parent.parent}."
        )
    return list(folders.values())
