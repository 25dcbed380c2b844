"""Rounds of labelling on a table, and the accuracy that is reported on the way."""

import re
import shlex

import nbformat
import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from tables import scored

from alhelpers import AlhelpersError, audit, merge, read_candidates, suggest, train
from alhelpers.methods.stacking import Stacked
from alworkbench.cli import main
from alworkbench.experts import cross_validation

SAVERS = {
    "t.csv": lambda table, file: table.to_csv(file, index=False),
    "t.csv.gz": lambda table, file: table.to_csv(file, index=False, sep=";", decimal=","),
    "t.jsonl": lambda table, file: table.to_json(file, orient="records", lines=True),
    "t.parquet": lambda table, file: table.to_parquet(file),
}


def table_of(labelled):
    table = scored(40, labelled)
    texts = np.resize(["=1+1", " two\nlines, é", '"007"', "-5", "plain"], len(table))
    return table.assign(item=table["item"].map("{:03}".format), candidate_text=texts)


def fill_in(sheet, **more):
    """As a spreadsheet would: with ids taken for numbers, sorted, and saved with semicolons."""
    rows = pd.read_csv(sheet)
    assert rows["right"].isna().all() and not rows["candidate_text"].str.startswith("=").any()
    truth = scored(40, 40).set_index(["item", "candidate"])["right"]
    rows["right"] = truth[zip(rows["item"], rows["candidate"], strict=True)].astype(bool).tolist()
    rows.assign(**more).sort_values("key").to_csv(sheet, sep=";", index=False)
    return rows


@pytest.mark.parametrize("name", SAVERS)
def test_two_rounds_by_the_printed_commands_lose_nothing(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    SAVERS[name](table_of(20).assign(old=scored(40, 20)["right"]), name)
    before, settings = (tmp_path / name).read_bytes(), [f"CORPUS={name}", "IGNORE=old"]
    for _ in range(2):
        pairs = dict(setting.split("=") for setting in settings)
        main(["suggest", "--n=10", *(f"--{k.lower()}={v}" for k, v in pairs.items())])
        fill_in("suggestions/suggestions.csv", note="seen")
        main(["merge"])
        settings = shlex.split(capsys.readouterr().out.rpartition("make suggest")[2])
    assert (tmp_path / name).read_bytes() == before
    read = read_candidates(settings[0].removeprefix("CORPUS="), ignore="old")
    expected = read_candidates(table_of(40))
    assert read.fingerprint == expected.fingerprint and read.candidates.equals(expected.candidates)
    assert read.items["labelling_round"].value_counts().to_dict() == {1: 10, 2: 10}
    assert read.roles.passed == {"old": "ignored", "note": "text"}


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda rows: rows.assign(right=None), "no new label"),
        (lambda rows: rows.assign(right=rows["right"].where(rows["right"])), "half annotated"),
        (lambda rows: rows[1:], "half annotated"),
        (lambda rows: pd.concat([rows, rows[:1]]), "stands twice"),
        (lambda rows: rows.assign(key="k0"), "No candidate of"),
        (lambda rows: rows.assign(cost=5), "has no `cost`"),
    ],
)
def test_a_sheet_that_does_not_fit_is_refused_and_kept(edit, cause, tmp_path):
    table, sheet = table_of(20), tmp_path / "suggestions.csv"
    (batch := suggest(table, 3, jobs=1)).write(tmp_path)
    edit(fill_in(sheet)).to_csv(sheet, index=False)
    with pytest.raises(AlhelpersError, match=f"suggestions.csv: .*{cause}"):
        merge(table, sheet, tmp_path / "new.parquet")
    assert not (tmp_path / "new.parquet").exists()
    with pytest.raises(AlhelpersError, match="not overwritten"):
        batch.write(tmp_path)


