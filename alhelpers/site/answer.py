"""The study's one answer, which opens both the site and the README.

Its figures come from the committed results. Its advice is ours, and `tests/test_docs.py` checks
that those still bear it out.
"""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from alhelpers.plots import style
from alhelpers.site import words
from alhelpers.site.corpora import Corpora
from alhelpers.study.claims import FAILS, HOLDS
from alhelpers.study.results import Results
from alhelpers.study.savings import Saving, Savings, in_estimated_seconds
from alhelpers.support.estimate import Estimate

QUESTION = (
    "A grammar gives a sentence dozens of parses, and a linguist picks the right one. Which "
    "sentences should the linguist see, so that a ranker learns to pick for the least work? We "
    "repeat Osborne and Baldridge's [*Ensemble-based Active Learning for Parse Selection*]"
    "(https://aclanthology.org/N04-1012/) (2004), which takes those that the ranker doubts most."
)
CAPTION = (
    "A line is a 95% interval, and an arrow one that goes on. Choosing is measured against random "
    "choice. A guess on show is a replay on the same sentences, and its seconds are an estimate."
)
_CHOICES = {"The paper's choice": "us-product", "Our choice, frugal": "frugal"}
_GUESS = "assisted us-product of a subset", "us-product"  # the same picks
_WITH_GUESS = "A guess on show\n(replay)"
_OURS = "thrift-lm", "assisted us-product-lm"  # both with a guess on show, and with the encoder
_LEAST = -60  # percent, where the figure ends


def text(all_corpora: Corpora) -> str:
    """In Markdown."""
    saved = {name: Savings.of(results) for name, results in all_corpora.items()}
    points = {
        "Does the paper hold?": _verdicts(all_corpora, saved["verbmobil"]),
        "What should a treebanker do?": _advice(all_corpora, saved),
        "How sure are we?": _doubts(all_corpora),
    }
    return "\n".join(f"- **{question}** {answer}" for question, answer in points.items())


def _verdicts(all_corpora: Corpora, verbmobil: Savings) -> str:
    verdicts = {name: results["claims"]["verdict"] for name, results in all_corpora.items()}
    counts = words.listed(f"{sum(said == HOLDS)} on `{name}`" for name, said in verdicts.items())
    failing = sum(sum(said == FAILS) for said in verdicts.values())
    saved = verbmobil("us-product", "rand-product").percent
    return (
        "Mostly. On `verbmobil`, the corpus most like its own, its method saves "
        f"{words.percent(saved)} of the linguist's decisions against random choice. Of its 12 "
        f"claims, {failing or 'none'} fail, and these many clearly hold: {counts}."
    )


def _advice(all_corpora: Corpora, saved: Mapping[str, Savings]) -> str:
    def in_time(name: str, rates: str, pair: tuple[str, str]) -> Saving:
        fit = all_corpora[rates]["time_fit"]
        return estimated(saved[name], all_corpora[name]["accuracy"], fit)(*pair)

    replayed = {name: each for name, each in saved.items() if "thrift-lm" in each}
    clear = {name: each for name, each in replayed.items() if each(*_OURS).percent.low > 0}
    ours = words.listed(f"{each(*_OURS).percent.value:.1f}" for each in clear.values())
    our_time = (
        in_time(name, rates, _OURS)
        for name in clear
        for rates in timed(all_corpora)
        if "words" in saved[name].curves
    )
    guess = (
        f"{in_time(name, name, _GUESS).percent.value:.0f}% on `{name}`"
        for name in timed(all_corpora)
    )
    return (
        "Choose with `make suggest`, and annotate with the ranker's guess on show. Like for like, "
        f"our choice saves {ours}% of the decisions that the paper's takes, on "
        f"{words.listed(f'`{name}`' for name in clear)}: in time, an estimated {_range(our_time)}. "
        f"The guess saves {_range(each(*_GUESS) for each in replayed.values())} of the decisions: "
        f"in time, an estimated {words.listed(guess)}, where reading is the cost."
    )


def _range(savings: Iterable[Saving]) -> str:
    values = [saved.percent.value for saved in savings]
    return f"{min(values):.0f} to {max(values):.0f}%"


