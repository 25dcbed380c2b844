"""A sentence that interprets a result is chosen by that result."""

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

from alhelpers import Study
from alhelpers.report import corpora, evidence, glossary, summary, tables, words
from alhelpers.study.claims import Comparison
from alhelpers.study.statistics import Estimate

CORPORA = corpora.committed(Study(out=ROOT, stored=True))


@pytest.mark.parametrize(
    ("saved", "sentence"),
    [
        ((30, 20, 40), "a needs **30.0% [20.0, 40.0] fewer** decisions than b."),
        (
            (6.7, -1.8, 19.6),
            f"a needs **6.7% [-1.8, 19.6] fewer** decisions than b. {words.UNSETTLED}",
        ),
        ((-7, -9, -2), "a needs **7.0% [2.0, 9.0] more** decisions than b. So b beat a."),
        ((-7, -9, 2), f"a needs **7.0% [-2.0, 9.0] more** decisions than b. {words.UNSETTLED}"),
    ],
)
def test_a_saving_says_its_direction_and_whether_it_is_established(saved, sentence):
    assert words.compared(Estimate(*saved), "a", "b", "decisions") == sentence


def test_a_bound_names_the_curve_that_falls_short():
    found = words.compared(Estimate(np.nan, 80, 100), "a", "b", "decisions", {"b": "middle"})
    assert found.endswith("That is only a bound, since b ends below the middle level.")


def row(*estimate):
    verdict = Comparison(6, "", 0, Estimate(*estimate), 0, np.inf).verdict
    columns = ["claim", "quantity", "verdict", "measured", "low", "high", "above", "below"]
    return pd.DataFrame([[6, "q", verdict, *estimate, 0, np.inf]], columns=columns)


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ((-6.8, -12, -1), (4.3, -1, 10), "the estimate moved, from -6.8 to 4.3"),
        (
            (44, 40, 48),
            (13, -8, 36),
            "the estimate moved, from 44.0 to 13.0, and the interval is wider, "
            "from 8.0 to 44.0 across",
        ),
        ((10, 8, 12), (9, -3, 21), "the interval is wider, from 4.0 to 24.0 across"),
        ((10, 8, 12), (np.nan, -np.inf, 21), "a curve ends below a level"),
    ],
)
def test_a_changed_verdict_is_put_down_to_what_changed(before, after, cause):
    [(claim, why)] = evidence.changes(row(*before), row(*after))
    assert (claim, why) == (6, f"{cause} (q)")


@pytest.mark.parametrize("name", CORPORA)
def test_the_first_screen_doubts_a_saving_only_where_its_interval_does(name):
    saved = corpora.main_savings(CORPORA).loc[name]
    paper, _ = summary.found(name, CORPORA).split("\n\n")
    assert ("too uncertain" in paper) == (saved["low"] <= 0 <= saved["high"])
    assert f"{abs(saved['value']):.0f}% {'fewer' if saved['value'] > 0 else 'more'}" in paper


def test_zero_has_no_sign():
    assert tables.number(-0.04) == "0.0"
    assert str(Estimate(-0.01, -0.04, 0.3)) == "0.0 [0.0, 0.3]"


def test_a_term_is_linked_once_in_a_paragraph_and_never_inside_a_link():
    html = glossary.linked('<p>qbc and qbc, <a href="x">the pool</a></p><p>qbc</p>')
    assert html.count("glossary.html#qbc") == 2 and "#pool" not in html


def test_every_curve_has_a_name_that_the_glossary_explains():
    for name in {*CORPORA["verbmobil"]["costs"]["curve"], "thrift", "frugal"}:
        assert "glossary.html#" in glossary.linked(f"<p>{name}</p>"), name
