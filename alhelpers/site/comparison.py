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

from alhelpers import plots
from alhelpers.selection import Method
from alhelpers.site import markup, tables, words
from alhelpers.study.published import LEVELS
from alhelpers.study.statistics import curve_name
from alhelpers.study.study import Study
from alhelpers.support import parts
from alhelpers.support.errors import AlhelpersError
from alhelpers.support.estimate import Estimate


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Savings are percentages of a rival's cost, with paired 95% intervals."""

    saving: Estimate  # against the first rival, as the mean over `levels`
    levels: list[str]  # of the three, those that both reach
    table: pd.DataFrame  # baseline, level, reduction, low, high
    curves: pd.DataFrame
    figure: Figure
    summary: str

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        cells = self.table.assign(text=tables.measured(self.table, "reduction"))
        wide = cells.pivot_table("text", "baseline", "level", "first", sort=False)
        wide = wide.rename_axis(columns=None).reset_index(names="% saved against")
        png = base64.b64encode(plots.style.png(self.figure)).decode()
        return (
            f'<div class="mathjax_ignore tex2jax_ignore"><p><b>{escape(self.summary)}</b></p>'
            f'{markup.as_html(wide)}<figure><img alt="{escape(str(self.figure.get_label()))}" '
            f'src="data:image/png;base64,{png}"><figcaption>Mean learning curves, with 95% bands.'
            "</figcaption></figure></div>"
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
    name = name or parts.name_of(method)
    if name in against:
        raise AlhelpersError(f"A rival is called {name!r} too. Give your method another `name`.")
    runs = [study.simulate(against, **settings), study.simulate({name: method}, **settings)]
    curves = pd.concat(runs).query("model == 'product'")
    own, *rivals = (curve_name(chooser, "product") for chooser in (name, *against))
    costs = study.costs(curves)
    levels = [k for k in LEVELS if not np.isnan(costs.reduction(own, rivals[0], [k]).value)]
    saving = costs.reduction(own, rivals[0], levels or LEVELS)
    summary = f"{name} and {rivals[0]} reach no level in common."
    if levels:
        summary = (
            f"{name} saves {saving} percent of the {study.unit} of {rivals[0]}, as the mean "
            f"over the levels that both reach ({', '.join(levels)})."
        )
        if not (saving.low > 0 or saving.high < 0):
            summary += f" {words.UNSETTLED}"
    heights = {level: costs.level(level) for level in LEVELS}
    title = f"{name} beside the paper's methods"
    figure = plots.learning_curves(curves, [*rivals, own], title, levels=heights)
    plots.style.sign(figure, f"Corpus {study.name}.", study.warnings)
    summary = ". ".join([*study.warnings, summary])
    return Comparison(saving, levels, costs.savings(own, rivals), curves, figure, summary)
