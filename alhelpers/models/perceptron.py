"""An averaged perceptron (Collins, 2002): a ranker of another family than those that choose."""

import numpy as np

from alhelpers.features.packing import Packed
from alhelpers.models import kernels

EPOCHS = 10


def fit_perceptron(matrix: Packed, sentences: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """Weights by column, for `models.predict`. Only the order of their scores has a meaning."""
    rng = np.random.default_rng(0)
    visits = np.concatenate([rng.permutation(len(sentences)) for _ in range(EPOCHS)])
    return kernels.perceive(matrix, np.array(sentences), np.array(gold), visits)
