"""An averaged perceptron (Collins, 2002): a ranker of another family than those that choose."""

import numpy as np

from alhelpers.models import Distribution
from alhelpers.packed import kernels
from alhelpers.packed.dual import predict
from alhelpers.packed.matrix import Packed
from alhelpers.support.gold import as_gold, is_right

EPOCHS = 10


class Perceptron:
    """Its distribution is the softmax of its scores, which ranks well but is overconfident."""

    def __init__(self, matrix: Packed):
        self.matrix, self.weights = matrix, np.zeros(len(matrix.size))
        self.sentences = self.gold = np.zeros(0, np.int64)

    def learn(self, sentences: np.ndarray, gold: np.ndarray) -> "Perceptron":
        """Add rows of the matrix, and train again from zero."""
        self.sentences = np.concatenate([self.sentences, sentences])
        self.gold = np.concatenate([self.gold, as_gold(gold)])
        rng = np.random.default_rng(0)
        visits = np.concatenate([rng.permutation(len(self.gold)) for _ in range(EPOCHS)])
        known = self.matrix.take(self.sentences)
        # A step in a feature's own unit. The kernel multiplies each by the column's size.
        known = known._replace(size=(known.size / self.matrix.units() ** 2))
        self.weights = kernels.perceive(
            known, visits, is_right(self.gold, known.parses(known.rows))
        )
        return self

    def predict(self, sentences: np.ndarray, matrix: Packed) -> Distribution:
        return predict(matrix, sentences, self.weights)
