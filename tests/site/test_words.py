"""A sentence that interprets a result is chosen by that result."""

import re

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

from alhelpers import AlhelpersError, Study
from alhelpers.site import answer, corpora, glossary, limits, tables, words
from alhelpers.study.results import Results
from alhelpers.study.savings import Saving, Savings
from alhelpers.support.estimate import Estimate

CORPORA = corpora.committed(Study(out=ROOT, stored=True))


def test_a_gain_keeps_its_sign_and_a_users_name_stays_text():
    said = words.gain(Estimate(-0.8, -2, -0.1), "It", "<b>*x*")
    assert said.startswith(
        "It gains **-0.8 [-2.0, -0.1] points** of accuracy over &#60;b&#62;&#42;x"
    )


def test_a_stand_in_does_not_get_the_papers_figure():
    ours = {n: tables.accuracies(r["accuracy"])["paper"]["conglom"] for n, r in CORPORA.items()}
    assert np.isnan(ours["spanish"]) and ours["verbmobil"] == 74.85


def test_one_limit_is_one_point_and_a_number_is_refused(tmp_path):
    record = {"demo": False}
    (tmp_path / "about.toml").write_text('limits = "Small corpus."')
    assert limits.limits(record, Results(tmp_path)) == ["Small corpus."]
    (tmp_path / "about.toml").write_text("credit = 3")
    with pytest.raises(AlhelpersError, match="about.toml: `credit` holds 3"):
        limits.limits(record, Results(tmp_path))


def test_zero_has_no_sign():
    assert tables.number(-0.04) == "0.0"
    assert str(Estimate(-0.01, -0.04, 0.3)) == "0.0 [0.0, 0.3]"


@pytest.mark.parametrize(
    ("percent", "sentence"),
    [
        ((30, 20, 40), "a saves **30.0% [20.0, 40.0]** of the decisions that b takes."),
        ((6.7, -1.8, 19.6), f"of the decisions that b takes. {words.UNSETTLED}"),
        ((-7, -9, -2), "**-7.0% [-9.0, -2.0]** of the decisions that b takes. That is a loss."),
    ],
)
def test_a_saving_keeps_its_sign_and_whether_it_is_established(percent, sentence):
    assert words.saving(Saving(Estimate(*percent), Estimate(1, 0.5, 2)), "a", "b").endswith(
        sentence
    )


@pytest.mark.parametrize("percent", [(-47, -139, 33), (14, -np.inf, 67), (np.nan, 80, 100)])
def test_an_unsteady_saving_gives_way_to_the_gap(percent):
    saved = Saving(Estimate(*percent), Estimate(-1.4, -3.5, 0.6))
    said = words.saving(saved, "a", "b")
    assert said.startswith("At equal decisions, a has a gap of **-1.4 [-3.5, 0.6] points**")
    assert "%" not in said and words.UNSETTLED in said
    assert str(saved) == "gap -1.4 [-3.5, 0.6]"


def test_an_end_with_no_bound_is_said_in_words():
    assert str(Estimate(14, -np.inf, 67)) == "14.0 [no bound, 67.0]"


def test_a_term_is_linked_once_and_never_inside_a_link_or_a_word():
    html = '<p>a fold, two folds, <a href="x">the pool</a>, unassisted</p><p>fold</p>'
    assert re.findall(r"g#(\w+)", glossary.linked(html, "g")) == ["fold"]


def test_the_glossary_explains_the_name_of_each_main_curve():
    text = (ROOT / "docs/glossary.md").read_text("utf-8")
    names = "rand-product rand-config us-product lbp-product qbc kl-mean frugal thrift"
    assert [name for name in names.split() if name not in text] == []


def test_an_estimate_in_seconds_prices_the_decisions_and_the_words():
    def line(method, decisions):
        rows = [
            (method, "product", k, x, decisions * x, 10 * x, x) for k in range(3) for x in (0, 99)
        ]
        columns = ["method", "model", "fold", "sentences", "discriminants", "words", "accuracy"]
        return pd.DataFrame(rows, columns=columns)

    accuracy = pd.DataFrame({"model": "product", "fold": range(3), "accuracy": 80})
    saved = Savings(pd.concat([line("guess", 2), line("none", 4)]), accuracy)
    prices = {"deciding": [1, 0], "both": [5, 2], "reading": [0, 1]}
    fits = {n: pd.DataFrame({"per": ["decision", "word"], "seconds": s}) for n, s in prices.items()}
    table = answer.with_estimates(saved, accuracy, {"change": ("guess", "none")}, fits)
    assert [cell.split()[0] for cell in table.iloc[0, 1:]] == ["50.0", "50.0", "25.0", "0.0"]
