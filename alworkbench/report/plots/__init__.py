"""The study's figures. They are built without pyplot, so no back end can lose them."""

from alworkbench.report.plots.curves import curves_by_corpus, learning_curves
from alworkbench.report.plots.estimates import intervals

__all__ = ["curves_by_corpus", "intervals", "learning_curves"]
