"""Bringing annotations back together with their source, as a new profile."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from alhelpers.errors import AlhelpersError
from alhelpers.parses.parse import unescape
from alworkbench.corpus import forms, saves, writing
from alworkbench.corpus.annotations import REJECTED
from alworkbench.corpus.discriminants import contrasts, spell_out
from alworkbench.corpus.saves import OPEN, Save
from alworkbench.corpus.sections import OUTPUT, find_profiles, named
from alworkbench.corpus.tables.candidates import Candidates
from alworkbench.corpus.tables.rows import is_table
from alworkbench.corpus.treebank import Treebank, of_profiles, read_treebank
from alworkbench.corpus.words import Words
from alworkbench.files import replacing, write_csv
from alworkbench.treebanker.merging import changes, copies
from alworkbench.treebanker.merging.changes import (
    BOTH,
    NEW_TREES,
    NO_ITEM,
    NO_TREE,
    TAKEN,
    Change,
    Verdict,
)
from alworkbench.treebanker.merging.labels import merge_labels
from alworkbench.treebanker.merging.updating import Update

CONFLICTS = "merge-conflicts"
CHANGED = "changed-mrs.csv"
DISAGREE, NO_PARSE = "the annotators disagree", "ACE cannot build the tree"
_COLUMNS = ["section", "id", "text", "outcome", "source", "annotated"]
_PRINTED = 20  # conflicts


@dataclass(frozen=True, eq=False)
class Merge:
    path: Path
    table: pd.DataFrame  # each item to which `annotated` brought a change, and what came of it
    twice: int = 0  # items that several annotators judged, each without the others' annotation
    agreed: int = 0  # and those of them on which all agree
    read: tuple[Path, ...] = ()
    carried: int = 0  # open forests that lack the preferred tree, and were given its decisions
    checked: int = 0  # trees that ACE has given an MRS
    unchecked: Counter[str] = field(default_factory=Counter)  # those that it has not, by cause
    changed: pd.DataFrame = field(default_factory=pd.DataFrame)  # section, id, text, before, after
    left: tuple[Path, ...] = ()  # other working copies, with work on this corpus that it lacks

    @property
    def conflicts(self) -> pd.DataFrame:
        """The items in which the source's annotation still stands."""
        return self.table[self.table["outcome"] != TAKEN].reset_index(drop=True)

    def __str__(self) -> str:
        conflicts = self.conflicts
        lines = [f"Read: {', '.join(map(str, self.read))}"]
        lines.append(f"Annotations taken: {len(self.table) - len(conflicts):,}")
        if self.twice:
            lines.append(
                f"Agreement: {self.agreed:,} of {self.twice:,} ({self.agreed / self.twice:.1%}), "
                "among the items that several people annotated"
            )
        lines.append(f"Conflicts: {len(conflicts):,}")
        for row in conflicts[:_PRINTED].itertuples():
            lines.append(f"  {row.section}, item {row.id}: {row.outcome}: {row.text}")
            lines.append(f"    source: {row.source}")
            lines += (f"    annotated: {line}" for line in row.annotated.splitlines())
        if len(conflicts):
            lines.append(
                f"There the source's tree stands, if it has one. {self.path / CONFLICTS} lists "
                "all of them, and has the other annotations."
            )
        if self.carried:
            lines.append(
                f"Forests that are open again, with their decisions: {self.carried:,}. The panel "
                "offers them first, and starts from what those leave."
            )
        if self.checked:
            lines.append(f"Trees checked by ACE: {self.checked:,}")
        lines += (
            f"Trees unchecked, with no MRS: {n:,} ({why})" for why, n in self.unchecked.items()
        )
        if len(self.changed):
            lines.append(
                f"MRSs that have changed: {len(self.changed):,}. See {self.path / CHANGED}"
            )
            for row in self.changed[:_PRINTED].itertuples():
                lines.append(f"  {row.section}, item {row.id}: {row.text}")
        lines += (f"Not read, though it has work that this lacks: {copy}" for copy in self.left)
        if self.table.empty:
            lines.append("Nothing there is new. The panel shows the folder in which it saves.")
        return "\n".join([*lines, f"The merged profile is {self.path}"])


