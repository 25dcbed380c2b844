"""A table of candidates, in the study and at the desk."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from tables import rows, write

from alhelpers import AlhelpersError, Ranker, Study, audit, suggest, train
from alhelpers.__main__ import main
from alhelpers.beyond.annotators import assisted
from alhelpers.corpus import Parse
from alhelpers.forests.lexical import VIEWS


def study_of(table, **options):
    return Study(pd.DataFrame(table), preset="quick", jobs=1, **options)


def accuracies(study):
    return study.cross_validate()[0].groupby("model")["accuracy"].mean()


def test_a_treebank_as_a_table_gives_the_treebanks_accuracies(study):
    usable, table = study.treebank.having("usable"), []
    for label, results in study.treebank.results(usable):
        for k, result in enumerate(results):
            features = {name: Counter(view(Parse(result))) for name, view in VIEWS.items()}
            table.append((label, k, k == usable["gold_rank"][label], features))
    frame = pd.DataFrame(table, columns=["item", "candidate", "right", "features"])
    ours, theirs = accuracies(study_of(frame.sort_values(["item", "candidate"]))), accuracies(study)
    assert ours.to_dict() == pytest.approx(theirs.to_dict(), abs=0.7)  # one sentence


def test_every_item_is_paid_for_and_scored_and_chance_counts_the_right_ones():
    table = [row | {"cost": 0.25} for row in rows()]
    table = [row | {"right": False} if row["item"] < "q2" else row for row in table]
    study = study_of(table)
    right = pd.DataFrame(table).groupby("item")["right"].mean()
    assert accuracies(study)["chance"] == pytest.approx(100 * right.mean())
    assert (
        accuracies(study)["chance"] + 15 < accuracies(study)["product"] < 100 * (right > 0).mean()
    )
    curves = study.simulate(["thrift", "frugal", "us-form", "qbc"], 1)
    assert set(curves["model"]) == {"words", "form", "product"}
    assert curves.groupby("method")["discriminants"].max().tolist() == [108 * 0.25] * 4
    assert curves["accuracy"].equals(curves["accuracy_unseen"])  # no text, so none is repeated
    with pytest.raises(AlhelpersError, match="records no decisions"):
        study.simulate(["random"], annotator=assisted)


@pytest.mark.parametrize("method", ["thrift", "frugal"])
def test_names_units_and_hidden_costs_do_not_change_the_batch(method):
    def batch(table):
        return suggest(pd.DataFrame(table), 5, jobs=1, method=method).table

    table = list(rows(labelled=0.5))
    other = [
        row
        | {"features": {"config": row["features"]["form"], "z": row["features"]["words"]}}
        | {"cost": 1 if row["right"] is not None else 1 + len(row["item"])}
        for row in rows(labelled=0.5, unit=1e5)
    ]
    assert batch(table)["id"].tolist() == batch(other)["id"].tolist()
    assert batch(table)["expected_decisions"].tolist() == [1] * 5


def test_a_ranker_scores_new_items_by_its_named_weights(tmp_path):
    def odd(table):
        names = {"w0": "\n", "w1": " ", "w2": ""}
        for row in table:
            words = {names.get(word, word): 1 for word in row["features"]["words"]}
            yield row | {"features": row["features"] | {"words": words}}

    train(pd.DataFrame(odd(rows())), jobs=1).save(tmp_path / "r")
    ranker, new = Ranker.load(tmp_path / "r"), list(odd(rows(9, seed=1, labelled=0)))
    new.append(new[0] | {"item": "alone"})
    expected = pd.DataFrame(new)[["item", "candidate"]].set_axis(["id", "result"], axis=1)
    expected["p"] = np.exp(
        [
            sum(
                ranker.weights[s][f] * x
                for s, own in row["features"].items()
                for f, x in own.items()
            )
            for row in new
        ]
    )
    expected["p"] **= ranker.power
    expected["p"] /= expected.groupby("id")["p"].transform("sum")
    ranking = ranker.rank(pd.DataFrame(new)).merge(expected)
    assert len(ranking) == len(new)
    assert ranking["probability"].to_numpy() == pytest.approx(ranking["p"].to_numpy())
    assert ranking["rank"].tolist() == ranking.groupby("id")["p"].rank(ascending=False).tolist()


def test_a_ranker_is_for_its_own_kind_of_corpus(demo):
    ranker = train(pd.DataFrame(rows()), jobs=1)
    with pytest.raises(AlhelpersError, match="trained on a table of candidates"):
        ranker.rank(demo)
    lacking = [row | {"features": {"words": row["features"]["words"]}} for row in rows(5)]
    with pytest.warns(UserWarning, match="the feature sets form"):
        ranker.rank(pd.DataFrame(lacking))


def test_the_audit_finds_planted_slips():
    table = pd.DataFrame(rows(200))
    planted = table["item"].isin([f"q{k}" for k in range(10)])
    table["right"] ^= planted
    found = audit(table, jobs=1).table
    assert len(found) == 200 and found["doubt"].is_monotonic_decreasing
    assert len(set(found["id"][:10]) & set(table["item"][planted])) >= 7


def test_features_that_are_the_same_for_all_candidates_are_called_so():
    table = [
        row | {"features": row["features"] | {"query": {"n": len(row["item"])}}} for row in rows()
    ]
    with pytest.warns(UserWarning, match="no feature of 'query' tells"):
        assert accuracies(study_of(table))["query"] == accuracies(study_of(rows()))["chance"]
    blank = pd.DataFrame(row | {"features": {"query": row["features"]["query"]}} for row in table)
    for tool in suggest, train, audit, lambda frame: study_of(frame).data:
        with pytest.raises(AlhelpersError, match="no feature tells the candidates apart"):
            tool(blank)


def test_the_commands_take_a_file_and_never_overwrite_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = write(tmp_path / "t.jsonl", rows(40, labelled=0.5))
    before = file.read_bytes()
    for command in "suggest", "train", "rank", "audit":
        main([command, "--corpus=t.jsonl", "--jobs=1"])
    assert len(pd.read_csv("suggestions/suggestions.csv")) == len(pd.read_csv("audit.csv")) == 20
    ranked = pd.read_csv("ranked/ranking.csv")[["id", "result"]].to_numpy().tolist()
    given = map(json.loads, before.splitlines())
    assert sorted(ranked) == sorted([row["item"], row["candidate"]] for row in given)
    for command in "train", "audit", "rank":
        with pytest.raises(SystemExit, match="never changed"):
            main([command, "--corpus=t.jsonl", "--out=t.jsonl"])
    assert file.read_bytes() == before


def test_nothing_annotated_yet_still_gives_a_batch():
    assert len(suggest(pd.DataFrame(rows(30, labelled=0)), 7, jobs=1).table) == 7
