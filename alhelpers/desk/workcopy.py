"""A working copy of a treebank, to which one annotator at a time appends."""

import getpass
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from alhelpers.corpus import saves, writing
from alhelpers.corpus.annotations import REJECTED
from alhelpers.corpus.discriminants import confirmations, for_fftb
from alhelpers.corpus.forests import stream_forests
from alhelpers.corpus.grammar import Grammar
from alhelpers.corpus.profile import Profile
from alhelpers.corpus.saves import OPEN, TABLES, Save
from alhelpers.corpus.sections import WORKING_COPY
from alhelpers.corpus.treebank import read_treebank
from alhelpers.corpus.trees import Tree, read_derivation
from alhelpers.corpus.writing import Row
from alhelpers.desk.origin import Origin
from alhelpers.support.errors import AlhelpersError
from alhelpers.support.files import replacing

LOG = "log.jsonl"


class WorkingCopy:
    """Opens the copy of `source` at `path`, making it first if need be, and locks it.

    `source` may be the copy itself. `changes` says what has changed in the source since, if
    anything has.
    """

    def __init__(self, source: str | Path, path: str | Path, grammar: str | Grammar = ""):
        self.path, source = (Path(p).expanduser().resolve() for p in (path, source))
        new = not (self.path / WORKING_COPY).is_file()
        if new:
            _create(source, self.path)
        origin = Origin.read(self.path)
        if source != self.path and not origin.is_of(source, self.path):
            if source in origin.places(self.path):
                raise AlhelpersError(
                    f"{self.path}: this working copy holds an earlier batch than the one now at "
                    f"{source}. Keep it for merging, and give another path."
                )
            known = "".join(f" ({place})" for place in origin.places(self.path)[:1])
            raise AlhelpersError(
                f"{self.path}: this is a working copy of another corpus{known} than {source}. "
                "Give another path."
            )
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
            self.treebank = read_treebank(self.path, grammar).uncapped
            self.source: Path | None = source
            if source == self.path:
                places = origin.places(self.path)
                self.source = next((p for p in places if origin.is_of(p, self.path)), None)
            elif not origin.places(self.path):
                origin.moved_to(source, self.path).write(self.path)
            self.changes = "" if new else self._changes(origin)
        except BaseException:
            self.close()
            raise

    @property
    def closed(self) -> bool:
        return not self._lock.is_locked

    def latest(self, section: str, parse_id: int) -> Save:
        profile, forest = self.treebank.profiles[section], section in self.treebank.forests
        return saves.read_saves(profile, forest, {parse_id}).get(parse_id, [OPEN])[-1]

    def save(
        self,
        section: str,
        parse_id: int,
        result_id: int,
        decisions: Sequence[Row],
        started: datetime | None = None,
        tree: Tree | None = None,
    ) -> None:
        """Record that the annotator accepted a parse. In a large forest, that is the `tree`."""
        rows = {"tree": [{"t-active": 1}], "preference": [{"result-id": result_id}]}
        if section in self.treebank.forests:
            ((_, forest),) = stream_forests(self.treebank.profiles[section], {parse_id})
            if tree:
                written = forest.find(tree, tokens=True)
                decisions = [*decisions, *confirmations(tree)]
            else:
                typed = forest.derivations(types=self.treebank.types.get(section))
                decisions = for_fftb(decisions, list(map(read_derivation, typed)), result_id)
                written = forest.derivations(tokens=True)[result_id]
            chosen: Any = {"result-id": 0, "derivation": written}
            rows |= {"preference": [chosen], "result": [chosen]}
        self.put(section, parse_id, self._signed(section, started, decision=decisions, **rows))

    def reject(
        self, section: str, parse_id: int, decisions: Sequence[Row], started: datetime | None = None
    ) -> None:
        save = self._signed(section, started, tree=[{"t-active": REJECTED}], decision=decisions)
        self.put(section, parse_id, save)

    def put(self, section: str, parse_id: int, save: Save) -> None:
        """Add a new `t-version`, as classic [incr tsdb()] does. Earlier ones stay.

        In a forest the sentence's rows are replaced, as FFTB does, which knows of no versions.
        """
        if self.closed:
            raise AlhelpersError(f"{self.path}: this working copy was closed. Open it again.")
        profile, forest = self.treebank.profiles[section], section in self.treebank.forests
        highest = saves.highest_versions(profile, {parse_id})[parse_id]
        version = 1 if forest else highest + 1
        save = save.at(parse_id, version)
        # Three files cannot change at once. So the version says "not annotated" until the last
        # step, and a kill between any two steps leaves a whole profile.
        steps = [("tree", OPEN.at(parse_id, version).tree), ("decision", save.decision)]
        steps += [("preference", save.preference), ("tree", save.tree)]
        if forest:
            saves.keep_replaced(profile, {parse_id: [self.latest(section, parse_id)]})
            # Until the old preference has gone, `tree` must keep a record of its version.
            withdrawn = ("tree", OPEN.at(parse_id, max(highest, 1)).tree)
            steps[:1] = [withdrawn, ("preference", []), steps[0], ("result", save.result)]
            before = {table: _without(profile, table, parse_id) for table in Save._fields}
        else:
            before = {table: (profile.path / table).read_bytes() for table in TABLES}
        # All drafts are written before any takes its place, so a full disk changes nothing.
        with ExitStack() as drafts:
            for table, records in reversed(steps):
                with drafts.enter_context(replacing(profile.path / table)).open("wb") as stream:
                    stream.write(before[table])
                    stream.write(_lines(saves.as_fields(records, profile.schema[table])))
                    stream.flush()
                    os.fsync(stream.fileno())

    def log(self, rows: Iterable[Mapping[str, Any]]) -> None:
        with (self.path / LOG).open("a", encoding="utf-8") as stream:
            stream.writelines(json.dumps(row) + "\n" for row in rows)

    def close(self) -> None:
        self._lock.release()

    def _signed(self, section: str, started: datetime | None, **rows: Sequence[Row]) -> Save:
        schema, now = self.treebank.profiles[section].schema, datetime.now()
        who = {
            "t-author": getpass.getuser(),
            "t-start": started or now,
            "t-end": now,
            "d-date": now,
        }
        return Save(
            *(
                [saves.as_record({**who, **row}, schema[table]) for row in rows.get(table, ())]
                for table in Save._fields
            )
        )

    def _changes(self, origin: Origin) -> str:
        try:
            return origin.changes(self.source, self.treebank) if self.source else ""
        except AlhelpersError as error:  # the copy is whole, so work can go on
            return f"it cannot be read: {error}"


def _lines(records: Iterable[list[str]]) -> bytes:
    return "".join("@".join(fields) + "\n" for fields in records).encode(errors="surrogateescape")


def _without(profile: Profile, table: str, parse_id: int) -> bytes:
    column = profile.columns(table).index("parse-id")
    return _lines(
        fields for _, fields in profile.records(table) if int(fields[column] or -1) != parse_id
    )


def _create(source: Path, path: Path) -> None:
    treebank = read_treebank(source)
    treebank.check_new(path)
    profiles = treebank.profiles.values()
    with replacing(path) as draft:
        for profile in profiles:
            place = writing.place(draft, profile, profiles)
            saves.copy_for_saving(profile, profile.name in treebank.forests, place)
        Origin.of(treebank, path).write(draft)
