"""The figures of our own experiments."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from alhelpers.plots.style import GREY, INK, LINE, WIDE, colour, legend, plate, styled
from alhelpers.study import statistics


@styled
def heat_map(gains: pd.DataFrame, title: str) -> Figure:
    """`gains` holds an `Estimate` for each selector (row) and model (column)."""
    import seaborn  # slow to import, and needed only here

    figure = plate(title, 0.32 * len(gains), left=0.85, width=WIDE)
    axes, values = figure.axes[0], gains.map(lambda gain: gain.value)
    texts = gains.map(lambda gain: str(gain).replace(" ", "\n", 1) if any(gain) else "baseline")
    reach = max(values.abs().max().max(), 0.1)
    seaborn.heatmap(
        values, vmin=-reach, vmax=reach, cmap="RdBu", annot=texts, fmt="", lw=1, cbar=False, ax=axes
    )
    axes.set(xlabel="Model trained afterwards (points, with 95% intervals)", ylabel="Who chose")
    axes.tick_params(length=0, labelrotation=0)
    span = f"{values.min().min():z.1f} to {values.max().max():z.1f}"
    figure.set_label(f"A grid of gains over random sampling, which run from {span} points.")
    return figure


@styled
def stopping(curves: pd.DataFrame, fired: pd.DataFrame, full: float, threshold: float) -> Figure:
    """The signal, and below it the accuracy still to be had, marked where the signal fired."""
    figure = plate("When the stopping signal fires", 1.1, 2, above=0.18, below=0.42 + LINE)
    (upper, lower), said = figure.axes, []
    shortest = curves.groupby(["method", "fold"])["sentences"].max().min()
    end = max([shortest, *(1.04 * fired["sentences"])])  # past every dot
    for method, curve in curves[curves["sentences"] <= end].groupby("method"):
        ink = colour(str(method))
        signal = curve.dropna(subset="changed").groupby("sentences")["changed"]
        whole = signal.size() == curve["fold"].nunique()  # runs end at different points
        upper.plot(signal.mean()[whole], ".-", color=ink, clip_on=False)
        spent, folds = statistics.on_common_axis(curve, "sentences")
        shown = spent >= end / 20
        lower.plot(spent[shown], full - folds.mean(axis=0)[shown], color=ink, label=method)
        own = fired[fired["method"] == method]
        lower.plot(own["sentences"], own["remaining"], "o", color=ink, mew=0, alpha=0.7)
        said.append(f"under {method} in {len(own)} folds")
    upper.axhline(threshold, color=GREY, lw=0.6, ls=":")
    upper.annotate(" threshold", (0, threshold), va="bottom", fontsize=5.5, color=GREY)
    upper.set_yscale("symlog", linthresh=threshold, linscale=0.7)  # which can show a zero
    upper.set(title="Top parses changed by the last 100 sentences", ylabel="Share of the pool (%)")
    upper.set(xlim=(0, end), ylim=(0, None))
    upper.yaxis.set(major_formatter="{x:g}", minor_locator=NullLocator())
    lower.axhline(0, color=GREY, lw=0.6)
    lower.set(xlim=(0, end), xlabel="Sentences annotated", ylabel="Points")
    lower.set_title("Accuracy still to be had (dots: it fired)")
    legend(lower, 3)
    figure.set_label(
        "The signal and the accuracy still to be had, against the sentences annotated. Within "
        f"{end:,.0f} sentences it fires {', '.join(said)}."
    )
    return figure


@styled
def prices(savings: pd.DataFrame, break_even: float) -> Figure:
    """The rows of `thrift_prices.csv`: a saving, with its band, as a look at a tree gets dearer."""
    figure = plate(
        "Assisted thrift against the paper's best method at recorded cost", 1.6, left=0.58
    )
    axes, ink, price = figure.axes[0], colour("thrift"), savings["price"]
    known = savings[["reduction", "low"]].replace(-np.inf, np.nan)
    bottom = min(-15, np.nan_to_num(known.min().min()) - 5)
    band = savings[["low", "high"]].clip(bottom, 100)  # only an unbounded end is beyond these
    axes.fill_between(price, band["low"], band["high"], color=ink, alpha=0.13, lw=0)
    axes.plot(price, savings["reduction"], "o-", color=ink, clip_on=False)
    axes.axhline(0, color=GREY, lw=0.6)
    text, place = f"breaks even at {break_even:.1f}", min(break_even, price.max())
    if break_even > price.max():
        text += ", if the line goes on →"
    elif break_even > 0:
        axes.plot(break_even, 0, "D", color=ink, mfc="white")
    if break_even > 0:
        side = "right" if place > price.mean() else "left"
        axes.annotate(text, (place, 0), (0, -9), textcoords="offset points", ha=side, color=ink)
    axes.set(xlim=(price.min(), price.max()), ylim=(bottom, 100))
    axes.locator_params("x", nbins=4)
    axes.set_xlabel("Price of looking at a rejected tree (decisions)")
    where = "mean of three levels" if set(savings["level"]) == {"mean"} else "low level"
    axes.set_ylabel(f"% saved on new text,\n{where}")
    ends = (
        statistics.Estimate(*row).bounded()
        for row in savings[["reduction", "low", "high"]].to_numpy()[[0, -1]]
    )
    figure.set_label(
        "The percentage saved against the price of a look: {} when looking is free, and {} at the "
        "highest price.".format(*ends)
    )
    return figure


@styled
def forecasts(backtest: pd.DataFrame) -> Figure:
    """By target, the folds' median forecast and interval, beside what the target really cost."""
    groups, ink, said = list(backtest.groupby("share")), colour("thrift"), []
    title, below = "Forecast and real cost of each target", 0.42 + 2 * LINE
    figure = plate(title, 1.05, max(len(groups), 1), left=0.56, above=0.18, below=below)
    for axes, (share, cases) in zip(figure.axes, groups, strict=False):
        whole = cases[["actual", "forecast", "low", "high"]].add(cases["spent"], axis=0)
        middle = whole.groupby(cases["target"]).median()
        axes.plot(middle["actual"], "o", color=INK, label="real cost")
        guess = middle.dropna()
        axes.plot(guess["forecast"], "s", color=ink, label="forecast, unless refused")
        axes.vlines(guess.index, guess["low"], guess["high"], color=ink, alpha=0.5)
        axes.axhline(cases["spent"].mean(), color=GREY, lw=0.6, ls=":", label="spent so far")
        axes.set(title=f"From {share:.0%} of the run", ylabel="Decisions in all", yscale="log")
        axes.yaxis.set(major_formatter="{x:,.0f}", minor_locator=NullLocator())
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.locator_params("x", nbins=5)
        said.append(f"From {share:.0%} of the run, {len(guess)} of {len(middle)} targets have one.")
    figure.axes[-1].set_xlabel("Target accuracy (%)")
    if groups:
        legend(figure.axes[-1])
    figure.set_label(f"Forecasts beside real costs. {' '.join(said) or 'No target was tested.'}")
    return figure
