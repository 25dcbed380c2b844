"""What an annotated profile has that its source lacks, and whether the source can take it."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from alhelpers.errors import AlhelpersError
from alhelpers.parses import trees
from alhelpers.parses.parse import Parse, Result
from alworkbench.corpus import Treebank, saves
from alworkbench.corpus.annotations import REJECTED
from alworkbench.corpus.forests import stream_forests
from alworkbench.corpus.saves import OPEN, Save
from alworkbench.treebanker.annotation import origin

TAKEN, BOTH = "taken from the annotated copy", "changed on both sides"
NO_ITEM, NO_TREE = "the source lacks the item", "the source lacks the preferred tree"
NEW_TREES = "it was rejected, and now has other trees"
Histories = Mapping[int, list[Save]]  # by row label, every save, the oldest first


class Verdict(NamedTuple):
    """A save, with the parses that it prefers."""

    save: Save
    parses: list[Parse]

    @property
    def choice(self) -> tuple:
        """Equal for two verdicts that agree, whoever gave them and by whatever decisions."""
        chosen = (
            (p.derivation.label, *trees.shape(p.derivation), p.result.mrs) for p in self.parses
        )
        return self.save.active, frozenset(chosen)


class Change(NamedTuple):
    """The annotated side's verdict on one item. It has the source's result-ids, if it can."""

    item: Any  # its row among their items
    home: int  # the label of its row among the source's, or else -1
    outcome: str  # if no other profile has changed the item
    verdict: Verdict
    history: list[str]  # the `act` of each of their saves
    copy: str  # the id of the working copy
    stale: bool  # whether another grammar may have made its MRS

    def replaces(self, other: "Change") -> bool:
        return other.history[-1] in self.history and self.history[-1] not in other.history


def three_way(base: str, ours: list[str], theirs: list[str]) -> str:
    """From the digests of each side's saves, and of the one that both began with.

    An open item's digest is empty. So is the result, if they brought no change.
    """
    if not any(ours):
        base = ""  # the source never had what the copy began with
    our_last, their_last = ours[-1], theirs[-1]
    since_base = theirs[theirs.index(base) :] if base and base in theirs else theirs
    they_saw_ours = bool(our_last) and our_last in since_base
    if their_last == our_last or (their_last == base and not they_saw_ours):
        return ""
    if their_last and their_last in ours:
        # We have had it. That is settled only if ours is a later save, and not one that came back.
        ours_is_later = bool(our_last) and ours.index(their_last) < ours.index(our_last)
        return "" if ours_is_later and not they_saw_ours else BOTH
    return TAKEN if they_saw_ours or our_last == base else BOTH


def histories(treebank: Treebank) -> Histories:
    by_section = {
        name: saves.histories(profile, name in treebank.forests)
        for name, profile in treebank.profiles.items()
    }
    return {
        i.Index: by_section[i.section].get(i.parse_id, [OPEN]) for i in treebank.items.itertuples()
    }


def verdicts(treebank: Treebank, latest: Mapping[int, Save]) -> dict[int, Verdict]:
    """For some saves, by the row label of their item."""
    results = _preferred(treebank, {label: [save] for label, save in latest.items()})
    return {label: _verdict(save, results[label]) for label, save in latest.items()}


def changes(ours: Treebank, known: Histories, theirs: Treebank) -> Iterator[Change]:
    """What they have changed since their copy was made. `known` has the histories of `ours`."""
    homes, saved = homes_of(ours, theirs), histories(theirs)
    stale = _parsed_otherwise(ours, theirs, homes)
    origins = {name: origin.base_of(profile) for name, profile in theirs.profiles.items()}

    # Parses are slow to read, so the saves alone first say which items may have changed.
    touched: dict[int, tuple[Any, str]] = {}
    for item in theirs.items.itertuples():
        our_saves, their_saves = known.get(homes[item.Index], [OPEN]), saved[item.Index]
        base = origins[item.section][1].get(str(item.parse_id), "")
        base = next((save.act for save in (*our_saves, *their_saves) if save.digest == base), base)
        has_news = three_way(base, _digests(our_saves), _digests(their_saves))
        # Unless the parses are the same, equal result-ids may mean different trees.
        unclear = homes[item.Index] >= 0 and not _numbered_alike(ours, theirs, item.section)
        if has_news or (unclear and their_saves[-1].act not in ("", base)):
            touched[item.Index] = item, base

    given = _preferred(theirs, {label: saved[label] for label in touched})
    in_ours = _in_ours(ours, homes, given)
    for label, (item, base) in touched.items():
        home, their_saves = homes[label], saved[label]
        history = _digests(their_saves)
        if item.section not in theirs.forests:  # where a save holds its tree, and no number
            history = [_as_we_number_it(save, in_ours[label]) for save in their_saves]
        base = dict(zip(_digests(their_saves), history, strict=True)).get(base, base)
        if not (outcome := three_way(base, _digests(known.get(home, [OPEN])), history)):
            continue
        last = their_saves[-1]
        if home >= 0 and (renumbered := _renumbered(last, in_ours[label])):
            verdict = _verdict(
                renumbered, {result.id: result for result in in_ours[label].values()}
            )
        else:
            outcome, verdict = NO_TREE if home >= 0 else NO_ITEM, _verdict(last, given[label])
        rejects = outcome == TAKEN and last.active == REJECTED
        if rejects and not _has_same_trees(ours, home, theirs, label):
            outcome = NEW_TREES
        copy = origins[item.section][0]
        yield Change(item, home, outcome, verdict, history, copy, item.section in stale)


def _numbered_alike(ours: Treebank, theirs: Treebank, section: str) -> bool:
    return section in theirs.forests or theirs.digests[section] in ours.digests.values()


def _as_we_number_it(save: Save, ours: Mapping[int, Result]) -> str:
    """Its digest with our result-ids. If we lack its tree, it is one that no save of ours has."""
    renumbered = _renumbered(save, ours)
    return renumbered.act if renumbered else f"other {save.act}"


def _digests(history: list[Save]) -> list[str]:
    return [save.act for save in history]


def _parsed_otherwise(ours: Treebank, theirs: Treebank, homes: Mapping[int, int]) -> set[str]:
    """Their sections that show any sign of another grammar: in `run`, or in any item's trees."""
    our_runs, their_runs = (
        {name: saves.records(t.profiles[name], "run") for name in t.forests} for t in (ours, theirs)
    )
    at_home = {item.Index: item for item in ours.items.itertuples()}
    return {
        item.section
        for item in theirs.items.itertuples()
        if (home := at_home.get(homes[item.Index]))
        and (home.signature, our_runs.get(home.section))
        != (item.signature, their_runs.get(item.section))
    }


