"""Recorded decisions, applied to parses."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from profiles import make

from alhelpers import read_treebank
from alhelpers.parses.parse import Parse, Result
from alworkbench.corpus import decisions
from alworkbench.corpus.annotations import NO, YES, Decision
from alworkbench.corpus.decisions import APPLIED, CONTRADICTORY, NOT_APPLIED
from alworkbench.corpus.discriminants import CHAIN, ENTRY, LEXICAL_TYPE, RULE


def trees(typed):
    def word(entry, kind, at):
        return f'(0 {entry}{"@" + kind if typed else ""} 0 {at} {at + 1} ("w"))'

    noun, verb, last = word("tap_n", "n_le", 0), word("tap_v", "v_le", 0), word("it", "p_le", 1)
    texts = [
        f"(0 join 0 0 2 (0 bare 0 0 1 {noun}) {last})",
        f"(0 join 0 0 2 (0 bare 0 0 1 (0 plural 0 0 1 {noun})) {last})",
        f"(0 order 0 0 2 (0 object 0 0 2 {verb} {last}))",
    ]
    return [Parse(Result(k, text, "", "")).derivation for k, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("decision", "typed", "kept", "outcome"),
    [
        ((YES, RULE, "JOIN", 0, 2), True, [0, 1], APPLIED),
        ((NO, RULE, "object", 0, 2), True, [0, 1], APPLIED),
        ((NO, RULE, "plural", 0, 1), True, [0, 2], APPLIED),
        ((NO, RULE, "plural", 1, 2), True, [0, 1, 2], APPLIED),
        ((YES, LEXICAL_TYPE, "n_le", 0, 1), True, [0, 1], APPLIED),
        ((YES, CHAIN, "bare@n_le", 0, 1), True, [0], APPLIED),
        ((YES, CHAIN, "join", 0, 2), True, [0, 1], APPLIED),
        ((YES, CHAIN, "bare@plural@n_le", 0, 1), True, [0, 1, 2], CONTRADICTORY),
        ((YES, RULE, "order", 0, 2), True, [0, 1, 2], CONTRADICTORY),
        ((YES, 5, "a dependency", 0, 2), True, [0, 1, 2], NOT_APPLIED),
        ((YES, CHAIN, "bare@n_le", 0, 1), False, [0], APPLIED),
        ((YES, ENTRY, "tap_n", 0, 1), False, [0, 1], APPLIED),
        ((NO, LEXICAL_TYPE, "tap_v", 0, 1), False, [0, 1], APPLIED),
        ((NO, LEXICAL_TYPE, "v_le", 0, 1), False, [0, 1, 2], NOT_APPLIED),
    ],
)
def test_what_a_decision_keeps(decision, typed, kept, outcome):
    record = decisions.apply([Decision(*decision)], trees(typed), 0, typed)
    assert np.flatnonzero(record.keeping(3)[0]).tolist() == kept
    assert record.outcomes == (outcome,)


@given(st.lists(st.booleans(), min_size=1, max_size=500))
def test_a_set_of_parses_survives_as_an_int(flags):
    assert (
        decisions.Record((decisions.as_set(flags),), (), ()).keeping(len(flags))[0].tolist()
        == flags
    )


def test_only_the_latest_save_and_the_annotators_own_decisions_count(tmp_path):
    saves = [(1, 1, [0]), (2, 1, [1])]
    profile = make(
        tmp_path / "p", {"saves": saves, "decisions": [(1, 1), (2, 1), (2, 3), (2, 2), (2, 4)]}
    )
    (record,) = decisions.records(read_treebank(profile), 1)
    assert len(record.kept) == 2


def test_each_sentence_has_the_decisions_that_it_is_charged_for(study):
    records = study.with_records.sentences["record"]
    assert [1 + len(r.kept) for r in records] == study.data.sentences["cost"].tolist()
    counts = decisions.tally(records).set_index("outcome")["decisions"]
    assert counts[APPLIED] == counts.sum() == study.data.sentences["cost"].sum() - len(study.data)
