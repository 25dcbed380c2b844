"""Estimates with their intervals."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from alhelpers.numerics.estimate import Estimate
from alworkbench.report.plots.style import GREY, INK, LINE, colour, panels, styled, wrapped


@styled
def intervals(
    estimates: pd.DataFrame, title: str, xlabel: str, method: str = "", paper: float = np.nan
) -> Figure:
    """A forest plot, with a row for each label in the index. Columns: value, low and high.

    The `paper`'s figure is a line through all rows. Where each has its own, that is a column.
    """
    labels = [wrapped(str(label), 58) for label in estimates.index]
    places = np.cumsum([len(label.splitlines()) + 1.45 for label in labels]) - 0.6
    keys = ["● measured here, with 95% interval"]
    if "paper" in estimates and estimates["paper"].notna().any():
        keys.append("◇ the paper's")
    if not np.isnan(paper):
        keys.append(f"- - the paper's {paper:.3g}")
    xlabel = "\n".join([wrapped(xlabel, 58), *keys])
    bottom, below = places[-1] + 0.7, 0.25 + LINE * len(xlabel.splitlines())
    figure = panels(title, LINE * bottom, left=0.1, right=1.12, above=0.02, below=below)
    axes, said = figure.axes[0], []
    known = estimates.select_dtypes("number").replace([np.inf, -np.inf], np.nan)
    numbers = np.append(known.to_numpy(float).ravel(), [0, paper])
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    low, high = low - 0.06 * (high - low) - 0.1, high + 0.06 * (high - low) + 0.1
    for y, label, (_, row) in zip(places, labels, estimates.iterrows(), strict=True):
        ink = colour(method) if method else INK
        estimate = Estimate(*row[["value", "low", "high"]])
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
    axes.axvline(paper, color=INK, lw=0.7, ls=(0, (4, 2)), zorder=1)
    axes.set(xlim=(low, high), ylim=(bottom, 0), yticks=[])
    axes.set_xlabel(xlabel, loc="left", color=GREY)
    # A tick at the very left would have its label cut off.
    ticks = MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)
    axes.set_xticks([tick for tick in ticks if low + 0.03 * (high - low) <= tick <= high])
    axes.spines["left"].set_visible(False)
    figure.set_label(f"Estimates with their 95% intervals. {' '.join(said)}")
    return figure
