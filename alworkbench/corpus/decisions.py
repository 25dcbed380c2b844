"""The annotators' recorded decisions, applied to the parses that they were choosing between."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from alhelpers.methods.annotators import Task
from alhelpers.models import Distribution
from alhelpers.parses.parse import Parse
from alhelpers.parses.trees import Tree
from alworkbench import cache
from alworkbench.cache import cached
from alworkbench.corpus.annotations import NO, YES, Decision, read_annotations
from alworkbench.corpus.base import USABLE
from alworkbench.corpus.discriminants import CHAIN, ENTRY, LEXICAL_TYPE, RULE, chains, discriminants
from alworkbench.corpus.inventory import TYPES
from alworkbench.corpus.profile import Profile
from alworkbench.corpus.treebank import Treebank
from alworkbench.parallel import parallel_map

APPLIED, NOT_APPLIED, CONTRADICTORY = "applied", "not applied", "contradictory"


class Record(NamedTuple):
    """One sentence. A set of its parses is an int, whose bit k stands for parse k."""

    kept: tuple[int, ...]  # by each decision, in the annotator's order; all, if it is of no use
    outcomes: tuple[str, ...]  # of each decision: applied, not applied or contradictory
    discriminants: tuple[int, ...]  # the parses that have each

    def task(self, gold: int, cost: int, belief: Distribution, rng: np.random.Generator) -> Task:
        return Task(gold, cost, belief.log_p, rng, self)

    def keeping(self, parses: int) -> list[np.ndarray]:
        return [_as_flags(kept, parses) for kept in self.kept]

    def having(self, parses: int) -> np.ndarray:
        flags = [_as_flags(holders, parses) for holders in self.discriminants]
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
        over = [by_span.get((decision.start, decision.end), []) for by_span in spans]
        meets = agreeing(decision if typed else by_entry(decision, derivations[gold]), over, typed)
        if meets is not None and meets[gold]:
            kept.append(as_set(meets))
            outcomes.append(APPLIED)
        else:
            kept.append(2 ** len(derivations) - 1)
            outcomes.append(NOT_APPLIED if meets is None else CONTRADICTORY)
    holds = discriminants(derivations)[1]
    return Record(tuple(kept), tuple(outcomes), tuple(map(as_set, holds.T)))


def by_entry(decision: Decision, preferred: Tree) -> Decision:
    """Where lexical types are not known, a yes to one is a yes to the preferred tree's entry."""
    leaf = chains(preferred).get((decision.start, decision.end), [preferred])[-1]
    if decision.yes and decision.kind in (LEXICAL_TYPE, CHAIN) and leaf.entry == leaf.label:
        return decision._replace(key="@".join([*decision.key.split("@")[:-1], leaf.entry]))
    return decision


def agreeing(decision: Decision, over: list[list[Tree]], typed: bool) -> list[bool] | None:
    """Which parses agree, given each one's chain over the span. None if that cannot be told."""
    names, yes = decision.key.lower().split("@"), decision.yes
    entries = {chain[-1].entry for chain in over if chain}
    if not typed and decision.kind == LEXICAL_TYPE and names[0] not in entries:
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
    usable, by_label = treebank.having(USABLE), dict[int, Record]()
    sections = ((treebank, rows) for _, rows in usable.groupby("section"))
    for section in parallel_map(_section, sections, jobs):
        by_label |= section
    return [by_label[label] for label in usable.index]


def _section(treebank: Treebank, rows: pd.DataFrame) -> dict[int, Record]:
    name, typed = rows["section"].iloc[0], TYPES not in treebank.missing
    made = read_decisions(treebank.profiles[name])
    given = {r.Index: (r.parse_id, made[r.parse_id], r.gold_rank) for r in rows.itertuples()}

    def apply_all() -> dict[int, Record]:
        applied = {}
        for label, results in treebank.results(rows):
            _, decisions, gold = given[label]
            applied[label] = apply(decisions, [Parse(r).derivation for r in results], gold, typed)
        return applied

    key = "decisions", cache.code_version(__name__), treebank.keys[name], typed, given
    return cached(key, apply_all)


def tally(records: Sequence[Record]) -> pd.DataFrame:
    """How many decisions had each outcome, and in how many sentences."""
    rows = []
    for outcome in (APPLIED, NOT_APPLIED, CONTRADICTORY):
        counts = [record.outcomes.count(outcome) for record in records]
        rows.append((outcome, sum(counts), np.count_nonzero(counts)))
    return pd.DataFrame(rows, columns=["outcome", "decisions", "sentences"])
