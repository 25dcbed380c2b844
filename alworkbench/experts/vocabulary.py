"""A corpus's matrix, and the names of its features."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from alhelpers.models import Matrix, Model


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Features that are equal in every sentence share a column."""

    text: str  # the names as JSON: a million short strings would be slow to load
    column: np.ndarray  # of each name

    @classmethod
    def of(cls, names: list[str]) -> "Vocabulary":
        """With a column for each."""
        return cls(json.dumps(names), np.arange(len(names)))

    @cached_property
    def names(self) -> list[str]:
        return json.loads(self.text)

    def by_name(self, weights: np.ndarray) -> dict[str, float]:
        """The weights that are not zero. Equal features have equal shares of their column's."""
        shares = (weights / np.bincount(self.column))[self.column].tolist()
        return {name: share for name, share in zip(self.names, shares, strict=True) if share}

    def by_column(self, weights: Mapping[str, float]) -> np.ndarray:
        each = [weights.get(name, 0.0) for name in self.names]
        return np.bincount(self.column, each).astype(float)


class Extracted(Matrix, Protocol):
    """A corpus's `Matrix`, which a saved ranker can use too."""

    @property
    def lists_parses(self) -> bool:
        """Whether it has a row for each parse, as a user's model needs."""

    def with_weights(self, weights: Any) -> Model:
        """An expert that keeps these, whatever it is taught."""

    def uses(self) -> np.ndarray:
        """How much each column is used."""


Named = tuple[Extracted, Vocabulary]
