"""An averaged perceptron (Collins, 2002): a ranker of another family than those that choose."""

import functools

import numpy as np

from alhelpers import kernels, packing
from alhelpers.packing import Packed

EPOCHS = 10


def fit_perceptron(matrix: Packed, sentences: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """Weights by column, for `models.predict`. Only the order of their scores has a meaning."""
    rng = np.random.default_rng(0)
    visits = np.concatenate([rng.permutation(len(sentences)) for _ in range(EPOCHS)])
    weights, average = np.zeros(len(matrix.size)), np.zeros(len(matrix.size))
    patterns = functools.cache(functools.partial(packing.unpack, matrix))
    for step, k in enumerate(visits):
        row = sentences[k]
        scores = kernels.log_probabilities(matrix, np.array([row]), weights)
        own, scores[gold[k]] = scores[gold[k]], -np.inf
        if scores.max() >= own:
            columns, members = (packing.part(matrix, name, row) for name in ("column", "member_of"))
            difference = patterns(row)[gold[k]] - patterns(row)[scores.argmax()]
            update = matrix.size[columns].astype(float) * difference[members]
            weights[columns] += update
            average[columns] += update * (1 - step / len(visits))  # the steps that it lasts for
    return average
