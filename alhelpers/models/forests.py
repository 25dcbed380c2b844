"""The ensemble on forests. Its product is a sum of hyperedge scores."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from alhelpers.features.local import Listed, Local, Roles
from alhelpers.models.belief import Belief
from alhelpers.models.distribution import calibrated
from alhelpers.models.ensemble import Ensemble
from alhelpers.models.exact import Exact, ExactContextual
from alhelpers.models.gold import as_gold
from alhelpers.models.loglinear import LogLinear


class OnLists:
    """A model of whole parses, whose log probabilities are the scores of the root's hyperedges."""

    weight = 1.0

    def __init__(self, matrix: Listed, model: Callable):
        self.matrix, self.model = matrix, model(matrix.packed)

    @property
    def weights(self) -> ndarray:
        return self.model.weights

    def learn(self, sentences: ndarray, gold: ndarray) -> None:
        listed, rows = self.matrix.rows_of(sentences)
        if len(rows):
            self.model.learn(rows, as_gold(gold[listed]))

    def predict(self, sentences: ndarray, matrix: Any) -> Belief:
        (listed, rows), graph = matrix.rows_of(sentences), matrix.graph(sentences)
        at_root = np.zeros(len(graph.first_edge) - 1, bool)
        at_root[graph.roots[listed]] = True
        scores = np.zeros(graph.size)
        if at_root.any():
            guess = self.model.predict(rows, matrix.packed)
            scores[np.repeat(at_root, np.diff(graph.first_edge))] = guess.log_p
        return Belief([matrix.forests[row] for row in sentences], graph, scores)


class ForestEnsemble(Ensemble):
    """On a large forest, the calibrated product is the geometric mean of the exact experts."""

    def _member(self, matrix: Any, variance: float, model: Callable | None) -> Any:
        if isinstance(matrix, Listed):
            return OnLists(matrix, model or (lambda packed: LogLinear(packed, variance)))
        if model:
            return model(matrix)
        return ExactContextual(matrix) if isinstance(matrix, Roles) else Exact(matrix, variance)

    @property
    def first(self) -> Any:
        return self.matrices[self.committee[0]]

    @property
    def committee(self) -> list[str]:
        return [name for name, matrix in self.matrices.items() if isinstance(matrix, Local)]

    @property
    def calibration(self) -> float:
        return calibrated(sum(self.weights.values()))

    def _teaches(self, gold: ndarray, sentences: ndarray) -> ndarray:
        return np.ones(len(sentences), bool)

    def predict(self, name: str, sentences: ndarray, matrices: Mapping | None = None) -> Any:
        if name == "product":
            return self.predict_all(sentences, matrices)[name]
        return self.model(name).predict(sentences, (matrices or self.matrices)[name])

    def product(self, singles: Sequence[Any], power: float = 1.0) -> Any:
        forests, graph = singles[0].forests, singles[0].graph
        pairs = zip(self.weights.values(), singles, strict=True)
        scores = sum(power * weight * single.scores for weight, single in pairs)
        scale = np.where([forest.listed for forest in forests], 1, self.scale)
        return Belief(forests, graph, scores * np.repeat(scale, np.diff(graph.bounds)))

    @property
    def scale(self) -> float:
        """How much more an exact expert counts on a large forest."""
        return 1 / (self.calibration * sum(self.weights[name] for name in self.committee))


def ensemble_of(matrices: Mapping[str, Any], *arguments: Any, **options: Any) -> Ensemble:
    """The kind that these matrices need."""
    on_forests = any(isinstance(matrix, Local) for matrix in matrices.values())
    return (ForestEnsemble if on_forests else Ensemble)(matrices, *arguments, **options)
