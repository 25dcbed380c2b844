"""Bringing annotations back together with their source, as a new profile."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import pandas as pd

from alhelpers.corpus import forms, saves, writing
from alhelpers.corpus.annotations import REJECTED
from alhelpers.corpus.discriminants import contrasts, spell_out
from alhelpers.corpus.profile import unescape
from alhelpers.corpus.saves import OPEN, Save
from alhelpers.corpus.sections import OUTPUT, find_profiles, named
from alhelpers.corpus.treebank import Treebank, of_profiles, read_treebank
from alhelpers.corpus.words import Words
from alhelpers.desk import changes, origin
from alhelpers.desk.changes import BOTH, NO_ITEM, NO_TREE, TAKEN, Change, Verdict
from alhelpers.support.errors import AlhelpersError
from alhelpers.support.files import replacing, write_csv

CONFLICTS = "merge-conflicts"
DISAGREE = "the annotators disagree"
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
                f"Forests that lack the tree, but keep its decisions: {self.carried:,}. The panel "
                "offers them first, and starts from what those leave."
            )
        if self.table.empty:
            lines.append("Nothing there is new. The panel shows the folder in which it saves.")
        return "\n".join([*lines, f"The merged profile is {self.path}"])


def merge(
    source: str | Path,
    annotated: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    form: str = "versions",
) -> Merge:
    """Write at `out` the source, with what `annotated` has gained. Neither is changed.

    `annotated` may be several annotators' profiles: a list, or a folder that holds them. `form` is
    "versions", which keeps each item's history in the tables, "latest", or "fftb".
    """
    if form not in forms.FORMS:
        raise AlhelpersError(f"There is no form {form!r}. Choose from: {', '.join(forms.FORMS)}.")
    ours, out = read_treebank(source), Path(out).expanduser()
    ours.check_new(out)
    places = _places(ours, [annotated] if isinstance(annotated, str | PathLike) else annotated)
    folders = {p.path.resolve() for place in places for p in find_profiles(place, copies=True)}
    theirs = of_profiles(places[0], named(sorted(folders)))
    for place in places:
        replace(theirs, path=place).check_new(out)
    known = changes.histories(ours)
    items: dict[tuple, list[Change]] = defaultdict(list)
    for change in changes.changes(ours, known, theirs):
        items[change.item.id, change.home, change.item.text].append(change)
    standing = changes.verdicts(ours, {home: known[home][-1] for _, home, _ in items if home >= 0})

    added: dict[str, dict[int, list[Save]]] = {name: {} for name in ours.profiles}
    unsettled: dict[str, set[int]] = defaultdict(set)
    rows, agreements, carried = [], [], 0
    for (item, home, text), own in sorted(items.items()):
        own.sort(key=lambda change: (change.outcome != TAKEN, change.history[-1]))
        last = [change for change in own if not any(other.replaces(change) for other in own)]
        was = standing.get(home, Verdict(OPEN, []))
        agreements += _agreement(was, last)
        # A change gives way to another's correction of it only if that correction is taken.
        own = last if _outcome(was, last) == TAKEN else own
        if not (outcome := _outcome(was, own)):
            continue
        section = min(change.item.section for change in own)
        if home >= 0:
            section, parse_id = ours.items.loc[home, ["section", "parse_id"]]
            if new := _new_saves(known[home], own, outcome):
                added[section][int(parse_id)] = new
            kept = own[0].verdict.save.decision
            if outcome == NO_TREE and section in ours.forests and kept and not was.save.digest:
                added[section][int(parse_id)] = [OPEN._replace(decision=kept)]
                carried += 1
        for change in own if outcome != TAKEN else ():
            unsettled[change.item.section].add(item)
        said, *others = _say([was, *(change.verdict for change in own)], text)
        rows.append((section, item, text, outcome, said, "\n".join(sorted(set(others)))))

    table = pd.DataFrame(rows, columns=_COLUMNS)
    merged = Merge(out, table, len(agreements), sum(agreements), tuple(places), carried)
    with replacing(out) as draft:
        for name, profile in ours.profiles.items():
            place = writing.place(draft, profile, ours.profiles.values())
            forms.write(profile, name in ours.forests, added[name], form, place)
        for name, ids in unsettled.items():
            saves.copy_items(theirs.profiles[name], ids, draft / CONFLICTS / name)
        if unsettled:
            (draft / CONFLICTS / OUTPUT).touch()
            write_csv(merged.conflicts, draft / CONFLICTS / "conflicts.csv", "utf-8-sig")
    return merged


def _places(ours: Treebank, annotated: Iterable[str | Path]) -> list[Path]:
    """Those given. The panel never saves in a suggested profile, so its copies of one count too."""
    sentences = set(zip(ours.items["id"], ours.items["text"], strict=True))

    def related(place: Path) -> bool:
        profiles = find_profiles(place, copies=True)
        return any(
            tuple(row) in sentences for p in profiles for row in p.rows("item", "i-id", "i-input")
        )

    places = set()
    for place in (Path(given).expanduser().resolve() for given in annotated):
        if not related(place):
            raise AlhelpersError(
                f"{place}: none of its items is in {ours.path}. Give the corpus it came from."
            )
        places |= {place, *filter(related, origin.copies_of_batch(place))}
    if not places:
        raise AlhelpersError("There is nothing to merge. Give at least one annotated profile.")
    return sorted(places)


def _outcome(was: Verdict, own: list[Change]) -> str:
    """Of all the changes to one item, together."""
    outcomes, choices = {c.outcome for c in own}, {c.verdict.choice for c in own}
    for outcome in NO_ITEM, NO_TREE:
        if outcome in outcomes:
            return outcome
    if len(choices) > 1:
        return DISAGREE
    if TAKEN in outcomes:
        return TAKEN
    return "" if choices == {was.choice} else BOTH


def _agreement(was: Verdict, own: list[Change]) -> list[bool]:
    """Whether the item's annotators agree, if it has several. A correction is no second opinion."""
    opinions = {(c.copy, c.history[-1]): c.verdict for c in own if c.verdict.save.digest}
    corrected = any(c.outcome == TAKEN or was.save.digest in c.history for c in own)
    if was.save.digest and not corrected:
        opinions["source", ""] = was
    if len(opinions) < 2:
        return []
    return [len({verdict.choice for verdict in opinions.values()}) == 1]


