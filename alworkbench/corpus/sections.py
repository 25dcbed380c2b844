"""Finding the profiles that are a corpus's sections."""

import re
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from delphin import tsdb

from alhelpers.errors import AlhelpersError
from alworkbench.corpus import tadm
from alworkbench.corpus.inventory import PARSE
from alworkbench.corpus.profile import Profile
from alworkbench.corpus.tables.rows import is_table

# These files mark the folders that we write. Deeper inside a corpus, they are no part of it.
SUGGESTED, WORKING_COPY = ".suggested", "working-copy.json"
OUTPUT = ".no-section"  # and this one marks a folder that never is
VISITED = "from-corpus"  # in the working copy of a batch, those of items from outside the batch
_TABLES = ("relations", "item", "item.gz", "result", "result.gz")
_ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")


def find_profiles(path: str | Path, copies: bool = False) -> list[Profile]:
    """The profiles at `path`: itself, those below it, or the members of a virtual profile.

    With `copies`, working copies and suggestions count at any depth.
    """
    if not isinstance(path, str | PathLike) or is_table(path):
        given = path if isinstance(path, str | PathLike) else type(path).__name__
        raise AlhelpersError(
            f"{given}: this needs trees, so give the folder of a profile. A table of candidates "
            "serves `Study`, `suggest`, `train`, `rank`, `audit` and `read_candidates`."
        )
    path = Path(path).expanduser().resolve()
    if path.is_file() and path.name.lower().endswith(_ARCHIVES):
        raise AlhelpersError(f"{path}: this is an archive. Unpack it, and give the folder.")
    if not path.is_dir():
        if path.suffix.lower() in (".txt", "") and path.is_file():
            raise AlhelpersError(f"{path}: this is a file of text, with no parses. {PARSE}")
        cause = "this is a file" if path.exists() else "no such folder"
        raise AlhelpersError(
            f"{path}: {cause}. Check the path: it should be a profile (a folder with a "
            "`relations` file), a folder of profiles, a virtual profile, or a table of "
            "candidates as .csv, .tsv, .parquet or .jsonl."
        )
    if (path / "virtual").is_file():
        folders = _members(path / "virtual")
    elif tadm.is_here(path):
        folders = sorted(tadm.as_profiles(path).iterdir())
    else:
        folders = list(_search(path, set(), copies))
    if not folders:
        raise AlhelpersError(
            f"{path}: no profile here, as neither it nor a subfolder has a `relations` file. "
            "Give a profile, or a folder above the profiles."
        )
    return named(folders)


def named(folders: list[Path]) -> list[Profile]:
    return [Profile(folder, _name(folder, folders)) for folder in folders]


def _search(folder: Path, above: set[Path], copies: bool) -> Iterator[Path]:
    if tsdb.is_database_directory(folder):
        yield folder
        if copies:
            yield from sorted((folder / VISITED).glob("[!.]*"))
    elif any((folder / table).is_file() for table in _TABLES):
        raise AlhelpersError(
            f"{folder}: this section has tables, but no `relations` file to describe them. Copy "
            "that file from the profile's source, or move the section away."
        )
    elif folder.resolve() not in above:  # a link may lead back up
        for child in sorted(folder.iterdir()):
            ours = (child / SUGGESTED).is_file() or (child / WORKING_COPY).is_file()
            if ours and not copies and (above or not tsdb.is_database_directory(child)):
                continue
            if (child / OUTPUT).is_file():
                continue
            if child.is_dir() and not child.name.startswith("."):
                yield from _search(child, above | {folder.resolve()}, copies)


def _name(folder: Path, folders: list[Path]) -> str:
    """The folder's name, behind as many of its parents' as it takes to tell it from the others."""
    depth = 1
    while any(f != folder and f.parts[-depth:] == folder.parts[-depth:] for f in folders):
        depth += 1
    return "-".join(folder.parts[-depth:])


def _members(virtual: Path) -> list[Path]:
    names = []
    for number, line in enumerate(virtual.read_text("utf-8-sig", "replace").splitlines(), 1):
        # As in Lisp, which reads this file in [incr tsdb()], a semicolon starts a comment.
        for name, stray in re.findall(r'"([^"]+)"|;.*|(\S+)', line):
            if stray:
                raise AlhelpersError(
                    f"{virtual}, line {number}: {stray} is not in double quotes. Quote a "
                    "member's name, and put a semicolon before a comment."
                )
            if name:
                names.append(name)
    folders = {name: virtual.parent.parent / name for name in names}
    missing = [name for name, folder in folders.items() if not tsdb.is_database_directory(folder)]
    if missing or not names:
        cause = f"missing members: {', '.join(missing)}" if missing else "no quoted member names"
        raise AlhelpersError(
            f"{virtual}: {cause}. List each member in double quotes, and put those profiles "
            f"in {virtual.parent.parent}."
        )
    return list(folders.values())
