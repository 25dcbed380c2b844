"""The study's one answer, which opens both the site and the README."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from alhelpers.plots import style
from alhelpers.site.corpora import Corpora
from alhelpers.study.results import Results
from alhelpers.study.savings import Savings, in_estimated_seconds

QUESTION = "x"
CAPTION = "x"


def text(corpora: Corpora) -> str:
    return "x"


def timed(corpora: Corpora) -> dict[str, Results]:
    return {name: results for name, results in corpora.items() if "seconds_curves" in results}


def figure(corpora: Corpora) -> Figure:
    return style.plate("x", 1)


def with_estimates(
    saved: Savings,
    accuracy: pd.DataFrame,
    changes: Mapping[str, tuple[str, str]],
    fits: Mapping[str, pd.DataFrame],
) -> pd.DataFrame:
    """Each change's saving in decisions, and in the seconds that each corpus's fit would give."""
    units = {"Decisions": saved}
    for name, fit in fits.items() if "words" in saved.curves else ():
        curves = in_estimated_seconds(saved.curves, fit).dropna(subset="seconds")
        units[f"Seconds, estimated as on {name}"] = Savings(curves, accuracy, "seconds")
    rows = {
        change: [
            str(each(*pair)) if all(name in each for name in pair) else "–"
            for each in units.values()
        ]
        for change, pair in changes.items()
        if all(name in saved for name in pair)
    }
    return pd.DataFrame(rows.values(), list(rows), list(units)).reset_index(names="Change")
