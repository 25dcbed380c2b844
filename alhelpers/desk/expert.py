"""The encoder's expert as a saved ranker holds it: by role, so that it fits any corpus."""

import base64
from dataclasses import dataclass
from typing import Any

import numpy as np

from alhelpers.features.encoded import Projection
from alhelpers.features.encoder import Encoder
from alhelpers.models.contextual import WEIGHT, Contextual


@dataclass(frozen=True, eq=False)
class Expert:
    encoder: Encoder
    projection: Projection
    roles: dict[str, np.ndarray]  # the weights of each
    weight: float = WEIGHT

    @classmethod
    def of(cls, encoder: Encoder, model: Contextual, roles: list[str]) -> "Expert":
        rows = {role: row for role, row in zip(roles, model.weights, strict=True) if row.any()}
        return cls(encoder, model.projection, rows)

    def table(self, roles: list[str]) -> np.ndarray:
        table = np.zeros((len(roles), len(self.projection.shift)), np.float32)
        for row, role in zip(table, roles, strict=True):
            row[:] = self.roles.get(role, 0)
        return table

    def stored(self) -> dict[str, Any]:
        matrix, shift = self.projection
        return {
            "name": self.encoder.name,
            "revision": self.encoder.revision,
            "weight": self.weight,
            "projection": [_as_text(row) for row in matrix],
            "shift": _as_text(shift),
            "roles": {role: _as_text(row) for role, row in self.roles.items()},
        }

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "Expert":
        """Raises `ValueError`, `LookupError` or `TypeError` if it is damaged."""
        shift, matrix = _as_row(stored["shift"]), [_as_row(row) for row in stored["projection"]]
        roles = {role: _as_row(row) for role, row in dict(stored["roles"]).items()}
        if not np.isfinite([shift, *matrix, *roles.values()]).all():
            raise ValueError
        if not 0 < stored["weight"] < np.inf:
            raise ValueError
        encoder = Encoder(str(stored["name"]), str(stored["revision"]))
        return cls(encoder, Projection(np.array(matrix), shift), roles, stored["weight"])


def _as_text(row: np.ndarray) -> str:
    return base64.b64encode(row.astype("<f4").tobytes()).decode()


def _as_row(text: str) -> np.ndarray:
    return np.frombuffer(base64.b64decode(text), "<f4")
