"""A table of candidates, in the study and at the desk."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import rows, write

from alhelpers import AlhelpersError, Ranker, Study, audit, suggest, train
from alhelpers.methods.annotators import assisted
from alhelpers.parses.parse import Parse
from alworkbench.cli import main
from alworkbench.experts.lexical import FEATURE_SETS


def study_of(table, **options):
    return Study(pd.DataFrame(table), preset="quick", jobs=1, **options)


def accuracies(study):
    return study.cross_validate()[0].groupby("model")["accuracy"].mean()


def test_a_treebank_as_a_table_is_as_accurate_as_the_treebank(study):
    usable, table = study.treebank.having("usable"), []
    for label, results in study.treebank.results(usable):
        for k, result in enumerate(results):
            features = {name: Counter(view(Parse(result))) for name, view in FEATURE_SETS.items()}
            table.append((label, k, k == usable["gold_rank"][label], features))
    frame = pd.DataFrame(table, columns=["item", "candidate", "right", "features"])
    ours, theirs = accuracies(study_of(frame.sort_values(["item", "candidate"]))), accuracies(study)
    assert (ours > theirs - 1.5).all() and ours["chance"] == pytest.approx(
        theirs["chance"]
    )  # two sentences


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


@pytest.mark.parametrize("method", ["thrift", "frugal", "soft"])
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
    with pytest.raises(AlhelpersError, match="no feature `form`"):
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
    sheet = pd.read_csv("suggestions/suggestions.csv")
    assert sheet["item"].nunique() == len(pd.read_csv("audit.csv")) == 20
    ranked = pd.read_csv("ranked/ranking.csv")[["id", "result"]].to_numpy().tolist()
    given = map(json.loads, before.splitlines())
    assert sorted(ranked) == sorted([row["item"], row["candidate"]] for row in given)
    for command in "train", "audit", "rank":
        with pytest.raises(SystemExit, match="never changed"):
            main([command, "--corpus=t.jsonl", "--out=t.jsonl"])
    assert file.read_bytes() == before


def test_nothing_annotated_yet_still_gives_a_batch():
    assert len(suggest(pd.DataFrame(rows(30, labelled=0)), 7, jobs=1).table) == 7


def flat(items, seed=0):
    """A good count, a weak measurement, and five sets of noise. Most items have several right."""
    rng, size = np.random.default_rng(seed), 6 * items
    table = pd.DataFrame({"item": np.arange(size) // 6, "good.count": rng.poisson(2, size)})
    table["weak.size"] = rng.normal(size=size)
    for k in range(15):
        table[f"noise{k % 5}.{k}"] = rng.normal(size=size)
    merit = table["good.count"] + 0.2 * table["weak.size"] + rng.normal(size=size)
    return table.assign(right=merit > 3)


def test_noise_does_no_harm_and_the_probability_is_true():
    ranker, new = train(flat(500), jobs=1), flat(2000, seed=1)
    ranking = ranker.rank(new, jobs=1).query("rank == 1")
    accuracy = new["right"][6 * ranking["id"] + ranking["result"]].mean()
    alone = new["right"][new.groupby("item")["good.count"].idxmax()].mean()
    assert accuracy > alone - 0.01
    assert ranking["probability"].mean() == pytest.approx(accuracy, abs=0.05)


@settings(max_examples=12)
@given(
    scales=st.lists(st.sampled_from([1e-9, 0.1, 1, 10, -3, 1e12]), min_size=2, max_size=2),
    offset=st.sampled_from([0, 0.1, -7, 1e4]),
    label=st.sampled_from(["right", "quality"]),
)
def test_no_scale_or_offset_changes_the_ranker(scales, offset, label):
    table, columns = flat(60).iloc[:, [0, 1, 2, 3, -1]], ["good.count", "weak.size"]
    table = table.astype({"right": float}).rename(columns={"right": label})
    other = table.assign(
        **{c: (table[c] + offset) * s for c, s in zip(columns, scales, strict=True)}
    )
    one, another = (train(t, jobs=1).rank(t, jobs=1) for t in (table, other))
    pd.testing.assert_frame_equal(one, another, atol=1e-5)


def test_an_own_feature_set_on_a_treebank_has_no_unit_and_earns_its_weight(demo):
    def ranking(unit):
        own = {"size": lambda parse: {"nodes": unit * len(list(parse.derivation.nodes())) + 0.1}}
        ranker = train(demo, jobs=1, feature_sets=own)
        assert ranker.power == 1
        return ranker.rank(demo, jobs=1)["probability"].to_numpy()

    assert ranking(1) == pytest.approx(ranking(10), abs=1e-4)


def test_grades_teach_more_than_the_best_alone_and_are_reported():
    rng, size = np.random.default_rng(0), 40 * 20
    x = pd.DataFrame(rng.normal(size=(size, 30))).add_prefix("x")
    graded = x.assign(item=np.arange(size) // 20, quality=x.sum(axis=1) + rng.normal(size=size))
    best = graded["quality"] == graded.groupby("item")["quality"].transform("max")
    weights = [
        np.array(list(train(table, jobs=1).weights["features"].values()))
        for table in (graded, graded.drop(columns="quality").assign(right=best))
    ]
    assert 2 * weights[0].std() / weights[0].mean() < weights[1].std() / weights[1].mean()
    by_item = graded.groupby("item")["quality"]
    first, most = by_item.first().mean(), by_item.max().mean()
    said = f"first candidate has {first:.4g}, and the best possible is {most:.4g}"
    assert said in (report := str(suggest(graded, jobs=1))) and "sentence" not in report


def test_texts_alone_are_enough():
    def answers(items):
        for item in items:
            for k, number in enumerate(np.roll([item, item, item + 1, item + 2], item)):
                yield {
                    "text": f"What is {item}?",
                    "candidate_text": f"{'So ' * k}it is {number}.",
                    "right": number == item,
                }

    new = pd.DataFrame(answers(range(100, 110)))
    with pytest.warns(match="knows only 0%"):  # of the words, so it goes by their agreement
        ranking = train(pd.DataFrame(answers(range(40))), jobs=1).rank(new, jobs=1)
    tops = ranking.query("rank == 1").merge(new.assign(id=new["text"], result=new.index % 4))
    assert len(tops) >= 10 and tops["right"].all()


def test_the_default_draws_and_favours_the_doubtful():
    table = flat(400)
    table["right"] = table["right"].where(table["item"] < 100)
    sure = train(table, jobs=1).rank(table, jobs=1).groupby("id")["probability"].max()[100:]
    chosen = suggest(table, 100, jobs=1).table["id"]
    assert sure.nsmallest(100).mean() < sure[chosen].mean() < sure.mean() - 0.05
