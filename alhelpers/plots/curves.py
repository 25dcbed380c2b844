"""Learning curves, with their bands and the places where they reach each level."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import stdtrit

from alhelpers.plots.style import GREY, LINE, colour, dashes, legend, plate, styled
from alhelpers.study.statistics import by_name, on_common_axis, unit_of


@styled
def learning_curves(
    curves: pd.DataFrame,
    names: Sequence[str],
    title: str = "",
    unit: str = "",
    levels: Mapping[str, float] | None = None,
    end: float = 0,
    ylabel: str = "Accuracy (%)",
    floor: float = -np.inf,
) -> Figure:
    """The mean over folds of the named curves, with 95% bands.

    They are drawn to `end`, or else as far as all go, and past each one's crossing of any level.
    No accuracy below `floor` is shown.
    """
    figure = plate(title, 1.9, right=0.58, below=0.42 + LINE * ((len(names) + 1) // 2))
    unit = unit or unit_of(curves)
    axes, named, levels = figure.axes[0], by_name(curves), levels or {}
    drawn = {name: on_common_axis(named[name], unit) for name in names}
    reached = {name: _crossings(*drawn[name], levels) for name in names}
    crossings = [cost for costs in reached.values() for cost in costs.values()]
    ends = [costs[-1] for costs, _ in drawn.values()]
    end = end or min(max(ends), max(min(ends), 1.08 * max(crossings, default=0)))
    # The first few sentences would squeeze the part where methods differ into a sliver.
    start = min([end / 25, *(0.7 * cost for cost in crossings)])
    what, said = unit.replace("discriminants", "decisions"), []
    for name, (all_costs, all_folds) in drawn.items():
        costs = np.linspace(max(all_costs[0], start), min(all_costs[-1], end), 300)
        folds = np.array([np.interp(costs, all_costs, fold) for fold in all_folds])
        mean, n = folds.mean(axis=0), len(folds)
        band = stdtrit(n - 1, 0.975) * folds.std(axis=0, ddof=1) / n**0.5 if n > 1 else 0
        method, model = named[name].iloc[0][["method", "model"]]
        ink, dots = colour(method, model), {k: x for k, x in reached[name].items() if x <= end}
        axes.fill_between(
            costs,
            np.maximum(mean - band, 0),
            np.minimum(mean + band, 100),
            color=ink,
            alpha=0.11,
            lw=0,
        )
        axes.plot(costs, mean, ls=dashes(model), color=ink, label=name)
        axes.plot(
            [*dots.values()], [levels[k] for k in dots], "o", color=ink, mec="white", mew=0.4, ms=4
        )
        passes = "".join(f"reaches the {k} level at {cost:,.0f}, " for k, cost in dots.items())
        said.append(
            f"{name} {passes}{'and ' if dots else ''}has {mean[-1]:.1f}% at {costs[-1]:,.0f}."
        )
    for level in levels.values():
        axes.axhline(level, color=GREY, lw=0.5, ls=(0, (1, 3)))
    axes.set_ylim(bottom=max(axes.get_ylim()[0], floor))
    _label_levels(axes, levels, end)
    axes.set(xlim=(0, end), xlabel=f"{what.capitalize()} spent", ylabel=ylabel)
    axes.locator_params(nbins=5)
    axes.xaxis.set_major_formatter("{x:,.10g}")
    legend(axes)
    figure.set_label(f"Curves of accuracy against {what}. {' '.join(said)}")
    return figure


def _label_levels(axes: Axes, levels: Mapping[str, float], end: float) -> None:
    """Labels of levels that lie close together are moved apart, downwards."""
    line, place = 0.05 * np.ptp(axes.get_ylim()), np.inf
    for name in sorted(levels, key=levels.__getitem__, reverse=True):
        place = min(levels[name], place - line)
        axes.text(end, place, f" {name} {levels[name]:.1f}", va="center", fontsize=6, color=GREY)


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
