"""Tables as figures."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from alhelpers.plots.style import GREY, INK, styled

_NOTE = "Savings against the baseline, with 95% intervals. A dash: one of the two is not reached."


@styled
def table(cells: pd.DataFrame, shade: pd.DataFrame, title: str, note: str = _NOTE) -> Figure:
    """A cell's first line is its value, and the others are small. `shade` runs from -100 to 100.

    Columns are (group, heading) pairs.
    """
    rows, columns = cells.shape
    lines = max(cell.count("\n") for cell in cells.to_numpy().ravel()) + 1
    margin = 0.095 * max(len(line) for label in cells.index for line in label.split("\n"))
    width = 1.05 if lines > 1 else 1.5
    figure = Figure(
        figsize=(0.6 + margin + width * columns, 1.3 + (0.12 + 0.17 * max(lines, 2)) * rows)
    )
    axes = figure.subplots()
    axes.set(xlim=(0, columns), ylim=(rows, 0), xticks=[], xlabel=note)
    axes.set_title(title, pad=44)
    axes.set_yticks(np.arange(rows) + 0.5, cells.index)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.xaxis.label.set(color=GREY, fontsize=8.5)
    for x, (group, heading) in enumerate(cells.columns):
        above: dict[str, Any] = {"textcoords": "offset points", "annotation_clip": False}
        axes.annotate(heading, (x + 0.5, 0), (0, 5), ha="center", size=8.5, **above)
        if x == 0 or group != cells.columns[x - 1][0]:
            axes.annotate(group, (x + 0.06, 0), (0, 22), weight="bold", **above)
            axes.axvline(x, color=INK, lw=0.8, clip_on=False)
        for y in range(rows):
            value = shade.to_numpy(float)[y, x]
            fill = (
                "white"
                if np.isnan(value)
                else colormaps["RdBu"](0.5 + np.clip(value, -100, 100) / 400)
            )
            axes.add_patch(Rectangle((x, y), 1, 1, facecolor=fill, edgecolor="#dddddd", lw=0.5))
            for k, text in enumerate(str(cells.iloc[y, x]).split("\n")):
                font = {"size": 7.5, "color": "#444444"} if k else {"size": 9.5}
                axes.text(
                    x + 0.5, y + (k + 0.8) / (lines + 0.5), text, font, ha="center", va="center"
                )
    return figure
