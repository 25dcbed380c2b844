"""Trained experts, cut loose from the columns of the corpus that they were trained on."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from alhelpers.encoder.pretrained import Encoder
from alhelpers.encoder.projection import Projection
from alhelpers.models import Distribution, Ensemble
from alhelpers.packed import chains
from alhelpers.packed.matrix import Packed
from alhelpers.packed.vocabulary import Vocabulary
from alhelpers.study.experts import Features
from alhelpers.support.errors import AlhelpersError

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

    def matrix(self, features: Features) -> Packed:
        first = next(iter(features.matrices.values()))
        parses, blocks, sizes = first.parses(first.rows), [], []
        for name, ours in self.vocabularies.items():
            sizes.append(size := np.bincount(ours.column))
            blocks.append(sparse.csr_array((parses.sum(), len(size))))
            if name in features.named:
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
    """Each set's weights, the experts' weights that are not 1, and the models that are not linear.

    A linear model of all the features is added to the sets' own weights, which ranks alike. So is a
    weight that was fitted multiplied in.
    """
    in_product = {name: float(weight) for name, weight in ensemble.weights.items()}
    columns = {name: np.zeros(len(ensemble.matrices[name].size)) for name in vocabularies}
    others = {}
    for name in dict.fromkeys([*vocabularies, *own_models]):
        model = ensemble.model(name)
        sets = {name: vocabularies[name]} if name in vocabularies else vocabularies
        if name in own_models and not _is_linear(model, ensemble.matrices[name]):
            others[name] = TrainedModel(model, sets)
        elif name in vocabularies:
            columns[name] = model.weights
        else:
            ends = np.cumsum([len(weights) for weights in columns.values()])
            added = np.split(in_product.pop(name) * model.weights, ends[:-1])
            for feature_set, weights in zip(vocabularies, added, strict=True):
                if feature_set in others:
                    raise AlhelpersError(
                        f"The model {name!r} is linear and {feature_set!r} is not, and a ranker "
                        f"cannot hold both. Give {feature_set!r} a name of its own."
                    )
                columns[feature_set] = in_product[feature_set] * columns[feature_set] + weights
                in_product[feature_set] = 1.0
    for name in columns.keys() - others.keys() if ensemble.is_calibrated else ():
        columns[name], in_product[name] = (
            in_product[name] * columns[name],
            ensemble.matrices[name].weight,
        )
    by_name = {name: vocabularies[name].by_name(weights) for name, weights in columns.items()}
    unusual = {
        name: weight
        for name, weight in in_product.items()
        if name in (*by_name, *others) and weight != ensemble.matrices[name].weight
    }
    return by_name, unusual, others


def _is_linear(model: Any, matrix: Packed) -> bool:
    weights, rows = getattr(model, "weights", None), matrix.rows[:_CHECKED]
    if not isinstance(weights, np.ndarray) or weights.shape != matrix.size.shape:
        return False
    linear = Distribution.of_scores(matrix.counts(rows) @ weights, matrix.parses(rows))
    return np.allclose(linear.log_p, model.predict(rows, matrix).log_p)
