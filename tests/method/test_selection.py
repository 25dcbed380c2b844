"""Each named method against a plain computation of its formula, on the model that it names."""

from collections import Counter

import numpy as np
import pytest
from scipy import special, stats

from alhelpers.models import Ensemble
from alhelpers.packed.layout import part, unpack
from alhelpers.selection import METHODS, VISIBLE, Pool, methods_of

METHODS = METHODS | methods_of("config") | methods_of("ngram") | methods_of("conglom")
FEATURE_SETS = ("config", "ngram", "conglom")


@pytest.fixture
def pool(data):
    paid, rest = np.arange(25), np.arange(25, len(data))
    ensemble = Ensemble(data.matrices).learn(paid, data.gold[paid])
    rng = np.random.default_rng(0)
    candidates = rng.permutation(rest)[:80]
    return Pool(data.sentences[VISIBLE], candidates, rest, np.ones(25), ensemble, 5, rng)


def beliefs(pool, row):
    """One sentence's probabilities under each model, from dense counts and SciPy's softmax."""
    p = {}
    for view in FEATURE_SETS:
        matrix, weights = pool.ensemble.matrices[view], pool.ensemble.model(view).weights
        counts = unpack(matrix, row)[:, part(matrix, "member_of", row)]
        p[view] = special.softmax(counts @ weights[part(matrix, "column", row)])
    joint = p["config"] * p["ngram"] * p["conglom"]
    return p | {"product": joint / joint.sum()}


def kl_to_the_mean(p, sentence):
    mean = sum(p[view] for view in FEATURE_SETS) / 3
    return sum(stats.entropy(p[view], mean) for view in FEATURE_SETS) / 3


FORMULAS = {
    "us-config": lambda p, sentence: stats.entropy(p["config"]),
    "us-ngram": lambda p, sentence: stats.entropy(p["ngram"]),
    "us-conglom": lambda p, sentence: stats.entropy(p["conglom"]),
    "us-product": lambda p, sentence: stats.entropy(p["product"]),
    "lbp-config": lambda p, sentence: -p["config"].max(),
    "lbp-ngram": lambda p, sentence: -p["ngram"].max(),
    "lbp-conglom": lambda p, sentence: -p["conglom"].max(),
    "lbp-product": lambda p, sentence: -p["product"].max(),
    "kl-mean": kl_to_the_mean,
    "random": lambda p, sentence: 0,
    "longest": lambda p, sentence: sentence["length"],
    "shortest": lambda p, sentence: -sentence["length"],
    "most-ambiguous": lambda p, sentence: sentence["parses"],
    "least-ambiguous": lambda p, sentence: -sentence["parses"],
    "sequential": lambda p, sentence: -sentence.name,
}


def test_no_method_lacks_a_formula():
    assert METHODS.keys() == FORMULAS.keys() | {"qbc"}


@pytest.mark.parametrize("name", FORMULAS)
def test_scores_equal_the_formula(pool, name):
    rows = pool.candidates
    expected = [FORMULAS[name](beliefs(pool, row), pool.sentences.loc[row]) for row in rows]
    assert METHODS[name](pool) == pytest.approx(expected, abs=1e-7)


def test_qbc_is_the_normalised_entropy_of_three_votes(pool):
    checked = set()
    for row, score in zip(pool.candidates, METHODS["qbc"](pool), strict=True):
        p = beliefs(pool, row)
        tops = [np.flatnonzero(p[view] > p[view].max() - 1e-7) for view in FEATURE_SETS]
        if all(len(top) == 1 for top in tops):  # a tied vote is drawn
            votes = list(Counter(top[0] for top in tops).values())
            assert score == pytest.approx(stats.entropy(votes, base=min(3, len(p["config"]))))
            checked.add(len(votes))
    assert checked >= {1, 2}
