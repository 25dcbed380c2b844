"""The study's figures. They are built without pyplot, so no back end can lose them."""

from alhelpers.plots.curves import learning_curves
from alhelpers.plots.extensions import forecasts, heat_map, prices, stopping
from alhelpers.plots.summaries import histograms, intervals
from alhelpers.plots.tables import table

__all__ = [
    "forecasts",
    "heat_map",
    "histograms",
    "intervals",
    "learning_curves",
    "prices",
    "stopping",
    "table",
]
