import re
from pathlib import Path
from random import Random

import numpy as np
import pytest
from forests import RandomForest, meets, one_word, udf, write_forests
from profiles import snapshot

from alhelpers import (
    AlhelpersError,
    Annotator,
    Study,
    explain,
    merge,
    read_treebank,
    suggest,
    train,
)
from alhelpers.parses.parse import Parse, Result
from alhelpers.parses.trees import shape
from alhelpers.simulation import Protocol
from alworkbench.corpus.forests import stream_forests
from alworkbench.corpus.profile import Profile
from alworkbench.experts.lexical import lexical
from alworkbench.treebanker.scores import write_ranking


def listing(treebank):
    return [
        [Parse(r).derivation for r in own]
        for _, own in sorted(treebank.results(treebank.ambiguous))
    ]


def ambiguous(seed):
    rng = Random(seed)
    while not 2 <= len((forest := RandomForest(rng, rng.randint(2, 5))).trees) <= 500:
        pass
    return forest


@pytest.mark.parametrize("seed", range(5))
def test_the_trees_are_those_of_a_plain_enumeration_in_any_order_of_rows(tmp_path, seed):
    forests, rng, listed = [ambiguous(10 * seed + k) for k in range(10)], Random(seed), []
    for name, shuffle in {"plain": None, "shuffled": rng.shuffle}.items():
        preferred = [rng.choice(forest.trees) for forest in forests]
        rows = [(f.rows, udf(tree)) for f, tree in zip(forests, preferred, strict=True)]
        treebank = read_treebank(write_forests(tmp_path / name, *rows, shuffle=shuffle))
        listed.append(listing(treebank))
        assert [sorted(own) for own in listed[-1]] == [sorted(f.trees) for f in forests]
        gold = treebank.sentences["gold"]
        assert [own[k] for own, k in zip(listed[-1], gold, strict=True)] == preferred
    assert listed[0] == listed[1]


def edge(key, kind, daughters="", alternates=""):
    row = {"e-id": key, "e-label": f"n{key}", "e-type": kind, "e-status": 1, "e-start": 0}
    return row | {"e-end": 1, "e-daughters": daughters, "e-alternates": alternates}


def tower(floors):
    """Each floor doubles the trees."""
    rows = [edge(1, 0), edge(2, 1, "(1)")]
    for k in range(4, 2 * floors + 4, 2):
        rows += [edge(k, 3, f"({k - 2})", f"({k + 1})"), edge(k + 1, 3, f"({k - 2})")]
    return [*rows, edge(9999, 4, f"({2 * floors + 2})")]


def test_a_vast_forest_is_counted_and_left_out(tmp_path):
    sentences = [(tower(floors), None) for floors in (2, 40, 80)]
    treebank = read_treebank(write_forests(tmp_path / "p", *sentences))
    assert treebank.items["parses"].tolist()[:2] == [4, 2**40]
    assert treebank.left_out["over 500"] == 2
    assert treebank.uncapped.left_out["over 500"] == 2  # since each of its trees is one chain


def test_the_preferred_tree_is_found_by_its_names_or_left_out(tmp_path):
    forest = ambiguous(1)
    right = udf(forest.trees[-1])
    spans = re.sub(r" \d+ \d+ \(", " 7 9 (", right).upper()
    sentences = [(forest.rows, d) for d in (right, spans, right.replace("unary", "other"))]
    treebank = read_treebank(write_forests(tmp_path / "p", *sentences))
    assert treebank.sentences["id"].tolist() == [1, 2]
    assert treebank.sentences["gold"].nunique() == 1
    assert treebank.left_out["preferred tree not in the forest"] == 1