@pytest.mark.parametrize("has_text", [True, False])
def test_copies_with_random_labels_are_not_taken_for_learning(has_text):
    rng = np.random.default_rng(0)
    table = scored(60, 60)[["item", "right"]]
    table["candidate_text"] = [f"w{a} w{b} w{c}" for a, b, c in rng.integers(10, 99, (240, 3))]
    table["text"] = table["item"].map("question {}".format) if has_text else None
    thrice = pd.concat(table.assign(item=table["item"] + 100 * k) for k in range(3))
    said = suggest(thrice, jobs=1)
    assert said.accuracy.value < 40 and "120 repeat another" in str(said)
    assert audit(thrice, jobs=1).table["probability"].mean() < 0.4
    new = table.assign(
        candidate_text=[f"w{a} w{b} w{c}" for a, b, c in rng.integers(10, 99, (240, 3))], right=None
    )
    assert train(thrice, jobs=1).rank(new, jobs=1).query("rank == 1")["probability"].mean() < 0.5


def test_the_order_of_the_items_changes_no_advice():
    table = scored(250, 150)
    one, other = (
        suggest(t, jobs=1)
        for t in (table, table.sort_values("item", ascending=False, kind="stable"))
    )
    assert (one.accuracy, one.signal) == (other.accuracy, other.signal)
    assert one.table.equals(other.table) and "a random 100" in str(one)
    assert "the last 100" in str(suggest(table.assign(labelling_round=table["item"]), jobs=1))


def test_a_large_tables_accuracy_is_near_that_of_ten_more_fits(monkeypatch):
    table = scored(1000, 990)
    plain = suggest(table, jobs=1).accuracy
    monkeypatch.setattr(cross_validation, "_LARGE", 0)
    monkeypatch.setattr(cross_validation, "score_fold", None)
    assert suggest(table, jobs=1).accuracy.value == pytest.approx(plain.value, abs=1.5)


@pytest.fixture(scope="module")
def recipes():
    cells = nbformat.read(ROOT / "notebooks/your-candidates.ipynb", 4).cells
    namespace = {}
    for cell in (cell.source for cell in cells if cell.cell_type == "code"):
        if re.search(r"^(def (svmlight|moses|chosen_and_rejected)|from sklearn)", cell, re.M):
            exec(cell.partition("parameters.checked")[0], namespace)
    return namespace


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ("0-0 1-1 ||| F0= -2 F1= -3e-1", {"F0": -2, "F1": -0.3}),
        ("WordScores= -1 -1 ||| F0=-2", {"F0": -2}),
        ("del_a= 1 TM0= -2 -3", {"del_a": 1, "TM0": -2, "TM0 2": -3}),
        ("d: 0 -7 lm: -2", {"d": 0, "d 2": -7, "lm": -2}),
    ],
)
def test_the_recipe_for_n_best_lists(recipes, scores, expected):
    table = recipes["moses"]([f"3 ||| a= 1 ||| {scores} ||| -1.5 ||| 0=0 1-2=1", ""])
    assert table.to_dict("records") == [{"item": "3", "candidate_text": "a= 1"} | expected]


def test_the_recipes_for_svmlight_and_pairs(recipes):
    table = recipes["svmlight"](["# first", "", "2 qid:4 2:0.5 # a", "0 qid:4 1:3"])
    assert table[["item", "quality", "f1", "f2"]].to_numpy().tolist() == [
        [4, 2, 0, 0.5],
        [4, 0, 3, 0],
    ]
    pairs = pd.DataFrame(
        {"id": 9, "prompt": ["p", "p"], "chosen": "a", "rejected": "b", "score": 1}
    )
    read = read_candidates(recipes["chosen_and_rejected"](pairs))
    assert read.items["parses"].tolist() == [2, 2] and read.columns == ["candidate_text"]


def test_a_large_tables_signal_is_near_that_with_new_weights(monkeypatch):
    table = scored(2100, 1100).rename(columns={"fit": "other.fit"})
    quick = suggest(table, jobs=1).signal
    monkeypatch.setattr(Stacked, "weigh_as", lambda *_: None)
    assert 0 < quick == pytest.approx(suggest(table, jobs=1).signal, abs=1)
