"""Bringing annotations back together with their source, as a new profile."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from alhelpers.cache import replacing
from alhelpers.corpus import Parse, forms, saves, trees, writing
from alhelpers.corpus.parses import Result
from alhelpers.corpus.profile import unescape
from alhelpers.corpus.saves import OPEN, Save
from alhelpers.corpus.sections import OUTPUT
from alhelpers.corpus.treebank import Treebank, read_treebank
from alhelpers.desk import origin
from alhelpers.errors import AlhelpersError
from alhelpers.study.results import write_csv

CONFLICTS = "merge-conflicts"
TAKEN, BOTH = "taken from the annotated copy", "changed on both sides"
NO_ITEM, NO_TREE = "the source lacks the item", "the source lacks the preferred tree"
_COLUMNS = ["section", "id", "text", "outcome", "source", "annotated"]


class _Change(NamedTuple):
    """An item that the annotated side has changed."""

    item: Any  # its row among their items
    label: int  # of its row among the source's, or else -1
    outcome: str
    ours: Save
    theirs: Save


@dataclass(frozen=True, eq=False)
class Merge:
    path: Path
    table: pd.DataFrame  # each item to which `annotated` brought a change, and what came of it

    @property
    def conflicts(self) -> pd.DataFrame:
        """The items in which the source's annotation still stands."""
        return self.table[self.table["outcome"] != TAKEN].reset_index(drop=True)

    def __str__(self) -> str:
        conflicts = self.conflicts
        lines = [f"Annotations taken: {len(self.table) - len(conflicts):,}"]
        lines.append(f"Conflicts: {len(conflicts):,}")
        for row in conflicts.itertuples():
            lines.append(
                f"  {row.section}, item {row.id}: {row.outcome} "
                f"(source: {row.source}; annotated: {row.annotated})"
            )
        if len(conflicts):
            lines.append(
                f"There the source's annotation stands, and {self.path / CONFLICTS} has the other."
            )
        return "\n".join([*lines, f"The merged profile is {self.path}"])


def merge(
    source: str | Path, annotated: str | Path, out: str | Path, *, form: str = "versions"
) -> Merge:
    """Write at `out` the source, with what `annotated` has gained. Neither is changed.

    `form` is "versions", which keeps each item's history, "latest", or "fftb".
    """
    if form not in forms.FORMS:
        raise AlhelpersError(f"There is no form {form!r}. Choose from: {', '.join(forms.FORMS)}.")
    ours, theirs, out = read_treebank(source), read_treebank(annotated), Path(out).expanduser()
    ours.check_new(out)
    theirs.check_new(out)
    homes = _homes(ours, theirs)
    rows: list[tuple] = []
    with replacing(out) as draft:
        added: dict[str, dict[int, list[Save]]] = {name: {} for name in ours.profiles}
        for section, profile in theirs.profiles.items():
            home, unsettled = homes[section], set()
            changes = list(_changes(ours, home, theirs, section))
            if section not in theirs.forests:
                changes = list(_in_our_terms(changes, ours, theirs))
            for item, label, outcome, was, new in changes:
                if outcome == BOTH and _choice(was) == _choice(new):
                    continue
                rows.append((home or section, item.id, item.text, outcome, _say(was), _say(new)))
                if outcome != TAKEN:
                    unsettled.add(item.id)
                if outcome in (TAKEN, BOTH):
                    parse_id = int(ours.items.at[label, "parse_id"])
                    added[home][parse_id] = [new] if outcome == TAKEN else [new, was]
            if unsettled:
                writing.copy_items(profile, unsettled, draft.with_name(CONFLICTS) / section)
        for name, profile in ours.profiles.items():
            place = writing.place(draft, profile, ours.profiles.values())
            forms.write(profile, name in ours.forests, added[name], form, place)
        merged = Merge(out, pd.DataFrame(rows, columns=_COLUMNS))
        if len(merged.conflicts):
            draft.with_name(CONFLICTS).rename(draft / CONFLICTS)
            (draft / CONFLICTS / OUTPUT).touch()
            write_csv(merged.conflicts, draft / CONFLICTS / "conflicts.csv", "utf-8-sig")
    return merged


