"""A corpus in numbers."""

from typing import Any

import pandas as pd

from alhelpers.corpus import Corpus, Treebank
from alhelpers.corpus.parses import MRSS, TREES
from alhelpers.study.experts import Features
from alhelpers.support.gold import count_right


def summary(treebank: Corpus, features: Features) -> pd.DataFrame:
    """Counts and means that describe the corpus, by group."""
    sentences = treebank.annotated("describe")
    right = count_right(sentences["gold_rank"])
    repeats = sentences["text"].duplicated() & (sentences["text"] != "")
    groups: dict[str, Any] = {
        "corpus": {
            "sentences": len(sentences),
            "distinct": len(sentences) - repeats.sum(),
            "all_parses": sentences["parses"].sum(),
            "parses": sentences["parses"].mean(),
            "words": sentences["length"].mean(),
            "cost": sentences["cost"].mean(),
            "cost_min": sentences["cost"].min(),
            "cost_max": sentences["cost"].max(),
            "chance": 100 * (right / sentences["parses"]).mean(),
        },
        "left out": treebank.left_out,
    }
    if isinstance(treebank, Treebank):
        groups["missing"], groups["cut"] = dict.fromkeys(treebank.missing, 1), treebank.cuts
        groups["unreadable"] = {name: features.unreadable.get(name, 0) for name in (TREES, MRSS)}
    else:
        every = right == sentences["parses"]
        groups["right"] = {
            "none": sum(right == 0),
            "one": sum(right == 1),
            "several": sum((right > 1) & ~every),
            "all": sum(every),
        }
    groups["features"] = {name: len(v.column) for name, v in features.vocabularies.items()}
    rows = [(group, *pair) for group, values in groups.items() for pair in values.items()]
    return pd.DataFrame(rows, columns=["group", "quantity", "value"])


def histograms(treebank: Corpus) -> pd.DataFrame:
    values = treebank.sentences[["length", "parses", "cost"]].melt(var_name="quantity")
    return values.value_counts().sort_index().rename("sentences").reset_index()
