"""A corpus in numbers."""

from typing import Any

import pandas as pd

from alhelpers.corpus.parses import MRSS, TREES
from alhelpers.corpus.treebank import Treebank
from alhelpers.features.matrices import Features


def summary(treebank: Treebank, features: Features) -> pd.DataFrame:
    """Counts and means that describe the corpus, by group."""
    sentences = treebank.sentences
    groups: dict[str, Any] = {
        "corpus": {
            "sentences": len(sentences),
            "distinct": sentences["text"].nunique(),
            "all_parses": sentences["parses"].sum(),
            "parses": sentences["parses"].mean(),
            "words": sentences["length"].mean(),
            "cost": sentences["cost"].mean(),
            "cost_min": sentences["cost"].min(),
            "cost_max": sentences["cost"].max(),
            "chance": 100 * (1 / sentences["parses"]).mean(),
        },
        "left out": treebank.left_out,
        "missing": dict.fromkeys(treebank.missing, 1),
        "cut": treebank.cuts,
        "unreadable": {field: features.unreadable.get(field, 0) for field in (TREES, MRSS)},
        "features": {name: len(words.column) for name, words in features.vocabularies.items()},
    }
    rows = [(group, *pair) for group, values in groups.items() for pair in values.items()]
    return pd.DataFrame(rows, columns=["group", "quantity", "value"])


def histograms(treebank: Treebank) -> pd.DataFrame:
    values = treebank.sentences[["length", "parses", "cost"]].melt(var_name="quantity")
    return values.value_counts().sort_index().rename("sentences").reset_index()