def doubling(height):
    """Each edge's daughters are side by side, but neither keeps within its own span."""
    rows = [edge(1, 0), edge(2, 1, "(1)"), edge(3, 1, "(1)") | {"e-start": 1, "e-end": 2}]
    for key in range(4, 2 * height, 2):
        below = f"({key - 2} {key - 1})"
        rows += [edge(key, 3, below), edge(key + 1, 3, below) | {"e-start": 1, "e-end": 2}]
    return [*rows, edge(999, 4, f"({key})")]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([edge(1, 3, "(2)"), edge(2, 3, "(1)"), edge(3, 4, "(1)")], "cycle"),
        ([*tower(0)[:2], edge(3, 3, "(2)", "(3)"), edge(4, 4, "(3)")], "cycle"),
        (tower(1)[1:], "names the edge 1, which is missing"),
        ([*tower(1), edge(2, 0)], "edge 2 stands twice"),
        ([edge(1, 3), edge(2, 4, "(1)")], "lacks the daughters"),
        (tower(300), "depth limit"),
        ([*tower(0)[:2], edge(3, 3, "(2 2)"), edge(4, 4, "(3)")], "spans overlap"),
        (doubling(40), "spans overlap"),
    ],
)
def test_a_broken_forest_is_one_error(tmp_path, rows, cause):
    with pytest.raises(AlhelpersError, match=f"edge: parse 1: .*{cause}"):
        read_treebank(write_forests(tmp_path / "p", (rows, None)))


def test_a_table_cut_anywhere_is_refused(tmp_path):
    forests = [ambiguous(k) for k in (1, 2)]
    path = write_forests(tmp_path / "p", *((f.rows[::-1], udf(f.trees[0])) for f in forests))
    lines = (path / "edge").read_text().splitlines(keepends=True)
    for kept in range(1, len(lines)):
        (path / "edge").write_text("".join(lines[:kept]))
        with pytest.raises(AlhelpersError, match="edge: .*truncated"):
            read_treebank(path)


@pytest.fixture(scope="module")
def half_done(tmp_path_factory):
    forests = [ambiguous(k) for k in range(30)]
    rows = [(f.rows, udf(f.trees[0]) if k % 2 else None) for k, f in enumerate(forests)]
    return write_forests(tmp_path_factory.mktemp("forest") / "half", *rows)


def test_the_study_and_the_tools_take_a_forest(half_done, tmp_path):
    study = Study(half_done, out=tmp_path, jobs=1)
    assert study.data.ensemble(Protocol()).committee == ["config", "ngram", "conglom"]
    assert study.third_set == "lexical"
    assert "lexical" in set(study.cross_validate()[0]["view"])
    assert "conglom" not in explain(half_done, 2, jobs=1)._repr_html_()
    suggest(half_done, 3, jobs=1).write(tmp_path / "next")
    suggested = read_treebank(tmp_path / "next/profile")
    assert (suggested.forests, suggested.left_out["not annotated"]) == (("profile",), 3)


def test_a_ranked_forest_lists_its_trees_with_their_scores(half_done, tmp_path):
    source = read_treebank(half_done)
    ranking = train(source, jobs=1).rank(source, jobs=1)
    write_ranking(source, ranking, tmp_path / "out")
    ranked = read_treebank(tmp_path / "out/profile")
    assert listing(ranked) == listing(source)
    assert ranked.sentences["gold"].tolist() == source.sentences["gold"].tolist()
    assert len(list(ranked.profiles["profile"].records("score"))) == source.items["parses"].sum()


def test_a_forest_is_corrected_and_merged(half_done, tmp_path):
    with Annotator(half_done, tmp_path / "copy", jobs=1) as annotator:
        golds = {}
        for item in 1, 2:
            annotator.go_to(item)
            annotator.narrowing.show_next()
            golds[item] = annotator.narrowing.shown
            annotator.accept()
        annotator.go_to(4)
        annotator.reject()
        annotator.undo()
    merged = merge(half_done, tmp_path / "copy", tmp_path / "out")
    assert merged.table["id"].tolist() == [1, 2] and merged.conflicts.empty
    before, after = (read_treebank(p).sentences.set_index("id") for p in (half_done, merged.path))
    assert after["gold"].to_dict() == before["gold"].to_dict() | golds
    assert len((merged.path / "result").read_text().splitlines()) == 16


