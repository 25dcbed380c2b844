"""The study's figures. They are built without pyplot, so no back end can lose them."""

from alhelpers.plots.curves import learning_curves
from alhelpers.plots.estimates import intervals

__all__ = ["intervals", "learning_curves"]
