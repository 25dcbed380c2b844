"""How far to trust a product. Its experts share much evidence, so the plain one is too sure."""

from collections.abc import Iterable
from typing import Any

CALIBRATED = 0.4  # τ of thrift: under this power, the paper's product is right as often as it says


def calibrated(weights: Iterable[float]) -> float:
    """The power for a product of experts with these weights. A lone expert needs none."""
    return min(1.0, CALIBRATED * (3 / max(sum(weights), 1)))


def power_of(ensemble: Any) -> float:
    """That which makes its product calibrated."""
    return 1.0 if ensemble.is_calibrated else calibrated(ensemble.weights.values())
