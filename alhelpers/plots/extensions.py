"""The figures of our own experiments."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from alhelpers.plots.curves import label_ends
from alhelpers.plots.style import GREY, INK, colour, styled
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


@styled
def prices(savings: pd.DataFrame, break_even: float) -> Figure:
    """The rows of `thrift_prices.csv`: a saving, with its band, as a look at a tree gets dearer."""
    figure = Figure(figsize=(8, 4))
    axes, ink, price = figure.subplots(), colour("thrift"), savings["price"]
    known = savings[["reduction", "low"]].replace(-np.inf, np.nan)
    bottom = max(min(-5, np.nan_to_num(known.min().min()) - 5), -100)
    band = savings[["low", "high"]].clip(lower=bottom)
    axes.fill_between(price, band["low"], band["high"], color=ink, alpha=0.13, lw=0)
    axes.plot(price, savings["reduction"], "o-", color=ink, ms=4, clip_on=False)
    axes.axhline(0, color=GREY, lw=0.8)
    text, place = f"breaks even at {break_even:.1f}", min(break_even, price.max())
    if break_even > price.max():
        text += ", if the line goes on →"
    elif break_even > 0:
        axes.plot(break_even, 0, "D", color=ink, mfc="white")
    if break_even > 0:
        side = "right" if place > price.mean() else "left"
        axes.annotate(text, (place, 0), (0, -14), textcoords="offset points", ha=side, color=ink)
    axes.set(xlim=(price.min(), price.max()), ylim=(min(bottom, -12), 100))
    axes.set_title("Assisted thrift against the paper's best method at recorded cost")
    axes.set_xlabel("Price of looking at a tree that is then rejected (decisions)")
    where = "mean of three levels" if set(savings["level"]) == {"mean"} else "low level"
    axes.set_ylabel(f"Decisions saved on new text (%),\n{where}")
    return figure


@styled
def forecasts(backtest: pd.DataFrame) -> Figure:
    """By target, the folds' median forecast and interval, beside what the target really cost."""
    figure = Figure(figsize=(8, 3.8))
    groups, ink = list(backtest.groupby("share")), colour("thrift")
    panels = figure.subplots(1, max(len(groups), 1), sharey=True, squeeze=False)[0]
    for axes, (share, cases) in zip(panels, groups, strict=False):
        whole = cases[["actual", "forecast", "low", "high"]].add(cases["spent"], axis=0)
        middle = whole.groupby(cases["target"]).median()
        axes.plot(middle["actual"], "o", color=INK, ms=4, label="real cost")
        guess = middle.dropna()
        axes.plot(guess["forecast"], "s", color=ink, ms=4, label="forecast, unless refused")
        axes.vlines(guess.index, guess["low"], guess["high"], color=ink, alpha=0.5)
        axes.axhline(cases["spent"].mean(), color=GREY, lw=0.8, ls=":", label="spent so far")
        axes.set(title=f"From {share:.0%} of the run", xlabel="Target accuracy (%)", yscale="log")
        axes.yaxis.set(major_formatter="{x:,.0f}", minor_formatter=NullFormatter())
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    panels[0].set_ylabel("Assisted decisions in all")
    if groups:
        panels[0].legend(fontsize=8, framealpha=0.8, edgecolor="none")
    return figure
