import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from delphin import itsdb
from hypothesis import given
from hypothesis import strategies as st
from profiles import make, snapshot

from alhelpers import AlhelpersError, Annotator, read_treebank
from alhelpers.corpus.demo import grammar
from alhelpers.desk.narrowing import Narrowing
from alhelpers.desk.panel import Panel

TREES = grammar.parse(["we", "mend", "the", "light", "sail", "and", "paint", "in", "a", "barn"], 99)
OPEN = {"saves": [], "decisions": []}


def has(tree, discriminant):
    return discriminant[:3] in {(node.start, node.end, node.label) for node in tree.nodes()}


@given(st.integers(0, len(TREES) - 1), st.integers(0, 999))
def test_true_answers_lead_to_the_intended_parse(target, seed):
    narrowing = Narrowing(TREES, np.random.default_rng(seed).normal(size=len(TREES)))
    while questions := narrowing.questions():
        doubts = [abs(question.probability - 0.5) for question in questions]
        assert np.all(np.diff(doubts) > -1e-4)
        question = questions[seed % len(questions)]
        narrowing.decide(question.discriminant, has(TREES[target], question.discriminant))
    assert narrowing.remaining.tolist() == [target]
    with pytest.raises(AlhelpersError, match="not open"):
        narrowing.decide(question.discriminant, True)
    while narrowing.decisions:
        narrowing.undo()
    assert len(narrowing.remaining) == len(TREES)


def test_the_best_remaining_tree_is_shown_and_others_can_be():
    narrowing = Narrowing(TREES[:1] * 3, np.array([-3.0, -1, -2]))
    assert (narrowing.shown, narrowing.questions()) == (1, [])
    narrowing.show_next()
    assert narrowing.shown == 2


@pytest.fixture
def annotator(demo, tmp_path):
    with closing(Annotator(demo, tmp_path / "copy", batch=3, jobs=1)) as opened:
        yield opened


def answer(annotator, *answers):
    for yes in answers:
        annotator.narrowing.decide(annotator.narrowing.questions()[0].discriminant, yes)


def row(path, item):
    return read_treebank(path).items.set_index("id").loc[item]


def test_accept_reject_and_skip_are_read_back(annotator, demo):
    before, path, accepted = snapshot(demo), annotator.copy.path, annotator.item["id"]
    answer(annotator, False)
    (discriminant, _), shown = annotator.narrowing.decisions[0], annotator.narrowing.shown
    annotator.accept()
    assert row(path, accepted)[["status", "gold", "cost"]].tolist() == ["usable", shown, 2]
    saved = itsdb.TestSuite(path)["decision"][-1]
    assert (saved["parse-id"], saved["d-state"]) == (accepted, 2)
    assert (saved["d-start"], saved["d-end"], saved["d-key"]) == discriminant[:3]
    rejected = annotator.item["id"]
    annotator.reject()
    skipped = annotator.item["id"]
    annotator.skip()
    assert [row(path, item)["status"] for item in (rejected, skipped)] == [
        "rejected",
        "not annotated",
    ]
    assert annotator.spent == 3
    assert snapshot(demo) == before


def test_it_refits_after_each_batch_and_offers_every_sentence_once(annotator):
    start, expected, offered, trained = (
        len(annotator.advisor.annotated),
        len(annotator.advisor.open),
        [],
        [],
    )
    while annotator.narrowing:
        offered.append(annotator.item["id"])
        trained.append(len(annotator._models.sentences) - start)
        annotator.accept() if len(offered) <= 6 else annotator.skip()
    assert trained[:7] == [0, 0, 0, 3, 3, 3, 6]
    assert len(offered) == len(set(offered)) == expected
    with pytest.raises(AlhelpersError, match="no sentence is left"):
        annotator.accept()


