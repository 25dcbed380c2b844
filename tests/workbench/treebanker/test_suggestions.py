import re
import shutil

import numpy as np
import pandas as pd
import pytest
from delphin import itsdb
from profiles import edit, make, result, snapshot

from alhelpers import AlhelpersError, explain, read_treebank, suggest
from alworkbench.cli import main
from alworkbench.experts.cross_validation import mean_accuracy
from alworkbench.treebanker.advisor import Advisor

OPEN = {"saves": [], "decisions": []}


def test_the_command_writes_a_table_and_a_profile(demo, tmp_path, capsys):
    before, source = snapshot(demo), read_treebank(demo)
    main(["suggest", f"--corpus={demo}", "--n=7", f"--out={tmp_path}", "--jobs=1"])
    said, table = capsys.readouterr().out, pd.read_csv(tmp_path / "suggestions.csv")
    assert "GENERATED DEMO" in said
    assert "percent" in said
    assert "the last 100 annotated sentences changed" in said
    assert list(table) == ["section", "id", "text", "parses", "expected_decisions", "score"]
    assert table["score"].is_monotonic_decreasing
    assert set(table["id"]) < set(source.having("not annotated")["id"])
    assert sorted(row["i-id"] for row in itsdb.TestSuite(tmp_path / "profile")["item"]) == sorted(
        table["id"]
    )
    assert read_treebank(tmp_path / "profile").items["parses"].sum() == table["parses"].sum()
    assert snapshot(demo) == before


def test_a_batch_is_guarded_if_its_method_goes_by_uncertainty_or_on_request(tmp_path):
    def few(**options):
        return sum(suggest(corpus, 6, jobs=1, **options).table["parses"] == 2)

    corpus = make(tmp_path / "p", *[OPEN | {"parses": parses} for parses in (2, 9) * 6])
    assert few(method="us-product") == few(method="most-ambiguous", guard=True) == 2
    assert few(method="us-product", guard=False) == 0
    assert few(method="most-ambiguous") == few(method=lambda pool: pool.parses) == 0
    for given, expected in ([], 2), (["--guard=no"], 0), (["--guard="], 2):
        out = tmp_path / "out"
        main(
            [
                "suggest",
                f"--corpus={corpus}",
                "--n=6",
                "--method=us-product",
                f"--out={out}",
                *given,
            ]
        )
        assert sum(pd.read_csv(out / "suggestions.csv")["parses"] == 2) == expected
    assert "parses: 33% of those, and 50% of" in str(suggest(corpus, 6, method="us-product"))


def test_from_zero_annotations_without_the_rejected(tmp_path):
    items = [OPEN | {"text": "=雨()"}, {"saves": [(1, 0, [])]}, OPEN | {"parses": 1}, OPEN]
    for name in ("a", "b"):  # with the same ids
        make(tmp_path / "corpus" / name, *items)
    chosen = suggest(tmp_path / "corpus", jobs=1)
    assert sorted(chosen.table["id"]) == [1, 1, 4, 4]
    assert (chosen.accuracy, chosen.signal) == (None, None)
    chosen.write(tmp_path / "out")
    assert "'=雨()" in (tmp_path / "out/suggestions.csv").read_text("utf-8-sig")
    assert read_treebank(tmp_path / "out/profile").items["section"].tolist() == ["a", "b", "a", "b"]


@pytest.mark.parametrize("item", [{}, {"saves": [(1, 0, [])]}])
def test_nothing_left_to_suggest(tmp_path, item):
    chosen = suggest(make(tmp_path / "p", item, item), jobs=1)
    chosen.write(tmp_path / "out")
    assert "Suggested: 0 sentences" in str(chosen)
    assert pd.read_csv(tmp_path / "out/suggestions.csv").empty


def test_only_untouched_suggestions_are_replaced(tmp_path):
    chosen = suggest(make(tmp_path / "p", OPEN, OPEN), jobs=1)
    for _ in range(2):
        chosen.write(tmp_path / "out")
    (tmp_path / "out/profile/preference").write_text("101@1@0\n")
    before = snapshot(tmp_path)
    for out, cause in [
        ("out", "may hold annotations"),
        ("p", "never changed"),
        ("p/x", "never changed"),
    ]:
        with pytest.raises(AlhelpersError, match=cause):
            chosen.write(tmp_path / out)
    assert snapshot(tmp_path) == before


