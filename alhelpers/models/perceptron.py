"""An averaged perceptron (Collins, 2002): a ranker of another family than those that choose."""

import numpy as np

from alhelpers.features.packing import Packed
from alhelpers.models import kernels
from alhelpers.models.distribution import Distribution
from alhelpers.models.loglinear import predict

EPOCHS = 10


class Perceptron:
    """Its distribution is the softmax of its scores, which ranks well but is overconfident."""

    def __init__(self, matrix: Packed):
        self.matrix, self.weights = matrix, np.zeros(len(matrix.size))
        self.sentences = self.gold = np.zeros(0, np.int64)

    def learn(self, sentences: np.ndarray, gold: np.ndarray) -> "Perceptron":
        """Add rows of the matrix, and train again from zero."""
        self.sentences = np.concatenate([self.sentences, sentences])
        self.gold = np.concatenate([self.gold, gold])
        rng = np.random.default_rng(0)
        visits = np.concatenate([rng.permutation(len(self.gold)) for _ in range(EPOCHS)])
        self.weights = kernels.perceive(self.matrix, self.sentences, self.gold, visits)
        return self

    def predict(self, sentences: np.ndarray, matrix: Packed) -> Distribution:
        return predict(matrix, sentences, self.weights)
