"""The annotators' recorded decisions, applied to the parses that they were choosing between."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd

from alhelpers import cache
from alhelpers.corpus.annotations import INFERRED_YES, NO, YES, read_annotations
from alhelpers.corpus.base import USABLE
from alhelpers.corpus.discriminants import CHAIN, ENTRY, LEXICAL_TYPE, RULE, chains, discriminants
from alhelpers.corpus.inventory import TYPES
from alhelpers.corpus.parses import Parse
from alhelpers.corpus.profile import Profile
from alhelpers.corpus.treebank import Treebank
from alhelpers.corpus.trees import Tree

APPLIED, NOT_APPLIED, CONTRADICTORY = "applied", "not applied", "contradictory"


class Decision(NamedTuple):
    state: int
    kind: int
    key: str
    start: int
    end: int

    @property
    def yes(self) -> bool:
        return self.state in (YES, INFERRED_YES)


class Record(NamedTuple):
    """One sentence. A set of its parses is an int, whose bit k stands for parse k."""

    kept: tuple[int, ...]  # by each decision, in the annotator's order; all, if it is of no use
    outcomes: tuple[str, ...]  # of each decision: applied, not applied or contradictory
    discriminants: tuple[int, ...]  # the parses that have each

    def keeping(self, parses: int) -> list[np.ndarray]:
        return [_as_flags(own, parses) for own in self.kept]

    def having(self, parses: int) -> np.ndarray:
        flags = [_as_flags(own, parses) for own in self.discriminants]
        return np.array(flags, bool).reshape(-1, parses)


def read_decisions(profile: Profile) -> dict[int, list[Decision]]:
    """By parse-id, the decisions that the annotator made in the latest save."""
    annotations, made = read_annotations(profile), defaultdict(list)
    columns = "parse-id", "t-version", "d-state", "d-type", "d-key", "d-start", "d-end"
    rows = profile.rows("decision", *columns) if profile.has("decision") else ()
    for parse_id, version, *row in rows:
        latest = parse_id in annotations and abs(version) == abs(annotations[parse_id].version)
        if latest and row[0] in (YES, NO):
            made[parse_id].append(Decision(*row))
    return made


def apply(
    decisions: Sequence[Decision], derivations: Sequence[Tree], gold: int, typed: bool = True
) -> Record:
    """A decision that rules out the preferred parse was made on other parses, and is of no use."""
    spans = [chains(tree) for tree in derivations] if decisions else []
    kept, outcomes = [], []
    for decision in decisions:
        over = [own.get((decision.start, decision.end), []) for own in spans]
        meets = agreeing(decision, over, over[gold], typed)
        if meets is not None and meets[gold]:
            kept.append(as_set(meets))
            outcomes.append(APPLIED)
        else:
            kept.append(2 ** len(derivations) - 1)
            outcomes.append(NOT_APPLIED if meets is None else CONTRADICTORY)
    holds = discriminants(derivations)[1]
    return Record(tuple(kept), tuple(outcomes), tuple(map(as_set, holds.T)))


def agreeing(
    decision: Decision, over: list[list[Tree]], preferred: list[Tree], typed: bool
) -> list[bool] | None:
    """Which parses agree, given each one's chain over the span. None if that cannot be told."""
    names, yes = decision.key.lower().split("@"), decision.yes
    at_a_word = bool(preferred) and not preferred[-1].children
    if not typed and decision.kind in (LEXICAL_TYPE, CHAIN) and yes and at_a_word:
        # Only the grammar knows which entries have this type, but the preferred tree's must.
        names[-1] = preferred[-1].entry
    elif not typed and decision.kind == LEXICAL_TYPE:
        entries = {chain[-1].entry for chain in over if chain}
        if names[0] not in entries:
            return None
    if decision.kind == CHAIN:
        return [[node.label for node in chain] == names for chain in over]
    if decision.kind in (ENTRY, LEXICAL_TYPE, RULE):
        return [any(names[0] in (n.label, n.entry) for n in chain) == yes for chain in over]
    return None


def as_set(flags: Sequence[bool] | np.ndarray) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def _as_flags(parses: int, count: int) -> np.ndarray:
    packed = np.frombuffer(parses.to_bytes(count // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little").astype(bool)


def records(treebank: Treebank, jobs: int = -1) -> list[Record]:
    """The record of each of `treebank.sentences`."""
    usable = treebank.having(USABLE)
    work = (joblib.delayed(_section)(treebank, rows) for _, rows in usable.groupby("section"))
    found: dict[int, Record] = {}
    for section in joblib.Parallel(jobs, backend="loky")(work):
        found |= section
    return [found[label] for label in usable.index]


def _section(treebank: Treebank, rows: pd.DataFrame) -> dict[int, Record]:
    name, typed = rows["section"].iloc[0], TYPES not in treebank.missing
    made = read_decisions(treebank.profiles[name])
    given = {r.Index: (r.parse_id, made[r.parse_id], r.gold_rank) for r in rows.itertuples()}
    code = cache.code_version("alhelpers.corpus")
    entry = cache.entry("decisions", code, treebank.keys[name], typed, given)
    if (found := cache.load(entry)) is None:
        found = {}
        for label, results in treebank.results(rows):
            _, decisions, gold = given[label]
            found[label] = apply(decisions, [Parse(r).derivation for r in results], gold, typed)
        cache.save(entry, found)
    return found


def tally(records: Sequence[Record]) -> pd.DataFrame:
    """How many decisions had each outcome, and in how many sentences."""
    rows = []
    for outcome in (APPLIED, NOT_APPLIED, CONTRADICTORY):
        counts = [record.outcomes.count(outcome) for record in records]
        rows.append((outcome, sum(counts), np.count_nonzero(counts)))
    return pd.DataFrame(rows, columns=["outcome", "decisions", "sentences"])
