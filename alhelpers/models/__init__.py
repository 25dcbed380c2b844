"""Parse rankers: from a feature matrix to a distribution over each sentence's parses.

A `Model` is anything that is made from a matrix, learns from rows of it, and predicts. `LogLinear`
is the paper's, `Perceptron` is another, and `contextual` has the encoder's. An `Ensemble` holds
several, and their product. Any candidates will do: we say "sentence" for an item, and "parse" for
one of its candidates. `belief`, `exact` and `forests` have the same for packed forests, on top of
`inference`.
"""

from alhelpers.models.distribution import Distribution, product
from alhelpers.models.ensemble import Ensemble, Model
from alhelpers.models.loglinear import TOLERANCE, VARIANCE, LogLinear, predict
from alhelpers.models.perceptron import Perceptron

__all__ = [
    "TOLERANCE",
    "VARIANCE",
    "Distribution",
    "Ensemble",
    "LogLinear",
    "Model",
    "Perceptron",
    "predict",
    "product",
]