def test_annotations_are_taken_in_the_order_of_their_dates(tmp_path):
    profile = make(tmp_path / "p", {}, {}, {})
    for parse, date in [(101, "2-jan-2021"), (102, "1-12-2020 09:00"), (103, "oct 15, 2006")]:
        edit(profile / "tree", f"{parse}@1@1@-1@@@".encode(), f"{parse}@1@1@-1@@@{date}".encode())
    assert list(Advisor(read_treebank(profile), 1).annotated) == [2, 1, 0]


def test_the_effects_add_up_to_the_log_odds(demo):
    treebank = read_treebank(demo)
    for status in ("usable", "not annotated"):
        item = treebank.having(status).query("parses > 5")["id"].iloc[0]
        why = explain(treebank, item, jobs=1)
        first, second = why.parses.iloc[0], why.parses.iloc[1]
        for model, rows in [("product", why.features), *why.features.groupby("model")]:
            power = 1 if model == "product" else 0.4
            odds = np.log(first[model] / second[model])
            assert rows["effect"].sum() == pytest.approx(power * odds, abs=1e-6)
        for model in ("config", "ngram", "conglom"):
            assert model in why.parses.loc[why.parses[model].idxmax(), "votes"]


def test_an_explanation_names_features_and_is_not_told_the_answer(tmp_path):
    pair = {"results": [result(0), result(1)]}
    profile = make(
        tmp_path / "p", pair, pair | {"saves": [(1, 1, [0])], "text": "<b>"}, {"parses": 1, **OPEN}
    )
    why = explain(profile, 2, jobs=1)
    assert why.parses[["result", "preferred"]].to_numpy().tolist() == [[1, ""], [0, "yes"]]
    assert ["rule1", 1] in why.features[["feature", "difference"]].to_numpy().tolist()
    assert "<h3>&lt;b&gt;</h3>" in why._repr_html_()
    shutil.copytree(profile, tmp_path / "q")
    for corpus, item, cause in [
        (profile, 3, "no rivals"),
        (profile, 9, "0 items"),
        (tmp_path, 1, "2 items"),
    ]:
        with pytest.raises(AlhelpersError, match=cause):
            explain(corpus, item)


def test_a_tie_is_called_one_and_the_entries_are_marked(tmp_path):
    twins = [
        result(0),
        result(0) | {"derivation": result(0)["derivation"].replace("drip@", "drop@")},
    ]
    html = explain(make(tmp_path / "p", OPEN | {"results": twins}), 1, jobs=1)._repr_html_()
    assert "Item 1 of p" in html and "Parse 0 and parse 1 tie" in html and "leads" not in html
    assert 'font-weight="bold">drop</text>' in html


def test_every_reason_has_its_words_and_the_annotators_parse_is_drawn(demo, tmp_path):
    treebank = read_treebank(demo)
    item = treebank.sentences.query("parses > 10").iloc[0]
    features = explain(treebank, item["id"], jobs=1).features
    assert set(features["model"]) == {"config", "ngram", "conglom"}
    quoted = {
        w for said in features["words"] for p in re.findall("“(.*?)”", said) for w in p.split()
    }
    assert all(features["words"]) and quoted - {"…"} <= set(item["text"].split())

    items = [{"saves": [(1, 1, [k])]} for k in (2, 0, 0, 0, 1, 1)]
    explanation = explain(make(tmp_path / "p", *items), 1, jobs=1)
    assert [tree.children[0].label for tree in explanation.trees] == ["rule0", "rule1", "rule2"]
    assert "leads parse 2 (the annotator's) by" in explanation._repr_html_()
    reasons = explanation.against_preferred.set_index("model")["words"]
    assert all("“drips”" in said or "“drip”" in said for said in reasons)


def test_an_accuracys_interval_stays_within_100():
    assert mean_accuracy(pd.DataFrame({"accuracy": [100] * 9 + [0]}))[::2] == (90, 100)


def test_copies_of_one_sentence_give_no_accuracy(tmp_path):
    said = suggest(make(tmp_path / "p", *[{}] * 10, OPEN), jobs=1)
    assert said.accuracy is None and "9 repeat another" in str(said)