def _doubts(all_corpora: Corpora) -> str:
    frugal = Savings.of(all_corpora["japanese"], "seconds")("frugal", "rand-product").percent
    return (
        "Only in part. The guess is a replay of recorded work, and nobody has tried it. Our choice "
        "was developed on English, and two of the three corpora that test it are too small for a "
        "steady saving. In real seconds, with no guess, our method frugal saves "
        f"{words.percent(frugal)} against random choice on `japanese`, and no method clearly "
        "saves any on `indonesian`."
    )


def timed(all_corpora: Corpora) -> dict[str, Results]:
    return {name: results for name, results in all_corpora.items() if "seconds_curves" in results}


def _steps(results: Results) -> dict[tuple[str, str], Saving]:
    """By change and unit, what it saves on a timed corpus."""
    in_decisions, in_seconds = Savings.of(results), Savings.of(results, "seconds")
    steps = {}
    for label, method in _CHOICES.items():
        steps[label, "decisions"] = in_decisions(method, "rand-product")
        steps[label, "seconds"] = in_seconds(method, "rand-product")
    by_the_fit = estimated(in_decisions, results["accuracy"], results["time_fit"])
    steps[_WITH_GUESS, "decisions"] = in_decisions(*_GUESS)
    steps[_WITH_GUESS, "seconds"] = by_the_fit(*_GUESS)
    return steps


@style.styled
def figure(all_corpora: Corpora) -> Figure:
    """Each change's saving in decisions and in seconds, with a panel for each timed corpus."""
    drawn = style.plate("What saves work", 0.78, len(all_corpora), 1.0, above=0.18, below=0.5)
    inks, said = {"decisions": style.GREY, "seconds": style.colour("frugal")}, []
    for axes, (name, results) in zip(drawn.axes, all_corpora.items(), strict=True):
        steps = _steps(results)
        labels = list(dict.fromkeys(label for label, _ in steps))
        for (label, unit), saved in steps.items():
            y = labels.index(label) + (0.17 if unit == "seconds" else -0.17)
            _interval(axes, y, saved.percent, inks[unit], f"in {unit}" * (label == labels[0]))
            said.append(f"{name}, {' '.join(label.split())}, in {unit}: {saved.percent}.")
        axes.axvline(0, color=style.GREY, lw=0.6)
        axes.set_yticks(range(len(labels)), labels)
        axes.set(title=name, xlim=(_LEAST, 80), ylim=(len(labels) - 0.5, -0.5))
        axes.tick_params(axis="y", length=0)
    drawn.axes[-1].set_xlabel("Saved (%)")
    style.legend(drawn.axes[-1])
    drawn.set_label(f"Percentages saved, with their intervals. {' '.join(said)}")
    return drawn


def _interval(axes: Axes, y: float, percent: Estimate, ink: str, label: str) -> None:
    axes.plot(np.clip(percent[1:], _LEAST, 100), [y, y], color=ink)
    axes.plot(percent.value, y, "o", color=ink, ms=3.5, label=label)
    if percent.low < _LEAST:
        axes.plot(_LEAST, y, "<", color=ink, clip_on=False)


def estimated(saved: Savings, accuracy: pd.DataFrame, fit: pd.DataFrame) -> Savings:
    """Both sides of a comparison are priced by the fit, even one that was timed."""
    curves = in_estimated_seconds(saved.curves, fit).dropna(subset="seconds")
    return Savings(curves, accuracy, "seconds")


def with_estimates(
    saved: Savings,
    accuracy: pd.DataFrame,
    changes: Mapping[str, tuple[str, str]],
    fits: Mapping[str, pd.DataFrame],
) -> pd.DataFrame:
    """Each change's saving in decisions, and in the seconds that each corpus's fit would give."""
    units = {"Decisions": saved}
    for name, fit in fits.items() if "words" in saved.curves else ():
        units[f"Seconds, estimated as on {name}"] = estimated(saved, accuracy, fit)
    rows = {
        change: [
            str(each(*pair)) if all(name in each for name in pair) else "–"
            for each in units.values()
        ]
        for change, pair in changes.items()
        if all(name in saved for name in pair)
    }
    return pd.DataFrame(rows.values(), list(rows), list(units)).reset_index(names="Change")
