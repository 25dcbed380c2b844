"""A user's selection method beside the paper's, in one call."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import stdtrit

from alhelpers.errors import AlhelpersError, name_of
from alhelpers.numerics.estimate import Estimate
from alhelpers.selection import Method
from alworkbench.report import markup, plots, tables, words
from alworkbench.report.plots import style
from alworkbench.study.published import LEVELS
from alworkbench.study.statistics import curve_name, on_unseen
from alworkbench.study.study import Study

_MOST_RUNS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Against the first baseline, on unseen sentences, with paired 95% intervals."""

    gap: Estimate  # points of accuracy by which the method's curve leads
    saving: Estimate  # percent of the baseline's cost, as the mean over `levels`
    levels: list[str]  # of the three, those that both reach
    table: pd.DataFrame  # for every baseline: baseline, level, reduction, low, high
    curves: pd.DataFrame
    figure: Figure
    summary: str

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        cells = self.table.assign(
            text=[e.bounded() for e in tables.estimates(self.table, "reduction")]
        )
        wide = cells.pivot_table("text", "baseline", "level", "first", sort=False)
        wide = wide.reset_index(names="% saved against")
        png = base64.b64encode(style.png(self.figure)).decode()
        return (
            f'<div class="mathjax_ignore tex2jax_ignore"><p><b>{escape(self.summary)}</b></p>'
            f'<figure><img alt="{escape(str(self.figure.get_label()))}" '
            f'src="data:image/png;base64,{png}"><figcaption>Mean learning curves, with 95% bands.'
            f"</figcaption></figure>{markup.as_html(wide)}</div>"
        )


def compare(
    method: Method,
    study: Study | str | Path = "",
    against: Sequence[str] = ("us-product", "lbp-product", "qbc", "random"),
    name: str = "",
    **settings: Any,
) -> Comparison:
    """Run `method` and some built-in ones on a study or a corpus, and score the product.

    `settings` are those of `Study.simulate`.
    """
    study = study if isinstance(study, Study) else Study(study)
    against = [against] if isinstance(against, str) else against
    name = name or name_of(method)
    if name in against:
        raise AlhelpersError(f"A baseline is called {name!r} too. Give your method another `name`.")
    runs = [study.simulate(against, **settings), study.simulate({name: method}, **settings)]
    curves = pd.concat(runs).query("model == 'product'")
    ours, *baselines = (curve_name(chooser, "product") for chooser in (name, *against))
    costs, first = study.costs(curves, unseen=True), baselines[0]
    levels = [k for k in LEVELS if not np.isnan(costs.reduction(ours, first, [k]).value)]
    gap, saving = costs.gap(ours, first), costs.reduction(ours, first, levels or LEVELS)
    said = [f"At equal cost, on unseen sentences, {name} lies {gap} points above {first}."]
    said.append(_settled(gap, len(costs.folds)))
    if levels:
        said.append(
            f"It saves {saving} percent of the {study.unit}, at the levels: {', '.join(levels)}."
        )
    heights = {level: costs.level(level) for level in LEVELS}
    title = f"{name} beside the paper's methods"
    figure = plots.learning_curves(
        on_unseen(curves), [*baselines, ours], title, levels=heights, ylabel=words.ON_UNSEEN
    )
    style.sign(figure, f"Corpus {study.name}.", study.warnings)
    summary = ". ".join([*study.warnings, " ".join(said)])
    return Comparison(gap, saving, levels, costs.savings(ours, baselines), curves, figure, summary)


def _settled(gap: Estimate, runs: int) -> str:
    """How many runs a gap of this size needs, if they vary as these did."""
    if gap.low > 0 or gap.high < 0:
        return f"These {runs} runs settle that."
    if runs < 2:
        return "One run cannot settle that: give more `folds`."
    spread = (gap.high - gap.value) * runs**0.5 / stdtrit(runs - 1, 0.975)
    more = np.arange(runs + 1, _MOST_RUNS + 1)
    enough = more[stdtrit(more - 1, 0.975) * spread / more**0.5 < abs(gap.value)]
    needed = f"about {enough[0]} runs" if len(enough) else f"over {_MOST_RUNS:,} runs"
    return (
        f"These {runs} runs do not settle that. A gap of this size needs {needed}: give more "
        "`folds`, up to ten, and then more `seeds`."
    )
