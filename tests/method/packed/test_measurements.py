"""Real values, several right candidates and chains, against plain dense arithmetic."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from problems import pack, problem, seeds
from scipy import optimize, sparse, special

from alhelpers import models
from alhelpers.models import Distribution, Ensemble, Perceptron
from alhelpers.packed import chains, dual
from alhelpers.packed.dual import DualLogLinear
from alhelpers.packed.scaled import ScaledLogLinear, graded_loss


def table(seed, items=12):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 6, items)
    blocks = [rng.normal(size=(n, 6)) * (rng.random((n, 6)) < 0.6) for n in sizes]
    return blocks, [tuple(np.flatnonzero(rng.random(n) < 0.4).tolist()) for n in sizes]


def chained(blocks):
    return chains.pack(sparse.csr_array(np.vstack(blocks)), np.array([len(x) for x in blocks]))


def mean_ranges(blocks):
    ranges = np.array([np.ptp(x, axis=0) for x in blocks])
    return ranges.sum(axis=0) / np.count_nonzero(ranges, axis=0)


def plain(w, blocks, gold):
    loss = np.sum((w * mean_ranges(blocks)) ** 2) / 2
    for x, right in zip(blocks, gold, strict=True):
        if right:
            loss += np.logaddexp.reduce(x @ w) - np.logaddexp.reduce((x @ w)[list(right)])
    return loss


@given(seeds)
def test_chains_and_their_union_hold_the_dense_values(seed):
    blocks, _ = table(seed)
    halves = [chained([x[:, part] for x in blocks]) for part in (slice(4), slice(4, 6))]
    united = chains.union([matrix for matrix, _ in halves])
    for matrix in chained(blocks)[0], united:
        assert chains.is_chain(matrix)
        rows = np.array([7, 2, 3])
        expected = np.vstack([blocks[row] - blocks[row].min(axis=0) for row in rows])
        assert matrix.take(rows).counts(np.arange(3)).toarray() == pytest.approx(expected)
        assert matrix.units() == pytest.approx(mean_ranges(blocks))


@given(seeds)
def test_the_fit_minimises_the_loss_of_the_right_candidates_total_probability(seed):
    blocks, gold = table(seed)
    model = chained(blocks)[0].log_linear(1).learn(range(5), gold[:5]).learn(range(5, 12), gold[5:])
    w = np.random.default_rng(seed).normal(size=6)
    value, gradient = model.objective(w)
    assert value == pytest.approx(plain(w, blocks, gold))
    assert gradient == pytest.approx(optimize.approx_fprime(w, plain, 1e-7, blocks, gold), abs=1e-4)
    optimum = optimize.minimize(plain, model.weights, (blocks, gold)).fun
    assert plain(model.weights, blocks, gold) <= optimum * 1.002 + 1e-7


@pytest.mark.parametrize("model", [lambda matrix: ScaledLogLinear(matrix, 1), Perceptron])
@given(seed=seeds, unit=st.sampled_from([1e-30, 1e-4, 100.0, 1e12]))
def test_a_features_unit_makes_no_difference(model, seed, unit):
    blocks, gold = table(seed)
    p = []
    for factor in 1, [unit, 1, 1, 1 / unit, 1, 1]:
        matrix, _ = chained([x * factor for x in blocks])
        p.append(model(matrix).learn(np.arange(12), gold).predict(np.arange(12), matrix).p)
    assert p[0] == pytest.approx(p[1], abs=1e-4)


def test_a_widely_spread_feature_takes_few_steps(monkeypatch):
    rng = np.random.default_rng(0)
    blocks = [rng.normal(size=(5, 2)) * [100, 1] for _ in range(300)]
    gold = np.array([np.argmax(x @ [0.01, 1] + rng.gumbel(size=5)) for x in blocks])
    monkeypatch.setattr(models, "MOST_STEPS", 20)
    with warnings.catch_warnings(action="error"):
        model = chained(blocks)[0].log_linear(1).learn(np.arange(300), gold)
    assert model.weights == pytest.approx([0.01, 1], rel=0.25)


def test_no_fit_runs_without_end(monkeypatch):
    blocks, gold = problem(0)
    matrix, rows = pack(blocks)[0], np.arange(12)
    exact = DualLogLinear(matrix, tolerance=1e-8).learn(rows, gold).weights
    monkeypatch.setattr(dual, "_PATIENCE", 1)
    # No solver can prove a tolerance below zero.
    assert DualLogLinear(matrix, tolerance=-1).learn(rows, gold).weights == pytest.approx(
        exact, abs=1e-3
    )
    monkeypatch.setattr(models, "MOST_STEPS", 1)
    with pytest.warns(UserWarning, match="stopped after 1 steps"):
        chained(table(0)[0])[0].log_linear(1).learn(rows, table(0)[1])


def test_an_item_with_none_right_or_all_teaches_nothing():
    blocks = [np.array([[1.0], [0.0]])] * 3
    matrix, _ = chained(blocks)
    ensemble = Ensemble({"a": matrix}).learn([0, 1], [(), (0, 1)])
    assert ensemble.sentences.tolist() == [0, 1] and not ensemble.model("a").weights.any()
    taught = ensemble.learn([2], [0]).model("a").weights
    assert taught == matrix.log_linear(1).learn([2], [0]).weights > 0


def test_any_right_candidate_is_a_hit():
    guess = Distribution(np.log([0.4, 0.4, 0.2] * 4), np.array([3] * 4))
    assert guess.credit([(0, 1), (1, 2), (), 2]).tolist() == [1, 0.5, 0, 0]


def test_a_two_valued_measurement_has_its_exact_variance():
    matrix, _ = chained([np.array([[250.5], [0.0], [250.5]])])
    belief = Distribution(np.log([0.1, 0.7, 0.2]), np.array([3]))
    assert matrix.ambiguities().variances(belief).toarray() == pytest.approx(0.3 * 0.7)


def test_an_item_may_have_more_candidates_than_a_short_index_counts():
    values = np.random.default_rng(0).normal(size=(70_000, 1))
    guess = dual.predict(chained([values])[0], [0], np.ones(1))
    assert guess.log_p == pytest.approx(special.log_softmax(values.ravel()))


@pytest.mark.parametrize(
    ("values", "unit"),
    [
        ([0, 1, 3], 1),
        ([5, 7, 10], 1),
        ([0.1, 6.1, 10.1], 2),
        ([0, 1, 90], 90),
        ([0, 1, np.pi], np.pi),
    ],
)
def test_a_counts_unit_is_its_step_and_any_others_its_range(values, unit):
    assert chained([np.array(values)[:, None]])[0].units() == pytest.approx([unit])


def test_the_gradient_of_the_loss_for_grades():
    rng, parses = np.random.default_rng(0), np.array([3, 5])
    given = rng.normal(size=(8, 4)), parses, Distribution.of_scores(rng.normal(size=8), parses).p, 2
    w = rng.normal(size=4)
    by_steps = optimize.approx_fprime(w, lambda w: graded_loss(w, *given)[0])
    assert graded_loss(w, *given)[1] == pytest.approx(by_steps, abs=1e-5)
