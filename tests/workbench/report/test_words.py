"""How numbers and names are put into words."""

import re

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

from alhelpers import AlhelpersError
from alhelpers.numerics.estimate import Estimate
from alworkbench.report import corpora, glossary, limits, tables, words
from alworkbench.study.results import Results
from alworkbench.study.savings import Savings

CORPORA = corpora.committed()


def test_a_users_name_stays_text():
    assert words.literal("<b>*x") == "&#60;b&#62;&#42;x"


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
    saved = Savings(pd.concat([line("assisted", 2), line("none", 4)]), accuracy)
    prices = {"deciding": [1, 0], "both": [5, 2], "reading": [0, 1]}
    fits = {n: pd.DataFrame({"per": ["decision", "word"], "seconds": s}) for n, s in prices.items()}
    percents = [saved.estimated(fit)("assisted", "none").percent.value for fit in fits.values()]
    assert percents == pytest.approx([50, 25, 0])