def merge(
    source: Any,
    annotated: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    form: str = "versions",
    ace: str = "",
    jobs: int = -1,
) -> Any:
    """Write at `out` the source, with what `annotated` has gained. Neither is changed.

    `annotated` may be several annotators' profiles: a list, or a folder that holds them. `form` is
    "versions", which keeps each item's history in the tables, "latest", or "fftb". If `make parse`
    made the source, ACE checks each tree that lacks its MRS. `ace` says where, if that has moved.

    If the source is a table of candidates, `annotated` is its `suggestions.csv`, filled in.
    """
    if isinstance(source, pd.DataFrame | Candidates) or is_table(source):
        return merge_labels(source, Path(str(annotated)).expanduser(), Path(out).expanduser())
    if form not in forms.FORMS:
        raise AlhelpersError(f"There is no form {form!r}. Choose from: {', '.join(forms.FORMS)}.")
    ours, out = read_treebank(source), Path(out).expanduser()
    ours.check_new(out)
    places = copies.places_of(
        ours, [annotated] if isinstance(annotated, str | PathLike) else annotated
    )
    folders = {p.path.resolve() for place in places for p in find_profiles(place, copies=True)}
    theirs = of_profiles(places[0], named(sorted(folders)))
    for place in places:
        replace(theirs, path=place).check_new(out)
    settled = _Settlement(ours, theirs)
    update = settled.update(ace, jobs)
    merged = Merge(
        out,
        pd.DataFrame(settled.rows.values(), columns=_COLUMNS),
        len(settled.agreements),
        sum(settled.agreements),
        tuple(places),
        settled.carried,
        update.checked,
        Counter(update.unchecked),
        pd.DataFrame(update.changed, columns=["section", "id", "text", "before", "after"]),
        tuple(copies.left_out(ours, settled.histories, folders)),
    )
    with replacing(out) as draft:
        for name, profile in ours.profiles.items():
            place = writing.place(draft, profile, ours.profiles.values())
            forms.write(profile, name in ours.forests, settled.added_to(name), form, place)
        if len(merged.changed):
            write_csv(merged.changed, draft / CHANGED, "utf-8-sig")
        for name, ids in settled.conflicts.items():
            saves.copy_items(theirs.profiles[name], ids, draft / CONFLICTS / name)
        if len(merged.conflicts):
            write_csv(merged.conflicts, draft / CONFLICTS / "conflicts.csv", "utf-8-sig")
            (draft / CONFLICTS / OUTPUT).touch()
    return merged


class _Settlement:
    """What comes of each item that the annotated side has changed. Nothing is written yet."""

    def __init__(self, ours: Treebank, theirs: Treebank):
        self._ours, self._histories = ours, changes.histories(ours)
        self._added: dict[int, list[Save]] = {}  # by row label
        self._stale: set[int] = set()
        self.conflicts: dict[str, set[int]] = defaultdict(set)  # item ids, by their section
        self.rows: dict[tuple, tuple] = {}  # of `Merge.table`, by their first three columns
        self.agreements: list[bool] = []
        self.carried = 0
        by_item: dict[tuple, list[Change]] = defaultdict(list)
        for change in changes.changes(ours, self._histories, theirs):
            by_item[change.item.id, change.home, change.item.text].append(change)
        latest = {home: self._histories[home][-1] for _, home, _ in by_item if home >= 0}
        standing = changes.verdicts(ours, latest)
        for (_, home, _), changed in sorted(by_item.items()):
            self._settle(standing.get(home, Verdict(OPEN, [])), changed)

    @property
    def histories(self) -> dict[int, list[Save]]:
        return {k: history + self._added.get(k, []) for k, history in self._histories.items()}

    def added_to(self, section: str) -> dict[int, list[Save]]:
        """By parse-id."""
        items = self._ours.items.loc[list(self._added)].itertuples()
        return {i.parse_id: self._added[i.Index] for i in items if i.section == section}

    def update(self, ace: str, jobs: int) -> Update:
        histories = self.histories
        update = Update(self._ours, histories, self._stale, ace, jobs)
        for label, save in update.added.items():
            self._added.setdefault(label, []).append(save)
        for label in update.failed:
            key = tuple(self._ours.items.loc[label, ["section", "id", "text"]])
            failed = histories[label][-1]
            said = _say([Verdict(OPEN, []), Verdict(failed, failed.parses)], key[2])
            self.rows[key] = *key, NO_PARSE, *said
        return update

    def _settle(self, was: Verdict, changed: list[Change]) -> None:
        changed = sorted(changed, key=lambda change: (change.outcome != TAKEN, change.history[-1]))
        final = [one for one in changed if not any(other.replaces(one) for other in changed)]
        self.agreements += _agreement(was, final)
        # A change gives way to another's correction of it only if that correction is taken.
        if _outcome(was, final) == TAKEN:
            changed = final
        if not (outcome := _outcome(was, changed)):
            return
        item, home = changed[0].item, changed[0].home
        section = min(change.item.section for change in changed)
        if home >= 0:
            section = self._ours.items.at[home, "section"]
            self._add_saves(was, changed, outcome)
        if outcome != TAKEN:
            for change in changed:
                self.conflicts[change.item.section].add(item.id)
        said, *others = _say([was, *(change.verdict for change in changed)], item.text)
        annotated = "\n".join(sorted(set(others)))
        key = section, item.id, item.text
        self.rows[key] = *key, outcome, said, annotated

    def _add_saves(self, was: Verdict, changed: list[Change], outcome: str) -> None:
        home, theirs = changed[0].home, changed[0].verdict.save
        new = _new_saves(self._histories[home], changed, outcome)
        is_open_forest = (
            self._ours.items.at[home, "section"] in self._ours.forests and not was.save.digest
        )
        if (
            outcome in (NO_TREE, NEW_TREES)
            and is_open_forest
            and (theirs.decision or theirs.comment)
        ):
            new = [theirs.reopened()]
            self.carried += 1
        if new:
            self._added[home] = new
        if outcome == TAKEN and changed[0].stale:
            self._stale.add(home)


