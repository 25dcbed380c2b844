"""A sentence that interprets a result is chosen by that result."""

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

from alhelpers import AlhelpersError, Study
from alhelpers.site import corpora, glossary, limits, tables, words
from alhelpers.study.claims import Comparison, evidence
from alhelpers.study.results import Results
from alhelpers.support.estimate import Estimate

LOSS = ": a negative saving, or a loss."
CORPORA = corpora.committed(Study(out=ROOT, stored=True))


@pytest.mark.parametrize(
    ("saved", "sentence"),
    [
        ((30, 20, 40), "a saves **30.0% [20.0, 40.0]** of the decisions of b."),
        (
            (6.7, -1.8, 19.6),
            f"a saves **6.7% [-1.8, 19.6]** of the decisions of b. {words.UNSETTLED}",
        ),
        ((-7, -9, -2), f"a saves **-7.0% [-9.0, -2.0]** of the decisions of b{LOSS}"),
        (
            (-7, -9, 2),
            f"a saves **-7.0% [-9.0, 2.0]** of the decisions of b{LOSS} {words.UNSETTLED}",
        ),
    ],
)
def test_a_saving_keeps_its_sign_and_whether_it_is_established(saved, sentence):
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


def test_a_gain_keeps_its_sign_and_a_users_name_stays_text():
    said = words.gain(Estimate(-0.8, -2, -0.1), "It", "<b>*x*")
    assert said.startswith(
        "It gains **-0.8 [-2.0, -0.1] points** of accuracy over &#60;b&#62;&#42;x"
    )


@pytest.mark.parametrize("name", CORPORA)
def test_seeds_are_called_unsteady_only_on_the_small_corpora(name):
    assert ("unsteady" in words.spread(CORPORA[name]["seeds"])) == (
        name in ("spanish", "indonesian")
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


def test_a_term_is_linked_once_in_a_paragraph_and_never_inside_a_link():
    html = glossary.linked('<p>qbc and qbc, <a href="x">the pool</a></p><p>qbc</p>')
    assert html.count("glossary.html#qbc") == 2 and "#pool" not in html


def test_a_word_in_another_sense_is_not_linked():
    assert "href" not in glossary.linked("<p>a curve that levels off</p><style>p {}</style>")


def test_every_curve_has_a_name_that_the_glossary_explains():
    for name in {*CORPORA["verbmobil"]["costs"]["curve"], "thrift", "frugal"}:
        assert "glossary.html#" in glossary.linked(f"<p>{name}</p>"), name
