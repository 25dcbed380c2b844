"""Which recorded times are working times."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from profiles import make

from alhelpers import AlhelpersError, Annotator, Study, read_treebank
from alworkbench.corpus import timing

NOON = datetime(2015, 3, 9, 12)


def item(seconds, decisions=2, author="a", form="%d-%m-%Y %H:%M:%S"):
    start, end = (time.strftime(form) for time in (NOON, NOON + timedelta(seconds=seconds)))
    tree = {"t-author": author, "t-start": start, "t-end": end}
    return {"decisions": [(1, 1)] * decisions, "tree": tree}


def seconds_of(path, *items):
    return read_treebank(make(path, *items)).sentences["seconds"].tolist()


def test_a_time_is_capped_and_a_missing_or_backward_one_is_nan(tmp_path):
    seconds = seconds_of(tmp_path / "p", item(30), item(5000), {}, item(-9))
    assert seconds == pytest.approx([30, 600, np.nan, np.nan], nan_ok=True)


def test_an_update_pass_spoils_its_authors_times_and_no_others(tmp_path):
    passing = [item(1, decisions=5), item(1, decisions=0), item(40)]
    seconds = seconds_of(tmp_path / "p", *passing, item(40, author="b"))
    assert seconds == pytest.approx([np.nan] * 3 + [40], nan_ok=True)


def test_a_clock_that_gives_minutes_may_give_zero(tmp_path):
    items = [item(seconds, decisions=5, form="%d-%m-%Y %H:%M") for seconds in (10, 70)]
    assert seconds_of(tmp_path / "p", *items) == [0, 60]


def test_a_study_pays_in_seconds_only_where_nearly_all_are_timed(tmp_path):
    timed = [item(10 + k) for k in range(19)]
    study = Study(make(tmp_path / "p", *timed, {}), out=tmp_path, jobs=1, batch=5)
    ends = study.simulate(["random"]).groupby("fold")["seconds"].last()
    assert ends.sum() == pytest.approx(9 * 20 * 19)  # the untimed one costs the mean, 19
    assert "seconds" in set(study.costs(study.simulate(["random"])).table(["rand-product"])["unit"])
    untimed = Study(make(tmp_path / "q", *timed, *[{}] * 3), out=tmp_path, jobs=1)
    assert "seconds" not in untimed.simulate(["random"], 1)
    with pytest.raises(AlhelpersError, match="too few of its sentences have a usable time"):
        untimed.runs(["frugal"], paid_in="seconds")


def test_a_method_is_told_the_seconds_of_what_was_paid_for_alone(tmp_path):
    def spy(pool):
        told.append((pool.unit, list(pool.sentences), pool.paid.tolist()))
        return pool.length

    told, study = [], Study(make(tmp_path / "p", *[item(7)] * 20), out=tmp_path, jobs=1, batch=9)
    study.runs({"spy": spy}, 1, paid_in="seconds")
    assert told == [("seconds", ["text", "length", "parses"], [7] * n) for n in (1, 10)]


def test_the_panels_working_copy_is_timed(tmp_path):
    corpus = make(tmp_path / "p", {"saves": [], "decisions": []})
    with Annotator(corpus, tmp_path / "copy", jobs=1) as annotator:
        annotator.accept()
    assert 0 <= read_treebank(tmp_path / "copy").sentences["seconds"].item() <= 600


@pytest.mark.parametrize(
    ("corpus", "timed"), [("languages/indonesian", True), ("forests/spanish", False)]
)
def test_the_rule_on_real_corpora(shared, corpus, timed):
    assert timing.is_timed(read_treebank(shared / corpus).sentences["seconds"]) == timed
