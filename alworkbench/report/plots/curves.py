"""Learning curves, with their bands and the places where they reach each level."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.special import stdtrit

from alworkbench.report.plots.style import (
    COLOURS,
    GREY,
    INK,
    LINE,
    colour,
    dashes,
    legend,
    panels,
    styled,
    wrapped,
)
from alworkbench.study.savings import Savings
from alworkbench.study.statistics import by_name, on_common_axis, unit_of

_PAPERS: dict[str, Any] = {
    "marker": "D",
    "ls": "",
    "mfc": "white",
    "mew": 0.9,
    "ms": 3.6,
    "zorder": 3,
}


@styled
def learning_curves(
    curves: pd.DataFrame,
    names: Sequence[str] | Mapping[str, str],
    title: str = "",
    unit: str = "",
    levels: Mapping[str, float] | None = None,
    end: float = 0,
    ylabel: str = "Accuracy (%)",
    floor: float = -np.inf,
    published: pd.DataFrame | None = None,
) -> Figure:
    """The mean over folds of the named curves, with 95% bands. A dict gives each a label.

    They are drawn to `end`, or else as far as all go, and past each one's crossing of any level.
    No accuracy below `floor` is shown. The paper's `published` points become markers.
    """
    labels = dict(names) if isinstance(names, Mapping) else {name: name for name in names}
    marked = published[published["curve"].isin(labels)] if published is not None else None
    keys = len(labels) + (marked is not None)
    columns = 1 if max(map(len, labels.values())) > 26 else 2
    figure = panels(title, 1.9, right=0.58, below=0.42 + LINE * -(-keys // columns))
    axes, named, levels = figure.axes[0], by_name(curves), levels or {}
    unit, beyond = unit or unit_of(curves), [] if marked is None else list(marked["cost"])
    said = _draw(axes, {name: named[name] for name in labels}, unit, levels, end, beyond)
    handles = [line for line in axes.lines if line.get_label() in labels]
    for line in handles:
        if marked is not None:
            points = marked[marked["curve"] == line.get_label()]
            axes.plot(points["cost"], points["accuracy"], color=line.get_color(), **_PAPERS)
        line.set_label(labels[str(line.get_label())])
    if marked is not None:
        handles.append(Line2D([], [], color=INK, label="the paper's points", **_PAPERS))
    axes.set_ylim(bottom=max(axes.get_ylim()[0], floor))
    _label_levels(axes, levels, axes.get_xlim()[1])
    what = unit.replace("discriminants", "decisions")
    axes.set(xlabel=f"{what.capitalize()} spent", ylabel=ylabel)
    axes.locator_params(nbins=5)
    legend(axes, columns, handles)
    figure.set_label(f"Curves of accuracy against {what}. {said}")
    return figure


@styled
def curves_by_corpus(
    corpora: Mapping[str, Savings], names: Sequence[str], title: str, xlabel: str
) -> Figure:
    """A panel of learning curves on unseen sentences for each corpus, from near its low level."""
    below = 0.42 + LINE * ((len(names) + 1) // 2)
    figure = panels(title, 1.0, len(corpora), 0.4, 0.18, 0.22, below, columns=2)
    said, handles = [], dict[object, Line2D]()
    for place, (corpus, saved) in enumerate(corpora.items()):
        axes, levels = figure.axes[place], saved.levels
        shown = {name: saved.costs.curves[name] for name in names if name in saved}
        said.append(f"On {corpus}, {_draw(axes, shown, saved.costs.unit, levels)}")
        handles |= {line.get_label(): line for line in axes.lines if line.get_label() in names}
        axes.set_ylim(bottom=max(axes.get_ylim()[0], levels["low"] - 12))
        axes.set_title(wrapped(corpus, 24), size=6)
        axes.locator_params(nbins=3)
        axes.set_ylabel("" if place % 2 else "Accuracy (%)")
        axes.set_xlabel(xlabel if place >= len(corpora) - 2 else "")
    legend(figure.axes[(len(corpora) - 1) // 2 * 2], handles=list(handles.values()))
    figure.set_label(f"Curves of accuracy against cost. {' '.join(said)}")
    return figure


def _draw(
    axes: Axes,
    curves: Mapping[str, pd.DataFrame],
    unit: str,
    levels: Mapping[str, float],
    end: float = 0,
    marked: Sequence[float] = (),
) -> str:
    """Returns what is drawn, in words. The axis reaches the `marked` costs too."""
    drawn = {name: on_common_axis(curve, unit) for name, curve in curves.items()}
    reached = {name: _crossings(*drawn[name], levels) for name in curves}
    crossings = [cost for costs in reached.values() for cost in costs.values()]
    ends = [costs[-1] for costs, _ in drawn.values()]
    end = end or min(max(ends), max(min(ends), 1.08 * max([*crossings, *marked], default=0)))
    # The first few sentences would squeeze the part where methods differ into a sliver.
    start, said = min([end / 25, *(0.7 * cost for cost in crossings)]), []
    for name, (all_costs, all_folds) in drawn.items():
        costs = np.linspace(max(all_costs[0], start), min(all_costs[-1], end), 300)
        folds = np.array([np.interp(costs, all_costs, fold) for fold in all_folds])
        mean, n = folds.mean(axis=0), len(folds)
        band = stdtrit(n - 1, 0.975) * folds.std(axis=0, ddof=1) / n**0.5 if n > 1 else 0
        method, model = curves[name].iloc[0][["method", "model"]]
        ink, dots = (
            colour(name if name in COLOURS else method, model),
            {k: x for k, x in reached[name].items() if x <= end},
        )
        low, high = np.maximum(mean - band, 0), np.minimum(mean + band, 100)
        axes.fill_between(costs, low, high, color=ink, alpha=0.11, lw=0)
        axes.plot(costs, mean, ls=dashes(model), color=ink, label=name)
        heights = [levels[level] for level in dots]
        axes.plot([*dots.values()], heights, "o", color=ink, mec="white", mew=0.4, ms=4)
        passes = "".join(f"reaches {levels[k]:.1f}% at {cost:,.0f}, " for k, cost in dots.items())
        said.append(
            f"{name} {passes}{'and ' if dots else ''}has {mean[-1]:.1f}% at {costs[-1]:,.0f}."
        )
    for level in levels.values():
        axes.axhline(level, color=GREY, lw=0.5, ls=(0, (1, 3)))
    axes.set_xlim(0, max([end, *(1.05 * cost for cost in marked)]))
    axes.xaxis.set_major_formatter("{x:,.10g}")
    return " ".join(said)


def _label_levels(axes: Axes, levels: Mapping[str, float], end: float) -> None:
    """Labels of levels that lie close together are moved apart, downwards."""
    line, place = 0.05 * np.ptp(axes.get_ylim()), np.inf
    for name in sorted(levels, key=levels.__getitem__, reverse=True):
        place = min(levels[name], place - line)
        label = name if name.endswith("%") else f"{name} {levels[name]:.1f}"
        axes.text(end, place, f" {label}", va="center", fontsize=6, color=GREY)


def _crossings(
    costs: np.ndarray, folds: np.ndarray, levels: Mapping[str, float]
) -> dict[str, float]:
    mean, crossings = folds.mean(axis=0), {}
    for name, level in levels.items():
        if (mean >= level).any():
            after = int(np.argmax(mean >= level))
            around = slice(max(after - 1, 0), after + 1)
            crossings[name] = float(np.interp(level, mean[around], costs[around]))
    return crossings
