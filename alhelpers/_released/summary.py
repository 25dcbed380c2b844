"""`alhelpers.report.summary`: the sentences that the overview now writes for itself."""

import numpy as np
import pandas as pd

from alhelpers.report import corpora, thrift, words
from alhelpers.report.corpora import Corpora
from alhelpers.study.statistics import Estimate


def found(name: str, shown: Corpora) -> str:
    """In Markdown, for the corpus `name` among those that are `shown`."""
    results, main = shown[name], corpora.main_savings(shown)
    where, language = f"the corpus {corpora.literal(name)}", corpora.about(results).get("language")
    if results.provenance["claims"]["demo"]:
        where = "generated demo sentences, which say nothing about the paper"
    elif language:
        where = f"our {corpora.literal(language)} corpus"
        if language.lower() != name:
            where += f" {corpora.literal(name)}"
    text = (
        "The paper combines three rankers, and asks about the sentences that leave them most in "
        f"doubt. On {where}, that takes {_size(_main(main, name))} than random sentences"
        f"{_caveat(_main(main, name))}. The paper's figure is {main.at[name, 'paper']:.0f}% fewer."
    )
    if len(shown) > 1:
        text += f" The saving is clear on {sum(main['low'] > 0)} of our {len(shown)} corpora."
    if name not in (ours := _ours(shown)):
        return text
    text += (
        "\n\nOur own method also shows the linguist the ranker's best guess. It takes "
        f"{_size(ours[name])} than the paper's best method{_caveat(ours[name])}."
    )
    if thrift.role(results) == "development":
        text += " We developed it on this corpus."
    fair = [saved for other, saved in ours.items() if thrift.role(shown[other]) == "confirmation"]
    if len(fair) > 1:
        values = [saved.value for saved in fair]
        text += (
            f" On the {len(fair)} corpora that were kept aside to test it, it saves "
            f"{min(values):z.0f} to {max(values):z.0f}%, clearly so on "
            f"{'each' if all(s.low > 0 for s in fair) else sum(s.low > 0 for s in fair)}."
        )
    return text


def sure(name: str, shown: Corpora) -> str:
    savings = {"the paper's method": _main(corpora.main_savings(shown), name)}
    if name in (ours := _ours(shown)):
        savings["ours"] = ours[name]
    ranges = [
        f"{saved.low:z.0f} to {saved.high:z.0f}% for {whose}"
        for whose, saved in savings.items()
        if np.isfinite(saved).all()
    ]
    text = f"The 95% intervals of those savings are {words.listed(ranges)}. " if ranges else ""
    tally = words.tally(shown[name]["claims"]).replace("claims,", "claims, here", 1)
    text += f"{tally} We replay recorded work, and timed nobody."
    if "ours" in savings:
        paid = thrift.estimate(thrift.saving(shown[name], price=1))
        text += (
            " Our saving assumes that a guess does not sway the linguist, and is free to look at. "
            f"If each wrong guess costs one decision more, ours takes {_size(paid)}{_caveat(paid)}."
        )
    return text


def savings(shown: Corpora) -> pd.DataFrame:
    """Both savings on every corpus, for `plots.intervals`."""
    main = corpora.main_savings(shown).assign(method="us-product")
    ours = pd.DataFrame(_ours(shown), list(Estimate._fields), dtype=float).T.assign(method="thrift")
    return pd.concat(
        [
            main.rename("{}: the paper's method against random".format),
            ours.rename("{}: ours against the paper's best".format),
        ]
    )


def _main(savings: pd.DataFrame, name: str) -> Estimate:
    return Estimate(*savings.loc[name, ["value", "low", "high"]])


def _ours(shown: Corpora) -> dict[str, Estimate]:
    return {n: thrift.estimate(thrift.saving(r)) for n, r in shown.items() if "thrift_prices" in r}


def _size(saved: Estimate) -> str:
    if np.isnan(saved.value):
        known = saved.low > 0
        return (
            f"at least **{saved.low:.0f}% fewer** decisions" if known else "fewer or more decisions"
        )
    return f"**{abs(saved.value):.0f}% {'fewer' if saved.value >= 0 else 'more'}** decisions"


def _caveat(saved: Estimate) -> str:
    if saved.low > 0 or saved.high < 0 and not np.isnan(saved.value):
        return ""
    if np.isnan(saved.value):
        return ": these runs end too soon to tell"
    return ", but that is too uncertain to establish a difference"