def test_undo_takes_back_an_accept_even_after_a_refit(annotator):
    for _ in range(2):
        annotator.accept()
    item, path = annotator.item["id"], annotator.copy.path
    answer(annotator, True)
    annotator.accept()
    annotator.undo()
    assert (annotator.item["id"], row(path, item)["status"]) == (item, "not annotated")
    annotator.undo()
    assert annotator.spent == 2
    annotator.narrowing.show_next()
    other = annotator.narrowing.shown
    annotator.accept()
    assert row(path, item)[["gold", "cost"]].tolist() == [other, 1]
    assert annotator.advisor.ensemble.gold[-1] == other


def test_one_panel_at_a_time_and_a_killed_one_loses_nothing(demo, tmp_path):
    script = (
        "import sys, alhelpers; a = alhelpers.Annotator(*sys.argv[1:], jobs=1); "
        "item = a.item['id']; a.accept(); print(item, flush=True); input()"
    )
    command = [sys.executable, "-c", script, demo, tmp_path / "copy"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as kernel:
        item = int(kernel.stdout.readline())
        with pytest.raises(AlhelpersError, match="another panel"):
            Annotator(demo, tmp_path / "copy")
        kernel.kill()
    with closing(Annotator(demo, tmp_path / "copy", jobs=1)) as resumed:
        assert item in resumed.copy.treebank.sentences["id"].tolist()
        with pytest.raises(AlhelpersError, match="another panel"):
            Annotator(demo, tmp_path / "copy")
    with pytest.raises(AlhelpersError, match="was closed"):
        resumed.accept()


@pytest.mark.parametrize("survives", range(4))
def test_a_kill_during_a_save_leaves_a_whole_profile(tmp_path, monkeypatch, survives):
    # FFTB can leave decisions on an item that was never finished. They must not be counted.
    source = make(tmp_path / "p", {}, {"saves": [], "decisions": [(-1, 1)] * 5})
    steps, replace = [None] * survives, Path.replace
    with (
        closing(Annotator(source, tmp_path / "copy", jobs=1)) as first,
        monkeypatch.context() as patch,
    ):
        answer(first, True)
        patch.setattr(Path, "replace", lambda *paths: (steps.pop(), replace(*paths)))
        with pytest.raises(IndexError, match="pop from empty"):
            first.accept()
    assert row(tmp_path / "copy", 2)["status"] == "not annotated"
    with closing(Annotator(source, tmp_path / "copy", jobs=1)) as second:
        second.accept()
    assert read_treebank(tmp_path / "copy").sentences["cost"].tolist() == [2, 1]


def test_a_users_profile_is_never_taken_for_a_working_copy(tmp_path):
    source, other = make(tmp_path / "p", OPEN), make(tmp_path / "q", OPEN, OPEN)
    Annotator(source, tmp_path / "copy", jobs=1).close()
    before = snapshot(tmp_path)
    for corpus, copy, cause in [
        (source, source, "never changed"),
        (source, other, "not overwritten"),
        (other, tmp_path / "copy", "of another corpus"),
    ]:
        with pytest.raises(AlhelpersError, match=cause):
            Annotator(corpus, copy)
    assert snapshot(tmp_path) == before


def test_sections_and_profiles_with_preferences_alone(tmp_path):
    for name in ("a", "b"):
        (make(tmp_path / "corpus" / name, {}, OPEN) / "tree").unlink()
    with closing(Annotator(tmp_path / "corpus", tmp_path / "copy", jobs=1)) as annotator:
        annotator.accept()
        annotator.accept()
    assert len(read_treebank(tmp_path / "copy").sentences) == 4


def test_the_panel_passes_clicks_on_and_keeps_text_as_text(tmp_path):
    panel = Panel(
        Annotator(make(tmp_path / "p", OPEN | {"text": "<b>"}), tmp_path / "copy", jobs=1)
    )
    assert "&lt;b&gt;" in panel.sentence.value
    assert panel.buttons["Undo"].disabled
    panel.rows[0].children[0].click()
    assert "1 of 3 parses left" in panel.sentence.value
    panel.buttons["Accept"].click()
    assert "No sentence is left" in panel.sentence.value
    assert "spent: <b>2</b>" in panel.status.value
    panel.buttons["Close"].click()
    Annotator(tmp_path / "p", tmp_path / "copy", jobs=1).close()
