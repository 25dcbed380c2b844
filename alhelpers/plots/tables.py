"""Tables as figures."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from alhelpers.plots.style import GREY, INK, WIDE, plate, styled

_NOTE = "Percentages of the baseline's cost that are saved, with 95% intervals."


@styled
def table(cells: pd.DataFrame, shade: pd.DataFrame, title: str, note: str = _NOTE) -> Figure:
    """`shade` runs from -100 to 100, and columns are (group, heading) pairs."""
    rows, columns = cells.shape
    lines = max(text.count("\n") for text in (*cells.to_numpy().ravel(), *cells.index)) + 1
    left = 0.1 + 0.052 * max(len(line) for label in cells.index for line in label.split("\n"))
    height = (0.06 + 0.105 * lines) * rows
    figure = plate(title, height, left=left, right=0.02, above=0.32, below=0.18, width=WIDE)
    axes = figure.axes[0]
    axes.set(xlim=(0, columns), ylim=(rows, 0))
    axes.set_axis_off()
    axes.annotate(note, (0, rows), (0, -9), textcoords="offset points", color=GREY, size=6)
    fills = colormaps["RdBu"](0.5 + np.clip(shade.to_numpy(float), -100, 100) / 400)
    axes.pcolormesh(fills, edgecolors="#dddddd", lw=0.4)
    for y, label in enumerate(cells.index):
        axes.text(-0.05, y + 0.5, label, ha="right", va="center")
    for x, (group, heading) in enumerate(cells.columns):
        above: dict[str, Any] = {"textcoords": "offset points", "annotation_clip": False}
        axes.annotate(heading, (x + 0.5, 0), (0, 3), ha="center", size=5.5, **above)
        if x == 0 or group != cells.columns[x - 1][0]:
            axes.annotate(group, (x + 0.06, 0), (0, 13), weight="bold", **above)
            axes.axvline(x, color=INK, lw=0.6, clip_on=False)
        for y in range(rows):
            text = str(cells.iloc[y, x])
            axes.text(x + 0.5, y + 0.5, text, size=5.5, ha="center", va="center", linespacing=1.3)
    figure.set_label(f"{title}, as a picture of a table. {note}")
    return figure