def _new_saves(history: list[Save], own: list[Change], outcome: str) -> list[Save]:
    """A conflict's other saves join the history, so that a later save is seen to settle it."""
    if outcome == TAKEN:
        return [own[0].verdict.save]
    had = {"", *(save.digest for save in history)}
    fitting = {c.history[-1]: c.verdict.save for c in own if c.outcome in (TAKEN, BOTH)}
    new = [save for digest, save in sorted(fitting.items()) if digest not in had]
    return [*new, history[-1]] if new else []


def _say(verdicts: list[Verdict], text: str) -> list[str]:
    """What each is, who gave it and when, and what its tree has that another of them lacks."""
    parses = [verdict.parses[0] for verdict in verdicts if verdict.parses]
    found = []
    if len(parses) > 1:
        found = contrasts([p.derivation for p in parses], Words.of(parses, text))
    lines = []
    for save, own in verdicts:
        if not save.preferred:
            chosen = {REJECTED: "rejected"}.get(save.active, "unfinished")
        else:
            chosen = "a tree" if save.result else f"result {', '.join(map(str, save.preferred))}"
        who = [unescape(save.tree[0].get(column, "")) for column in ("t-author", "t-end")]
        line = ", ".join(filter(None, [chosen, *who])) if save.digest else "not annotated"
        if own and found:
            line += f", with {spell_out(found, parses.index(own[0])) or 'none of those'}"
        lines.append(line)
    return lines
