"""Learning curves, with bands and direct labels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import stdtrit

from alhelpers.plots.style import GREY, colour, dashes, styled
from alhelpers.study.statistics import by_name, on_common_axis


@styled
def learning_curves(
    curves: pd.DataFrame,
    names: Sequence[str],
    title: str = "",
    unit: str = "discriminants",
    levels: Mapping[str, float] | None = None,
    end: float = 0,
) -> Figure:
    """The mean over folds of the named curves, with 95% bands, to `end` or as far as all go."""
    figure = Figure(figsize=(8, 4.6))
    axes, named = figure.subplots(), by_name(curves)
    drawn = {name: on_common_axis(named[name], unit) for name in names}
    end = end or min(costs[-1] for costs, _ in drawn.values())
    labels, early, highest, stops = [], [], [], {}
    for name, (all_costs, all_folds) in drawn.items():
        stops[name] = min(all_costs[-1], end)
        costs = np.linspace(all_costs[0], stops[name], 400)
        folds = np.array([np.interp(costs, all_costs, fold) for fold in all_folds])
        mean, n = folds.mean(axis=0), len(folds)
        band = stdtrit(n - 1, 0.975) * folds.std(axis=0, ddof=1) / n**0.5 if n > 1 else 0
        method, model = named[name].iloc[0][["method", "model"]]
        axes.fill_between(costs, mean - band, mean + band, color=colour(method), alpha=0.11, lw=0)
        axes.plot(costs, mean, ls=dashes(model), color=colour(method), lw=1.8)
        labels.append((mean[-1], name, colour(method), dashes(model)))
        early.append(mean[len(mean) // 25])
        highest.append(mean.max())
    # The first few sentences would squeeze the part where methods differ into a sliver.
    bottom, top = np.mean(early) - 3, max([*highest, *(levels or {}).values()]) + 1.5
    axes.set(xlim=(0, end), ylim=(bottom, top), title=title)
    axes.set(xlabel=f"{unit.capitalize()} annotated", ylabel="Exact match on the test fold (%)")
    for name, level in (levels or {}).items():
        axes.axhline(level, color=GREY, lw=0.6, ls=(0, (1, 3)))
        axes.annotate(f" {name} {level:.1f}", (0, level), va="bottom", fontsize=8, color=GREY)
    label_ends(axes, labels, stops)
    return figure


def label_ends(
    axes: Axes,
    labels: Sequence[tuple[float, str, str, Any]],
    stops: Mapping[str, float] | None = None,
) -> None:
    """Write each (height, text, colour, dashes) at the right edge, clear of the one above.

    A line that `stops` well before the edge is labelled where it does.
    """
    bottom, top = axes.get_ylim()
    end, place = axes.get_xlim()[1], np.inf
    for height, text, ink, line in sorted(labels, key=lambda label: -label[0]):
        stop = (stops or {}).get(text, end)
        # A long leader must not pass for more of the curve.
        leader = {"lw": 1, "ls": line} if stop == end else {"lw": 0.5, "ls": (0, (1, 3))}
        place = min(height, place - 0.055 * (top - bottom))
        axes.annotate(
            text,
            (stop, height),
            (stop + 0.07 * end if stop < 0.6 * end else 1.07 * end, place),
            color=ink,
            va="center",
            weight="bold",
            annotation_clip=False,
            bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1},
            arrowprops={"arrowstyle": "-", "color": ink, "relpos": (0, 0.5)} | leader,
        )