def _has_same_trees(ours: Treebank, home: int, theirs: Treebank, label: int) -> bool:
    """Or so far as can be told: a tool may keep no parses of an item that was rejected."""
    item = theirs.items.loc[label]
    if item["section"] in theirs.forests:
        return bool(item["signature"] == ours.items.at[home, "signature"])
    if theirs.digests[item["section"]] in ours.digests.values() or not item["stored"]:
        return True
    one, other = (
        {
            tuple(trees.shape(Parse(r).derivation))
            for _, results in t.results(t.items.loc[[k]])
            for r in results
        }
        for t, k in ((ours, home), (theirs, label))
    )
    return one == other


def _verdict(save: Save, results: Mapping[int, Result]) -> Verdict:
    return Verdict(save, [Parse(results[k]) for k in save.preferred if k in results])


def homes_of(ours: Treebank, theirs: Treebank) -> dict[int, int]:
    """For each of their rows, ours with that id and text, or else -1.

    Of several, it is in the section of the same name, or else the one that shares most with theirs.
    """
    parsed = ours.items[ours.items["parse_id"] >= 0].reset_index(names="home")
    pairs = theirs.items.reset_index(names="label").merge(parsed, on=["id", "text"])
    for section, home in pairs[["section_x", "section_y"]].drop_duplicates().to_numpy():
        if (home in ours.forests) != (section in theirs.forests):
            raise AlhelpersError(
                f"{theirs.profiles[section].path} and {ours.profiles[home].path}: one holds "
                "forests and the other lists its parses. Give the corpus it came from."
            )
    their_names, our_names = (
        {n: p.path.name for n, p in t.profiles.items()} for t in (theirs, ours)
    )
    pairs["named"] = pairs["section_x"].map(their_names) == pairs["section_y"].map(our_names)
    pairs["shared"] = pairs.groupby(["section_x", "section_y"])["id"].transform("size")
    best = pairs.sort_values(["named", "shared", "section_y"])
    return dict.fromkeys(theirs.items.index, -1) | dict(
        zip(best["label"], best["home"], strict=True)
    )


def _preferred(treebank: Treebank, saved: Histories) -> dict[int, dict[int, Result]]:
    """By row label and result-id, the parses that these saves prefer. In a forest, the last's."""
    items = treebank.items.loc[list(saved)]
    preferred = {
        label: {
            (k := saves.number(record, "result-id")): Result(k, record["derivation"], "", "")
            for record in history[-1].result
        }
        for label, history in saved.items()
    }
    for label, results in treebank.results(items[~items["section"].isin(treebank.forests)]):
        wanted = {k for save in saved[label] for k in save.preferred}
        preferred[label] = {result.id: result for result in results if result.id in wanted}
    return preferred


def _in_ours(
    ours: Treebank, homes: Mapping[int, int], given: Mapping[int, dict[int, Result]]
) -> dict[int, dict[int, Result]]:
    """As `given`, but with our result for each of their result-ids, where we have that tree."""
    matched: dict[int, dict[int, Result]] = {label: {} for label in given}
    wanted = pd.Series({label: homes[label] for label in given if given[label]}, dtype=int)
    asking = wanted[wanted >= 0].groupby(wanted).groups  # their labels, by ours
    items = ours.items.loc[list(asking)]
    for home, results in ours.results(items[~items["section"].isin(ours.forests)]):
        parses = [Parse(result) for result in results]
        for label in asking[home]:
            for k, result in given[label].items():
                if result in results:
                    matched[label][k] = result
                elif (place := _place(result, parses)) is not None:
                    matched[label][k] = results[place]
    for section, rows in items[items["section"].isin(ours.forests)].groupby("section"):
        labels = dict(zip(rows["parse_id"], rows.index, strict=True))
        for parse_id, forest in stream_forests(ours.profiles[str(section)], labels):
            for label in asking[labels[parse_id]]:
                theirs = given[label].items()
                matched[label] = {
                    k: result for k, result in theirs if forest.find(Parse(result).derivation)
                }
    return matched


def _place(wanted: Result, parses: list[Parse]) -> int | None:
    """Of several with its tree, the one with its MRS."""
    order = sorted(range(len(parses)), key=lambda k: parses[k].result.mrs != wanted.mrs)
    place = trees.find(Parse(wanted).derivation, [parses[k].derivation for k in order])
    return None if place is None else order[place]


def _renumbered(save: Save, ours: Mapping[int, Result]) -> Save | None:
    """With the source's result-ids, which are others if it was parsed again."""
    if not set(save.preferred) <= ours.keys():
        return None
    numbers = {str(theirs): str(result.id) for theirs, result in ours.items()}
    preference = [
        record | {"result-id": numbers.get(record["result-id"], record["result-id"])}
        for record in save.preference
    ]
    return save._replace(preference=preference)
