"""The figures of our own experiments."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, NullFormatter

from alhelpers.plots.curves import label_ends
from alhelpers.plots.style import GREY, colour, styled
from alhelpers.study import statistics


@styled
def heat_map(gains: pd.DataFrame, title: str) -> Figure:
    """`gains` holds an `Estimate` for each selector (row) and model (column)."""
    import seaborn  # slow to import, and needed only here

    figure = Figure(figsize=(8.5, 4.2))
    axes, values = figure.subplots(), gains.map(lambda gain: gain.value)
    texts = gains.map(lambda g: f"{g.value:+.1f}\n[{g.low:.1f}, {g.high:.1f}]" if any(g) else "0")
    reach, bar = max(values.abs().max().max(), 0.1), {"label": "Points gained over random sampling"}
    seaborn.heatmap(
        values,
        vmin=-reach,
        vmax=reach,
        cmap="RdBu",
        annot=texts,
        fmt="",
        lw=1,
        cbar_kws=bar,
        ax=axes,
    )
    axes.set(title=title, xlabel="Model trained afterwards (95% intervals)", ylabel="Who chose")
    axes.tick_params(length=0, labelrotation=0)
    return figure


@styled
def stopping(curves: pd.DataFrame, fired: pd.DataFrame, full: float, threshold: float) -> Figure:
    """The signal, and below it the accuracy still to be had, marked where the signal fired."""
    figure = Figure(figsize=(8, 6))
    upper, lower = figure.subplots(2, sharex=True)
    end, labels = curves.groupby(["method", "fold"])["sentences"].max().min(), []
    for method, curve in curves[curves["sentences"] <= end].groupby("method"):
        ink = colour(str(method))
        signal = curve.groupby("sentences")["changed"].mean().dropna()
        upper.plot(signal.clip(lower=0.01), ".-", color=ink, lw=1.8)
        spent, folds = statistics.on_common_axis(curve, "sentences")
        lower.plot(spent, full - folds.mean(axis=0), color=ink, lw=1.8)
        own = fired[(fired["method"] == method) & (fired["sentences"] <= end)]
        lower.plot(own["sentences"], own["remaining"], "o", color=ink, ms=4, alpha=0.7)
        labels.append((full - folds.mean(axis=0)[-1], str(method), ink, "-"))
    upper.axhline(threshold, color=GREY, lw=0.8, ls=":")
    upper.annotate(" threshold", (0, threshold), va="bottom", fontsize=8, color=GREY)
    upper.set(title="The signal: top parses changed by the last 100 sentences", yscale="log")
    upper.set_ylabel("Share of the pool (%)")
    upper.yaxis.set(major_formatter=FormatStrFormatter("%g"), minor_formatter=NullFormatter())
    lower.axhline(0, color=GREY, lw=0.8)
    top = max(8, 1 + np.nan_to_num(fired["remaining"].max()), 2 + max(labels)[0])
    lower.set(
        xlim=(0, end), ylim=(max(lower.get_ylim()[0], -top), top), xlabel="Sentences annotated"
    )
    lower.set(title="Accuracy still to be had (dots: each fold, when it fired)", ylabel="Points")
    label_ends(lower, labels)
    return figure