def _outcome(was: Verdict, changed: list[Change]) -> str:
    """Of all the changes to one item, together."""
    outcomes, choices = {c.outcome for c in changed}, {c.verdict.choice for c in changed}
    for outcome in NO_ITEM, NO_TREE, NEW_TREES:
        if outcome in outcomes:
            return outcome
    if len(choices) > 1:
        return DISAGREE
    if TAKEN in outcomes:
        return TAKEN
    return "" if choices == {was.choice} else BOTH


def _agreement(was: Verdict, changed: list[Change]) -> list[bool]:
    """Whether the item's annotators agree, if it has several. A correction is no second opinion."""
    opinions = {(c.copy, c.history[-1]): c.verdict for c in changed if c.verdict.save.digest}
    corrected = any(c.outcome == TAKEN or was.save.act in c.history for c in changed)
    if was.save.digest and not corrected:
        opinions["source", ""] = was
    if len(opinions) < 2:
        return []
    return [len({verdict.choice for verdict in opinions.values()}) == 1]


def _new_saves(history: list[Save], changed: list[Change], outcome: str) -> list[Save]:
    """A conflict's other saves join the history, so that a later save is seen to settle it."""
    if outcome == TAKEN:
        return [changed[0].verdict.save]
    had = {"", *(save.act for save in history)}
    fitting = {c.history[-1]: c.verdict.save for c in changed if c.outcome in (TAKEN, BOTH)}
    new = [save for digest, save in sorted(fitting.items()) if digest not in had]
    return [*new, history[-1]] if new else []


def _say(verdicts: list[Verdict], text: str) -> list[str]:
    """What each is, who gave it and when, and what its tree has that another of them lacks."""
    parses = [verdict.parses[0] for verdict in verdicts if verdict.parses]
    differences = []
    if len(parses) > 1:
        differences = contrasts([p.derivation for p in parses], Words.of(parses, text))
    lines = []
    for save, preferred in verdicts:
        if not save.preferred:
            chosen = {REJECTED: "rejected"}.get(save.active, "unfinished")
        else:
            chosen = "a tree" if save.result else f"result {', '.join(map(str, save.preferred))}"
        who = [unescape(save.tree[0].get(column, "")) for column in ("t-author", "t-end")]
        line = ", ".join(filter(None, [chosen, *who])) if save.digest else "not annotated"
        if preferred and differences:
            line += (
                f", with {spell_out(differences, parses.index(preferred[0])) or 'none of those'}"
            )
        lines.append(line)
    return lines
