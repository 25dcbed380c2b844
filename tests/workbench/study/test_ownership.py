"""A folder of results belongs to one corpus."""

import json

import pandas as pd
import pytest
from profiles import make, snapshot

from alhelpers import AlhelpersError, Study
from alworkbench.study.results import Results

TABLE = pd.DataFrame({"a": [1]})


def test_two_corpora_of_one_name_each_keep_their_results(tmp_path):
    first, second = (make(tmp_path / k / "profile", {"text": k}) for k in ("one", "two"))
    Study(first, out=tmp_path).save("curves", TABLE)
    before = snapshot(tmp_path / "data/results/profile")
    other = Study(second, out=tmp_path)
    assert "curves" not in other.results
    other.save("curves", TABLE + 1)
    assert snapshot(tmp_path / "data/results/profile") == before
    again = [Study(corpus, out=tmp_path).results["curves"]["a"][0] for corpus in (first, second)]
    assert again == [1, 2]


def test_a_corpus_with_more_annotations_sees_no_stale_table(tmp_path):
    Study(make(tmp_path / "a/mine", {}), out=tmp_path).save("curves", TABLE)
    grown = Study(make(tmp_path / "b/mine", {}, {}), out=tmp_path)
    grown.save("accuracy", TABLE)
    assert list(grown.results.provenance) == ["accuracy"]


def test_a_table_that_was_edited_is_not_written_over(tmp_path):
    results, record = Results(tmp_path), {"fingerprint": "one"}
    results.write("costs", TABLE, record)
    results.write("costs", TABLE + 1, record)
    (tmp_path / "costs.csv").write_text("a,my notes\n2,dear\n")
    with pytest.raises(AlhelpersError, match="costs.csv: it has changed since it was written"):
        results.write("costs", TABLE, record)
    assert results["costs"]["my notes"].tolist() == ["dear"]


def test_a_folder_called_spanish_borrows_nothing_of_ours(tmp_path):
    study = Study(make(tmp_path / "spanish", {}), out=tmp_path)
    assert study.name == f"spanish-{study.treebank.fingerprint[:8]}"
    assert "lm_curves" not in study.results


def test_tables_that_an_earlier_release_mixed_are_kept_apart(tmp_path):
    tables = {name: {"fingerprint": name} for name in ("accuracy", "curves")}
    (tmp_path / "provenance.json").write_text(json.dumps({"format": 1, "tables": tables}))
    for name in tables:
        TABLE.to_csv(tmp_path / f"{name}.csv")
    results = Results(tmp_path)
    assert "curves" in results and "accuracy" not in results
    with pytest.raises(AlhelpersError, match="accuracy.csv: it comes from another corpus"):
        results["accuracy"]
    with pytest.raises(AlhelpersError, match="another corpus has put its results here"):
        results.write("costs", TABLE, {"fingerprint": "a third"})
