"""Trained experts, cut loose from the columns of the corpus that they were trained on."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from alhelpers.errors import AlhelpersError
from alhelpers.models import Distribution, Ensemble
from alhelpers.packed import chains
from alhelpers.packed.matrix import Packed
from alworkbench.experts.encoder.pretrained import Encoder
from alworkbench.experts.encoder.projection import Projection
from alworkbench.experts.extraction import Features
from alworkbench.experts.vocabulary import Vocabulary

_CHECKED = 20  # sentences on which a user's model must show that its `weights` are all there is


@dataclass(frozen=True, eq=False)
class EncoderExpert:
    """The encoder's, by role."""

    model: Encoder
    projection: Projection
    roles: dict[str, np.ndarray]  # the weights of each
    weight: float  # in the product

    @classmethod
    def of(cls, model: Encoder, trained: Any, roles: list[str], weight: float) -> "EncoderExpert":
        rows = {role: row for role, row in zip(roles, trained.weights, strict=True) if row.any()}
        return cls(model, trained.projection, rows, weight)

    def table(self, roles: list[str]) -> np.ndarray:
        table = np.zeros((len(roles), len(self.projection.shift)), np.float32)
        for row, role in zip(table, roles, strict=True):
            row[:] = self.roles.get(role, 0)
        return table


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A user's model that is not linear. Another corpus is given to it in the columns it knows."""

    trained: Any
    vocabularies: Mapping[str, Vocabulary]  # of the feature sets in its matrix, in order

    @cached_property
    def names(self) -> set[str]:
        return {name for vocabulary in self.vocabularies.values() for name in vocabulary.names}

    def fixed(self, matrix: Packed) -> "TrainedModel":
        """As an expert that learns no more."""
        return self

    def learn(self, sentences: np.ndarray, gold: np.ndarray) -> None:
        pass

    def predict(self, sentences: np.ndarray, matrix: Packed) -> Distribution:
        return self.trained.predict(sentences, matrix)

    def matrix(self, features: Features) -> Packed:
        first = next(iter(features.matrices.values()))
        parses, blocks, sizes = first.parses(first.rows), [], []
        for name, ours in self.vocabularies.items():
            sizes.append(size := np.bincount(ours.column))
            blocks.append(sparse.csr_array((parses.sum(), len(size))))
            if name in features.named:
                matrix: Any
                matrix, theirs = features.named[name]
                blocks[-1] = matrix.counts(matrix.rows) @ _onto(
                    theirs, ours, len(matrix.size), size
                )
        packed, varying = chains.pack(sparse.hstack(blocks, format="csr"), parses)
        column, size = varying[packed.column], np.concatenate(sizes)
        return packed._replace(column=column.astype(np.uint32), size=size.astype(np.float32))


def _onto(theirs: Vocabulary, ours: Vocabulary, width: int, size: np.ndarray) -> sparse.csr_array:
    """From their columns to ours, each of which takes the mean of its features."""
    column = dict(zip(ours.names, ours.column.tolist(), strict=True))
    pairs = [
        (j, column[n]) for n, j in zip(theirs.names, theirs.column, strict=True) if n in column
    ]
    source, target = np.array(pairs, int).reshape(-1, 2).T
    return sparse.csr_array((1 / size[target], (source, target)), (width, len(size)))


def by_feature_name(
    ensemble: Ensemble, vocabularies: Mapping[str, Vocabulary], own_models: Collection[str]
) -> tuple[dict[str, dict[str, float]], dict[str, float], dict[str, TrainedModel]]:
    """Each set's weights, the experts' exponents that are not the usual, and the other models.

    Exponents and linear models are worked into the sets' weights where they can be. That ranks
    alike, and a file can hold it.
    """
    exponents = {name: float(weight) for name, weight in ensemble.weights.items()}
    others = {
        name: TrainedModel(ensemble.model(name), _seen_by(name, vocabularies))
        for name in own_models
        if not _is_linear(ensemble.model(name), ensemble.matrices[name])
    }
    linear = {name: ensemble.model(name).weights for name in vocabularies if name not in others}

    def multiply_in(name: str, exponent_left: float) -> None:
        linear[name], exponents[name] = exponents[name] * linear[name], exponent_left

    for name in (n for n in own_models if n not in others and n not in vocabularies):
        # A linear model of all the features: each set takes its stretch of the weights.
        if not_linear := [feature_set for feature_set in vocabularies if feature_set in others]:
            raise AlhelpersError(
                f"The model {name!r} is linear and {not_linear[0]!r} is not, and a ranker cannot "
                f"hold both. Give {not_linear[0]!r} a name of its own."
            )
        ends = np.cumsum([len(weights) for weights in linear.values()])
        stretches = np.split(exponents.pop(name) * ensemble.model(name).weights, ends[:-1])
        for feature_set, stretch in zip(vocabularies, stretches, strict=True):
            multiply_in(feature_set, 1.0)
            linear[feature_set] += stretch
    if ensemble.is_calibrated:  # so its exponents were fitted
        for name in linear:
            multiply_in(name, ensemble.matrices[name].weight)

    by_name = {n: v.by_name(linear[n]) if n in linear else {} for n, v in vocabularies.items()}
    unusual = {
        name: exponent
        for name, exponent in exponents.items()
        if name in (*by_name, *others) and exponent != ensemble.matrices[name].weight
    }
    return by_name, unusual, others


def _seen_by(model: str, vocabularies: Mapping[str, Vocabulary]) -> Mapping[str, Vocabulary]:
    """The feature set of its name, or else all of them."""
    return {model: vocabularies[model]} if model in vocabularies else vocabularies


def _is_linear(model: Any, matrix: Any) -> bool:
    weights, rows = getattr(model, "weights", None), matrix.rows[:_CHECKED]
    if not isinstance(weights, np.ndarray) or weights.shape != matrix.size.shape:
        return False
    linear = Distribution.of_scores(matrix.counts(rows) @ weights, matrix.parses(rows))
    return np.allclose(linear.log_p, model.predict(rows, matrix).log_p)
