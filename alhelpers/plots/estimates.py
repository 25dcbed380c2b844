"""Estimates with their intervals."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from alhelpers.plots.style import GREY, INK, LINE, colour, plate, styled, wrapped
from alhelpers.support.estimate import Estimate


@styled
def intervals(
    estimates: pd.DataFrame, title: str, xlabel: str, method: str = "", zero: bool = True
) -> Figure:
    """One row for each label in the index. Columns: value, low and high.

    These may follow: paper, a method for its colour, and above and below for a range to shade.
    """
    labels = [wrapped(str(label), 58) for label in estimates.index]
    places = np.cumsum([len(label.splitlines()) + 1.45 for label in labels]) - 0.6
    keys = ["● measured here, with 95% interval"]
    if "paper" in estimates and estimates["paper"].notna().any():
        keys.append("◇ the paper's")
    if "above" in estimates:
        keys.append("shaded: what the claim needs")
    xlabel = f"{wrapped(xlabel, 58)}\n{wrapped(';  '.join(keys), 58)}"
    bottom, below = places[-1] + 0.7, 0.25 + LINE * len(xlabel.splitlines())
    figure = plate(title, LINE * bottom, left=0.1, right=1.12, above=0.02, below=below)
    axes, said = figure.axes[0], []
    known = estimates.select_dtypes("number").replace([np.inf, -np.inf], np.nan)
    numbers = np.append(known.to_numpy(float).ravel(), [0] if zero else [])
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    low, high = low - 0.06 * (high - low) - 0.1, high + 0.06 * (high - low) + 0.1
    for y, label, (_, row) in zip(places, labels, estimates.iterrows(), strict=True):
        ink = colour(name) if (name := row.get("method", method)) else INK
        estimate = Estimate(*row[["value", "low", "high"]])
        if "above" in row:
            needed = np.clip([row["above"], row["below"]], low, high)
            axes.fill_between(needed, y - 0.45, y + 0.45, color="#cfe5f5", lw=0)
        if zero:
            axes.plot([0, 0], [y - 0.55, y + 0.55], color=GREY, lw=0.6)
        ends = np.clip(estimate[1:], low, high)
        axes.plot(ends, [y, y], color=ink)
        for end, edge, marker in zip(estimate[1:], ends, "<>", strict=True):
            if np.isinf(end):
                axes.plot(edge, y, marker, color=ink, clip_on=False)
        axes.plot(estimate.value, y, "o", color=ink, ms=3.5)
        axes.plot(row.get("paper", np.nan), y, "D", mfc="white", mew=0.6, color=GREY, zorder=1.9)
        axes.text(low, y - 0.5, label, va="bottom")
        axes.text(high, y, f" {estimate.bounded()}", va="center", size=6.5)
        said.append(f"{' '.join(label.split())}: {estimate.bounded()}.")
    axes.set(xlim=(low, high), ylim=(bottom, 0), yticks=[])
    axes.set_xlabel(xlabel, loc="left", color=GREY)
    # A tick at the very left would have its label cut off.
    ticks = MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)
    axes.set_xticks([tick for tick in ticks if low + 0.03 * (high - low) <= tick <= high])
    axes.spines["left"].set_visible(False)
    figure.set_label(f"Estimates with their 95% intervals. {' '.join(said)}")
    return figure
