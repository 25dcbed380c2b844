"""Every fast path against a plain dense one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from problems import pack, problem, seeds
from scipy import optimize, special
from statsmodels.discrete.conditional_models import ConditionalLogit

from alhelpers import AlhelpersError
from alhelpers.models import Distribution
from alhelpers.numerics.arithmetic import exp, log
from alhelpers.packed import kernels, packing
from alhelpers.packed.dual import DualLogLinear


def dense(w, blocks, gold, variance):
    value, gradient = w @ w / 2 / variance, w / variance
    for x, t in zip(blocks, gold, strict=True):
        value -= special.log_softmax(x @ w)[t]
        gradient = gradient + special.softmax(x @ w) @ x - x[t]
    return value, gradient


def fitted(blocks, gold, **options):
    matrix, column = pack(blocks)
    return DualLogLinear(matrix, **options).learn(np.arange(len(blocks)), gold), column


@given(seeds, st.sampled_from([0.3, 1.0, 10.0]))
def test_objective_and_gradient_equal_the_dense_ones(seed, variance):
    blocks, gold = problem(seed)
    model, column = fitted(blocks, gold, variance=variance)
    weights = np.random.default_rng(seed).normal(size=len(model.weights))
    value, gradient = model.objective(weights)
    expected = dense((weights / model.matrix.size)[column], blocks, gold, variance)
    assert value == pytest.approx(expected[0], rel=1e-8)
    assert gradient[column] == pytest.approx(expected[1], abs=1e-7)


def test_gradient_equals_finite_differences():
    model, _ = fitted(*problem(0))
    weights = np.random.default_rng(0).normal(size=len(model.weights))
    steps = 1e-4 * np.eye(len(weights))
    slopes = [
        (model.objective(weights + h)[0] - model.objective(weights - h)[0]) / 2e-4 for h in steps
    ]
    assert model.objective(weights)[1] == pytest.approx(slopes, abs=1e-4)


def test_likelihood_and_score_equal_conditional_logit():
    blocks, gold = problem(1, sentences=30, most=6)
    model, column = fitted(blocks, gold)
    chosen = np.concatenate([np.arange(len(x)) == t for x, t in zip(blocks, gold, strict=True)])
    groups = np.repeat(np.arange(len(blocks)), [len(x) for x in blocks])
    logit = ConditionalLogit(chosen.astype(int), np.vstack(blocks).astype(float), groups=groups)
    weights = np.random.default_rng(1).normal(size=len(model.weights))
    w = (weights / model.matrix.size)[column]
    value, gradient = model.objective(weights)
    assert value == pytest.approx(w @ w / 2 - logit.loglike(w))
    assert gradient[column] == pytest.approx(w - logit.score(w), abs=1e-6)


@given(seeds, st.sampled_from([0.1, 1.0, 30.0]), st.integers(1, 12))
def test_every_refit_is_within_its_tolerance(seed, variance, batch):
    blocks, gold = problem(seed)
    matrix, column = pack(blocks)
    model = DualLogLinear(matrix, variance)
    for start in range(0, len(blocks), batch):
        end = min(start + batch, len(blocks))
        model.learn(np.arange(start, end), gold[start:end])
        known = blocks[:end], gold[:end], variance
        optimum = optimize.minimize(dense, np.zeros(10), known, jac=True).fun
        assert dense((model.weights / matrix.size)[column], *known)[0] <= optimum * 1.001 + 1e-7


@given(seeds)
def test_taken_and_united_matrices_score_like_dense_ones(seed):
    blocks, _ = problem(seed)
    halves = [pack([x[:, :5] for x in blocks]), pack([x[:, 5:] for x in blocks])]
    rows = np.array([7, 2, 3])
    matrix = packing.union([half for half, _ in halves]).take(rows)
    column = np.concatenate([halves[0][1], halves[1][1] + len(halves[0][0].size)])
    weights = np.random.default_rng(seed).normal(size=len(matrix.size))
    w = (weights / matrix.size)[column]
    expected = np.concatenate([special.log_softmax(blocks[row] @ w) for row in rows])
    assert kernels.scores(matrix, np.arange(3), weights, True) == pytest.approx(expected, abs=1e-8)


@given(st.floats(-500, 0))
def test_vectorised_exp_and_log(x):
    assert exp(x) == pytest.approx(np.exp(x), rel=1e-10, abs=0)
    assert log(np.exp(x / 2 + 5)) == pytest.approx(x / 2 + 5, abs=1e-10)


@pytest.mark.parametrize(("rows", "gold"), [([0], [0]), ([1, 1], [0, 0]), ([1], [99]), ([1], [-1])])
def test_bad_annotations_are_refused(rows, gold):
    model = DualLogLinear(pack(problem(0)[0])[0]).learn([0], [0])
    with pytest.raises(AlhelpersError):
        model.learn(rows, gold)


def test_ties_score_one_over_m():
    guess = Distribution(np.log([0.4, 0.4, 0.2, 0.4, 0.4, 0.2, 0.3, 0.7]), np.array([3, 3, 2]))
    assert guess.credit(np.array([1, 2, 1])).tolist() == [0.5, 0, 1]
    assert guess.best().tolist() == [0, 0, 1]
    assert guess.best(np.arange(8.0)).tolist() == [1, 1, 1]


def test_an_untrained_model_scores_chance(data):
    guess = DualLogLinear(data.matrices["config"]).predict(np.arange(len(data)))
    assert guess.credit(data.gold) == pytest.approx(1 / data.sentences["parses"].to_numpy())


def test_the_product_is_renormalised():
    experts = [Distribution(np.log(p), np.array([2])) for p in ([0.8, 0.2], [0.25, 0.75])]
    assert Distribution.product(experts, [1, 1]).p == pytest.approx([4 / 7, 3 / 7])


@pytest.mark.parametrize("size", [0, 1, 2, 33, 1000])
def test_the_kernels_shuffle_is_numpys(size):
    ours, theirs = np.arange(size), np.arange(size)
    kernels._shuffle(ours, np.random.default_rng(size))
    np.random.default_rng(size).shuffle(theirs)
    assert ours.tolist() == theirs.tolist()


@given(st.lists(st.sampled_from([0.0, 1.0, np.inf]) | st.floats(-1, 9), min_size=1))
def test_the_kernels_selection_is_a_sorts(values):
    assert [kernels._ranked(np.array(values), k) for k in range(len(values))] == sorted(values)


@pytest.mark.parametrize("columns", [0, 3, 256, 1000])
def test_the_kernels_squares_are_numpys(columns):
    rng = np.random.default_rng(columns)
    weights, size = rng.normal(size=columns), rng.integers(1, 9, columns).astype(np.float32)
    assert kernels.squares(weights, size) == pytest.approx(np.sum(weights**2 / size), rel=1e-13)
