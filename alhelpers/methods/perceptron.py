"""An averaged perceptron (Collins, 2002): a ranker of another family than those that choose."""

from functools import singledispatch
from typing import Any

import numpy as np

from alhelpers.models import Distribution
from alhelpers.numerics.gold import as_gold, is_right
from alhelpers.packed import kernels
from alhelpers.packed.matrix import Packed

EPOCHS = 10


class Perceptron:
    """Its distribution is the softmax of its scores, which ranks well but is overconfident."""

    def __init__(self, matrix: Any):
        self.matrix, self.weights = matrix, np.zeros(len(matrix.size))
        self.sentences = self.gold = np.zeros(0, np.int64)

    def learn(self, sentences: np.ndarray, gold: np.ndarray) -> "Perceptron":
        """Add rows of the matrix, and train again from zero."""
        self.sentences = np.concatenate([self.sentences, sentences])
        self.gold = np.concatenate([self.gold, as_gold(gold)])
        rng = np.random.default_rng(0)
        visits = np.concatenate([rng.permutation(len(self.gold)) for _ in range(EPOCHS)])
        known = self.matrix.take(self.sentences)
        self.weights = _averaged(known, visits, is_right(self.gold, known.parses(known.rows)))
        return self

    def predict(self, sentences: np.ndarray, matrix: Any) -> Distribution:
        return matrix.predict(sentences, self.weights)


@singledispatch
def _averaged(matrix: Any, visits: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Where the best wrong parse scores as much as the best right one, step towards the latter."""
    weights, average = np.zeros((2, len(matrix.size)))
    counts = [matrix.counts([sentence]) for sentence in matrix.rows]
    flags = np.split(right, np.cumsum(matrix.parses(matrix.rows))[:-1])
    for done, sentence in enumerate(visits):
        scores = counts[sentence] @ weights
        gold, rival = (np.where(f, scores, -np.inf) for f in (flags[sentence], ~flags[sentence]))
        if rival.max() >= gold.max() > -np.inf:
            step = counts[sentence][[gold.argmax()]] - counts[sentence][[rival.argmax()]]
            weights[step.indices] += step.data
            average[step.indices] += step.data * (1 - done / len(visits))  # as long as it lasts
    return average


@_averaged.register
def _on_packed(matrix: Packed, visits: np.ndarray, right: np.ndarray) -> np.ndarray:
    # A step in a feature's own unit. The kernel multiplies each by the column's size.
    return kernels.perceive(matrix._replace(size=matrix.size / matrix.units() ** 2), visits, right)
