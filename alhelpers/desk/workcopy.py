"""A working copy of a treebank, to which one annotator at a time appends."""

import getpass
import hashlib
import json
import os
import shutil
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from delphin import tsdb
from filelock import FileLock, Timeout

from alhelpers.cache import replacing
from alhelpers.corpus import writing
from alhelpers.corpus.annotations import NOT_ANNOTATED, REJECTED, read_annotations
from alhelpers.corpus.discriminants import for_fftb
from alhelpers.corpus.forests import stream_forests
from alhelpers.corpus.profile import Profile
from alhelpers.corpus.sections import WORKING_COPY, find_profiles
from alhelpers.corpus.treebank import read_treebank
from alhelpers.corpus.trees import read_derivation
from alhelpers.corpus.writing import Row
from alhelpers.errors import AlhelpersError

FORMAT = 1
_TABLES = ("tree", "decision", "preference")


class WorkingCopy:
    """Opens the copy of `source` at `path`, making it first if need be, and locks it."""

    def __init__(self, source: str | Path, path: str | Path):
        self.path = Path(path).expanduser().resolve()
        if not (self.path / WORKING_COPY).is_file():
            _create(source, self.path)
        _check(source, self.path)
        # The system drops this lock when its process dies, so a killed kernel leaves none.
        self._lock = FileLock(self.path / ".lock", timeout=0, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise AlhelpersError(
                f"{self.path}: another panel has this working copy open. Close that panel, or "
                "shut down its kernel."
            ) from None
        try:
            self.treebank = read_treebank(self.path)
            self._versions = {name: _versions(p) for name, p in self.treebank.profiles.items()}
        except BaseException:
            self.close()
            raise

    def save(self, section: str, parse_id: int, result_id: int, decisions: Sequence[Row]) -> None:
        """Record that the annotator accepted a parse."""
        chosen: Row = {"result-id": result_id}
        if section in self.treebank.forests:
            ((_, forest),) = stream_forests(self.treebank.profiles[section], {parse_id})
            trees = [read_derivation(text) for text in forest.derivations()]
            decisions = for_fftb(decisions, trees, result_id)
            chosen = {"result-id": 0, "derivation": forest.derivations(tokens=True)[result_id]}
        self._append(section, parse_id, 1, decisions, [chosen])

    def reject(self, section: str, parse_id: int, decisions: Sequence[Row]) -> None:
        self._append(section, parse_id, REJECTED, decisions, [])

    def reopen(self, section: str, parse_id: int) -> None:
        self._append(section, parse_id, NOT_ANNOTATED, [], [])

    def close(self) -> None:
        self._lock.release()

    def _append(
        self,
        section: str,
        parse_id: int,
        active: int,
        decisions: Sequence[Row],
        chosen: Sequence[Row],
    ) -> None:
        """Add a new `t-version`, as classic [incr tsdb()] does. Earlier ones stay.

        In a forest the sentence's rows are replaced, as FFTB does, which knows of no versions.
        """
        if not self._lock.is_locked:
            raise AlhelpersError(f"{self.path}: this working copy was closed. Open it again.")
        profile, versions = self.treebank.profiles[section], self._versions[section]
        # Three files cannot change at once. So the version says "not annotated" until the last
        # step, and a kill between any two steps leaves a whole profile.
        steps: list[tuple[str, Sequence[Row]]] = [
            ("tree", [{"t-active": NOT_ANNOTATED}]),
            ("decision", decisions),
            ("preference", chosen),
            ("tree", [{"t-active": active}]),
        ]
        if section in self.treebank.forests:
            # Until the old preference has gone, `tree` must keep a record of its version.
            withdrawn = {"t-active": NOT_ANNOTATED, "t-version": versions.get(parse_id, 1)}
            versions[parse_id] = 1
            before = {table: _without(profile, table, parse_id) for table in (*_TABLES, "result")}
            steps[:1] = [("tree", [withdrawn]), ("preference", []), *steps[:1], ("result", chosen)]
        else:
            versions[parse_id] = versions.get(parse_id, 0) + 1
            before = {table: (profile.path / table).read_bytes() for table in _TABLES}
        key = {"parse-id": parse_id, "t-version": versions[parse_id], "t-author": getpass.getuser()}
        key |= dict.fromkeys(("t-start", "t-end", "d-date"), datetime.now())
        for table, rows in steps:
            fields = profile.schema[table]
            lines = (tsdb.join(tsdb.make_record({**key, **row}, fields), fields) for row in rows)
            with replacing(profile.path / table) as draft, draft.open("wb") as stream:
                stream.write(before[table] + "".join(f"{line}\n" for line in lines).encode())
                stream.flush()
                os.fsync(stream.fileno())


def _without(profile: Profile, table: str, parse_id: int) -> bytes:
    column = profile.columns(table).index("parse-id")
    kept = (fields for _, fields in profile.records(table) if int(fields[column] or -1) != parse_id)
    return "".join("@".join(fields) + "\n" for fields in kept).encode(errors="surrogateescape")


def _versions(profile: Profile) -> dict[int, int]:
    """The highest version that each parse has in any table. FFTB's -1 stands for 1."""
    highest: dict[int, int] = {}
    for table in _TABLES:
        for parse_id, version in profile.rows(table, "parse-id", "t-version"):
            highest[parse_id] = max(highest.get(parse_id, 1), version)
    return highest


def _create(source: str | Path, path: Path) -> None:
    treebank = read_treebank(source)
    profiles = treebank.profiles.values()
    writing.check_destination(path, profiles)
    if path.parent == treebank.path:
        raise AlhelpersError(f"{path}: it would become a section of the corpus. Put it elsewhere.")
    with replacing(path) as draft:
        for profile in profiles:
            saved = (*_TABLES, "result") if profile.name in treebank.forests else _TABLES
            _copy(profile, writing.place(draft, profile, profiles), saved)
        (draft / WORKING_COPY).write_text(
            json.dumps({"format": FORMAT, "items": _identity(source)})
        )


def _copy(profile: Profile, path: Path, saved: Sequence[str]) -> None:
    schema = {**profile.schema} | {t: writing.SCHEMA[t] for t in saved if t not in profile.schema}
    writing.write_profile(path, {}, schema)
    for table in filter(profile.has, schema):
        if table in saved:  # plain, so that they can be appended to
            writing.write_records(path / table, (fields for _, fields in profile.records(table)))
        else:
            (path / table).unlink()
            shutil.copyfile(profile.file(table), path / profile.file(table).name)
    if not (path / "tree").stat().st_size:  # preferences alone would look orphaned after a save
        saves = [
            {"parse-id": parse_id, "t-version": save.version, "t-active": save.active}
            for parse_id, save in read_annotations(profile).items()
        ]
        writing.write_tables(path, {"tree": saves}, schema)


def _identity(source: str | Path) -> str:
    items = [list(profile.rows("item", "i-id", "i-input")) for profile in find_profiles(source)]
    return hashlib.sha256(json.dumps(sorted(items)).encode()).hexdigest()


def _check(source: str | Path, path: Path) -> None:
    try:
        mark = json.loads((path / WORKING_COPY).read_bytes())
        version, items = int(mark["format"]), mark["items"]
    except (ValueError, KeyError, TypeError) as error:
        raise AlhelpersError(
            f"{path / WORKING_COPY}: it is damaged ({error}). The annotations are intact: give "
            "this folder as the corpus, with a new path for its working copy."
        ) from None
    if version > FORMAT:
        raise AlhelpersError(f"{path / WORKING_COPY}: a later release wrote it. Upgrade alhelpers.")
    if items != _identity(source):
        raise AlhelpersError(
            f"{path}: this is a working copy of another corpus than {source}. Give another path."
        )