def test_annotating_saves_the_derivation_and_decisions_that_leave_it(half_done, tmp_path):
    before, saved, rng = snapshot(half_done), {}, Random(0)
    annotator = Annotator(half_done, tmp_path / "copy", jobs=1)
    while narrowing := annotator.narrowing:
        if rng.random() < 0.6:
            narrowing.decide(rng.choice(narrowing.questions()).discriminant, rng.random() < 0.5)
        saved[annotator.item["id"]] = (
            [parse.derivation for parse in narrowing.trees.parses],
            narrowing.shown,
            len(narrowing.decisions),
        )
        annotator.accept()
        annotator.undo()
        annotator.accept()
    annotator.close()
    treebank = read_treebank(tmp_path / "copy")
    (profile,), sentences = treebank.profiles.values(), treebank.sentences.set_index("id")
    columns = "d-type", "d-state", "d-key", "d-start", "d-end"
    decisions = list(profile.rows("decision", "parse-id", *columns))
    for item, (trees, shown, asked) in saved.items():
        assert sentences.loc[item, ["gold", "cost"]].tolist() == [shown, asked + 1]
        own = [row[1:] for row in decisions if row[0] == item]
        assert [t for t in trees if all(meets(t, *row) for row in own)] == [trees[shown]]
        assert not any(kind == 2 and state in (1, 3) for kind, state, *_ in own)
    results = list(profile.rows("result", "parse-id", "derivation"))
    assert len(results) == len(sentences) == 30
    assert all('"token [ +FORM \\"w0\\" ]"' in text for item, text in results if item in saved)
    assert snapshot(half_done) == before


@pytest.mark.parametrize("steps", range(7))
def test_a_kill_during_a_correction_leaves_the_old_save_or_the_new(tmp_path, monkeypatch, steps):
    old = '(root (0 rule0 0 0 1 (0 drip 0 0 1 ("drips"))))'
    source = write_forests(tmp_path / "p", (one_word([0, 1]), old))
    left, replace = [None] * steps, Path.replace
    with Annotator(source, tmp_path / "copy", jobs=1) as annotator, monkeypatch.context() as patch:
        annotator.go_to(1)
        annotator.narrowing.show(1)
        patch.setattr(Path, "replace", lambda *paths: (left.pop(), replace(*paths)))
        with pytest.raises(IndexError, match="pop from empty"):
            annotator.accept()
    merged = merge(source, tmp_path / "copy", tmp_path / "merged")
    assert merged.conflicts.empty
    assert read_treebank(merged.path).sentences["gold"].tolist() == [1 if steps else 0]


def test_a_forest_has_its_own_trees_and_no_others(tmp_path):
    forests = [ambiguous(seed) for seed in range(12)]
    path = write_forests(tmp_path / "p", *((forest.rows, None) for forest in forests))
    for number, read in stream_forests(Profile(path, "p")):
        own = {tuple(shape(tree)) for tree in forests[number - 1].trees}
        for tree in (tree for forest in forests for tree in forest.trees[:20]):
            assert bool(read.find(tree)) == (tuple(shape(tree)) in own)


def test_forests_with_no_rivals_give_no_suggestion_and_can_be_checked(tmp_path):
    path = write_forests(tmp_path / "p", (one_word([0]), None), (one_word([]), None))
    chosen = suggest(path, jobs=1)
    assert chosen.table.empty and "since no open item has 2 to 500 parses" in str(chosen)
    with Annotator(path, tmp_path / "copy", jobs=1) as annotator:
        assert annotator.narrowing is None
        annotator.offer_unambiguous()
        annotator.accept()
    assert merge(path, tmp_path / "copy", tmp_path / "out").table["id"].tolist() == [1]


def test_the_lexical_view_links_heads_to_dependents():
    text = '(r (0 sb-hd 0 0 3 (0 it_n 0 0 1 ("It")) '
    text += '(0 hd-cmp 0 1 3 (0 is_v 0 1 2 ("is")) (0 wet_a 0 2 3 ("wet")))))'
    names = lexical(Parse(Result(0, text, "", "")).derivation)
    assert {
        "dep: is_v -sb-hd→ it_n",
        "dep: is_v -hd-cmp→ wet_a",
        "dep: top is_v",
        "edge: hd-cmp after it",
        "edge: sb-hd joins before is",
        "edge: sb-hd before </s>",
    } <= set(names)


def test_the_published_forests(shared):
    sentences = read_treebank(shared / "forests/spanish").sentences
    assert (len(sentences), sentences["parses"].sum()) == (750, 27_169)
    assert np.mean(100 / sentences["parses"]) == pytest.approx(19.76, abs=0.005)
    singlish = read_treebank(shared / "samples/forest-singlish")
    assert singlish.sentences["parses"].tolist() == [20, 7]
    assert singlish.items.set_index("id")["parses"][22] == 24_930