def _homes(ours: Treebank, theirs: Treebank) -> dict[str, str]:
    """For each of their sections, the one of ours that shares most of its items, if any does."""
    pairs = theirs.items.merge(ours.items, on=["id", "text"])
    shared = Counter(zip(pairs["section_x"], pairs["section_y"], strict=True))
    if not shared:
        raise AlhelpersError(
            f"{theirs.path}: none of its items is in {ours.path}. Give the corpus it came from."
        )
    homes = dict.fromkeys(theirs.profiles, "")
    for section, home in sorted(shared, key=lambda pair: (shared[pair], pair[0] == pair[1])):
        homes[section] = home
    for section, home in homes.items():
        if home and (home in ours.forests) != (section in theirs.forests):
            raise AlhelpersError(
                f"{theirs.profiles[section].path} and {ours.profiles[home].path}: one holds "
                "forests and the other lists its parses. Give the corpus it came from."
            )
    return homes


def _changes(ours: Treebank, home: str, theirs: Treebank, section: str) -> Iterator[_Change]:
    forest, base = section in theirs.forests, origin.base_of(theirs.profiles[section])
    their_saves = saves.read_saves(theirs.profiles[section], forest)
    our_saves = saves.read_saves(ours.profiles[home], forest) if home else {}
    parsed = ours.items[(ours.items["section"] == home) & (ours.items["parse_id"] >= 0)]
    places = {(item.id, item.text): (item.Index, item.parse_id) for item in parsed.itertuples()}
    for item in theirs.items[theirs.items["section"] == section].itertuples():
        label, parse_id = places.get((item.id, item.text), (-1, -1))
        own, other = our_saves.get(parse_id, [OPEN]), their_saves.get(item.parse_id, [OPEN])
        then = None if base is None else base.get(str(item.parse_id), "")
        if outcome := _three_way(then, [s.digest for s in own], [s.digest for s in other]):
            yield _Change(item, label, outcome if label >= 0 else NO_ITEM, own[-1], other[-1])


def _three_way(base: str | None, ours: list[str], theirs: list[str]) -> str:
    """From the digests of each side's versions. The result is empty if they brought no change."""
    if theirs[-1] in (ours[-1], base) or (base is None and not theirs[-1]):
        return ""
    # A save that the other side has among its earlier versions is one that it has replaced.
    we_passed = bool(theirs[-1]) and theirs[-1] in ours
    they_passed = ours[-1] in theirs and bool(ours[-1])
    if we_passed and not they_passed:
        return ""
    if ours[-1] == (base or "") or (they_passed and not we_passed):
        return TAKEN
    return BOTH


def _in_our_terms(changes: list[_Change], ours: Treebank, theirs: Treebank) -> Iterator[_Change]:
    """With the source's result-ids, which are others if it was parsed again."""
    chosen = [change for change in changes if change.label >= 0 and change.theirs.preferred]
    listed = dict(ours.results(ours.items.loc[[change.label for change in chosen]]))
    given = dict(theirs.results(theirs.items.loc[[change.item.Index for change in chosen]]))
    for change in changes:
        if change.label < 0 or not change.theirs.preferred:
            yield change
            continue
        save = _renumbered(
            change.theirs, given.get(change.item.Index, []), listed.get(change.label, [])
        )
        yield change._replace(theirs=save) if save else change._replace(outcome=NO_TREE)


def _renumbered(save: Save, given: list[Result], listed: list[Result]) -> Save | None:
    theirs, ours = ({result.id: result for result in side} for side in (given, listed))
    preference = []
    for record in save.preference:
        if (wanted := theirs.get(saves.number(record, "result-id"))) is None:
            return None
        if ours.get(wanted.id) != wanted:
            place = trees.find(Parse(wanted).derivation, [Parse(r).derivation for r in listed])
            if place is None:
                return None
            record = record | {"result-id": str(listed[place].id)}
        preference.append(record)
    return save._replace(preference=preference)


def _choice(save: Save) -> tuple[int, list[int] | list[list[tuple[str, int]]]]:
    derivations = [trees.read_derivation(unescape(r["derivation"])) for r in save.result]
    return save.active, [trees.shape(tree) for tree in derivations] or save.preferred


def _say(save: Save) -> str:
    if not save.preferred:
        return "rejected" if save.digest else "not annotated"
    chosen = "a tree" if save.result else f"result {', '.join(map(str, save.preferred))}"
    who = [unescape(save.tree[0].get(column, "")) for column in ("t-author", "t-end")]
    return ", ".join(filter(None, [chosen, *who]))
