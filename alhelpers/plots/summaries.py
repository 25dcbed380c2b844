"""Histograms of the corpus, and estimates with their intervals."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from alhelpers.plots.style import GREY, INK, colour, styled


@styled
def histograms(counts: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(9, 2.8))
    titles = {"length": "Words", "parses": "Parses", "cost": "Discriminant cost"}
    for axes, (quantity, title) in zip(figure.subplots(1, 3), titles.items(), strict=True):
        rows = counts[counts["quantity"] == quantity]
        if quantity == "parses":
            bins = 2 ** np.log2(rows["value"]).astype(int)
            rows = rows.groupby(bins)["sentences"].sum().reset_index()
            axes.bar([f"{n}+" for n in rows["value"]], rows["sentences"], color=GREY)
            axes.tick_params("x", labelsize=8, rotation=45)
        else:
            axes.bar(rows["value"], rows["sentences"], color=GREY)
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.set_title(title)
    figure.axes[0].set_ylabel("Sentences")
    return figure


@styled
def intervals(
    estimates: pd.DataFrame, title: str, xlabel: str, method: str = "", zero: bool = True
) -> Figure:
    """One row for each label in the index. Columns: value, low, high and, if wanted, paper."""
    figure = Figure(figsize=(8, 1.1 + 0.36 * len(estimates)))
    axes, ink = figure.subplots(), colour(method) if method else INK
    known = estimates.replace([np.inf, -np.inf], np.nan)
    numbers = np.append(known.to_numpy(float).ravel(), [0, 1] if zero else [])
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    low, high = low - 0.06 * (high - low) - 0.1, high + 0.06 * (high - low) + 0.1
    for y, (_, row) in enumerate(estimates.iterrows()):
        text = "not reached"
        if not np.isnan(row["value"]):
            axes.plot(np.clip([row["low"], row["high"]], low, high), [y, y], color=ink, lw=1.5)
            axes.plot(row["value"], y, "o", color=ink)
            text = f"{row['value']:.1f} [{row['low']:.1f}, {row['high']:.1f}]".replace("inf", "∞")
        axes.annotate(f"  {text}", (high, y), va="center", annotation_clip=False)
    if "paper" in estimates:
        axes.plot(estimates["paper"], range(len(estimates)), "D", mfc="white", color=GREY)
        xlabel += "    ● ours, with 95% interval    ◇ the paper's"
    if zero:
        axes.axvline(0, color=GREY, lw=0.8)
    axes.set_yticks(range(len(estimates)), estimates.index)
    axes.set(xlim=(low, high), ylim=(len(estimates) - 0.5, -0.5), title=title, xlabel=xlabel)
    return figure
