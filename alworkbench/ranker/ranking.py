"""A ranker's beliefs about a corpus, as a table."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from alhelpers.models import Belief
from alhelpers.parses.trees import as_udf
from alworkbench.corpus.base import Corpus
from alworkbench.corpus.forests import Unlisted

BEST = 10  # trees of a large forest that a ranking lists
_TIE = 1e-9  # equal scores may differ in the last digits


def ranking(corpus: Corpus, beliefs: Mapping[int, Belief], power: float) -> pd.DataFrame:
    """`beliefs` are by row label, under the product to this `power`. A lone parse needs none."""
    items, rows = corpus.parsed, []
    for label, rivals in corpus.rivals(items, tokens=False):
        parses = beliefs[label].leading(BEST) if label in beliefs else [0]
        log_ps = beliefs[label].log_p_of(parses).tolist() if label in beliefs else [0.0]
        for place, (parse, log_p) in enumerate(zip(parses, log_ps, strict=True)):
            if isinstance(parse, Unlisted):
                rows.append((label, place, log_p, as_udf(parse.tree, corpus.spelling)))
            else:
                rows.append((label, rivals.ids[parse], log_p, ""))
    parses_of = pd.DataFrame(rows, columns=["item", "result", "log_p", "derivation"])
    parses_of = parses_of.astype({"item": int, "log_p": float}).sort_values("item", kind="stable")
    item, log_p = parses_of["item"].to_numpy(), parses_of["log_p"].to_numpy()
    score = (log_p - parses_of.groupby("item")["log_p"].transform("max").to_numpy()) / power
    table = items.loc[item, ["section", "id"]].assign(
        result=parses_of["result"].array,
        probability=np.exp(log_p),
        rank=_ranks(item, score),
        score=score,
    )
    if corpus.has_large:
        table["derivation"] = parses_of["derivation"].array
    return table.iloc[np.lexsort((table["rank"], item))].reset_index(drop=True)


def _ranks(item: np.ndarray, score: np.ndarray) -> np.ndarray:
    """From 1 within each item, whose parses stand together. Those that tie share the better."""
    order, places = np.lexsort((-score, item)), np.arange(len(item))
    first = np.searchsorted(item, item)
    leads = (places == first) | (np.diff(score[order], prepend=0) < -_TIE)
    ranks = np.empty(len(item), int)
    ranks[order] = 1 + np.maximum.accumulate(np.where(leads, places, 0)) - first
    return ranks
