"""The paper's models on a plain sparse matrix, which every fast path is held to."""

import numpy as np
import pytest
from hypothesis import given
from problems import pack, problem, seeds
from scipy import optimize, sparse, special

from alhelpers.models import Counts, Distribution, Ensemble, LogLinear, Perceptron, loss
from alhelpers.numerics.gold import is_right


def plain(blocks):
    values = sparse.csr_array(np.vstack(blocks).astype(float))
    return Counts(values, np.array([*map(len, blocks)]), [*map(str, range(values.shape[1]))])


@given(seeds)
def test_the_loss_is_the_papers_and_its_gradient_is_its_slope(seed):
    blocks, gold = problem(seed)
    counts, w = plain(blocks), np.random.default_rng(seed).normal(size=10)
    given = counts.values, counts.lengths, is_right(gold, counts.lengths), 2.0
    value, gradient = loss(w, *given)
    likelihood = sum(special.log_softmax(x @ w)[t] for x, t in zip(blocks, gold, strict=True))
    assert value == pytest.approx(w @ w / 4 - likelihood)
    slopes = optimize.approx_fprime(w, lambda w: loss(w, *given)[0], 1e-6)
    assert gradient == pytest.approx(slopes, abs=1e-3)


@given(seeds)
def test_the_packed_expert_gives_the_plain_ones_probabilities(seed):
    blocks, gold = problem(seed)
    rows, p = np.arange(len(blocks)), []
    for matrix in plain(blocks), pack(blocks)[0]:
        model = matrix.log_linear(1.0)
        model.tolerance = 1e-8
        p.append(model.learn(rows[:5], gold[:5]).learn(rows[5:], gold[5:]).predict(rows, matrix).p)
    assert p[1] == pytest.approx(p[0], abs=1e-3)


def test_an_ensemble_runs_on_plain_matrices():
    blocks, gold = problem(0)
    halves = {"a": plain([x[:, :5] for x in blocks]), "b": plain([x[:, 5:] for x in blocks])}
    rows = np.arange(len(blocks))
    product = Ensemble(halves).learn(rows, gold).predict("product", rows[:1])
    joint = np.prod(
        [LogLinear(m).learn(rows, gold).predict(rows[:1], m).p for m in halves.values()], 0
    )
    assert product.p == pytest.approx(joint / joint.sum())


@given(seeds)
def test_the_packed_perceptron_takes_the_plain_ones_steps(seed):
    blocks, gold = problem(seed)
    rows = np.arange(len(blocks))
    slow, fast = (
        Perceptron(matrix).learn(rows, gold).predict(rows, matrix).p
        for matrix in (plain(blocks), pack(blocks)[0])
    )
    assert fast == pytest.approx(slow, abs=1e-6)


@given(seeds)
def test_packed_and_plain_ambiguities_agree_on_features_that_are_there_or_not(seed):
    blocks = [block.clip(max=1) for block in problem(seed)[0]]
    scores = np.random.default_rng(seed).normal(size=sum(map(len, blocks)))
    belief = Distribution.of_scores(scores, [*map(len, blocks)])
    slow, fast = (
        found.variances(belief) @ found.size
        for found in (plain(blocks).ambiguities(), pack(blocks)[0].ambiguities())
    )
    assert fast == pytest.approx(slow, abs=1e-6)
