"""The paper's experiments. Each returns the table that `Study.table` stores under its name."""

from typing import Any

import pandas as pd

from alhelpers.study import claims as rule
from alhelpers.study import statistics
from alhelpers.study.accuracy import score_fold, with_monolithic
from alhelpers.study.dataset import FOLDS
from alhelpers.study.presets import PRESETS
from alhelpers.study.runs import run_all
from alhelpers.study.statistics import Costs
from alhelpers.study.study import Study

RULES = ["longest", "shortest", "most-ambiguous", "least-ambiguous", "sequential"]
PAPER_METHODS = ["random", "us-config", "us-product", "lbp-product", "qbc", "kl-mean", *RULES]
SETTINGS: list[dict[str, Any]] = [
    {},
    {"batch": 10},
    {"batch": 50},
    {"subset": 100},
    {"subset": 2000},
    {"variance": 0.3},
    {"variance": 3.0},
]


def corpus(study: Study) -> pd.DataFrame:
    """Counts and means that describe the corpus, by group."""
    sentences, features = study.treebank.sentences, study.features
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
        "left out": study.treebank.left_out,
        "missing": dict.fromkeys(study.treebank.missing, 1),
        "unreadable": {
            view: features.unreadable.get(view, 0) for view in ("labelled trees", "MRSs")
        },
        "features": {name: len(words.column) for name, words in features.vocabularies.items()},
    }
    rows = [(group, *pair) for group, values in groups.items() for pair in values.items()]
    return pd.DataFrame(rows, columns=["group", "quantity", "value"])


def histograms(study: Study) -> pd.DataFrame:
    values = study.treebank.sentences[["length", "parses", "cost"]].melt(var_name="quantity")
    return values.value_counts().sort_index().rename("sentences").reset_index()


def _table_1(study: Study) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    tasks = [(fold, study.seed) for fold in range(FOLDS)]
    return run_all(score_fold, study.data, tasks, study.jobs, study.scheduler, with_monolithic)


def accuracy(study: Study) -> pd.DataFrame:
    return pd.concat(table for table, _ in _table_1(study))


def agreement(study: Study) -> pd.DataFrame:
    return pd.concat(table for _, table in _table_1(study))


def curves(study: Study) -> pd.DataFrame:
    table = study.simulate(PAPER_METHODS).drop(columns="changed")
    return table.query(
        "model == 'product' or method == 'random' or (method == 'us-config' and model == 'config')"
    )


def costs_of(study: Study, curves: pd.DataFrame) -> Costs:
    """Some curves' costs at this study's levels."""
    full = study.table(accuracy).query("model == 'product'").set_index("fold")["accuracy"]
    return Costs(curves, statistics.levels(full))


def costs(study: Study) -> pd.DataFrame:
    return costs_of(study, study.table(curves)).table(["rand-config", "rand-product"])


def evidence(study: Study) -> pd.DataFrame:
    return rule.evidence(study.table(accuracy), costs_of(study, study.table(curves)))


def claims(study: Study) -> pd.DataFrame:
    return rule.summarise(study.table(evidence))


def robustness(study: Study) -> pd.DataFrame:
    """The saving of us-product against rand-product, with one setting changed at a time."""
    folds, rows = PRESETS[study.preset].robustness_folds, []
    for setting in SETTINGS:
        # Neither batch nor subset makes a difference to random sampling.
        prior = {key: value for key, value in setting.items() if key == "variance"}
        baseline = study.simulate(["random"], folds, **prior).query("model == 'product'")
        active = study.simulate(["us-product"], folds, **setting).query("model == 'product'")
        # The prior moves the ceiling, so the levels hang from where this baseline ends.
        last = baseline.groupby("fold")["accuracy"].last()
        measured = Costs(pd.concat([baseline, active]), statistics.levels(last))
        name = ", ".join(f"{key} {value:g}" for key, value in setting.items()) or "as in the study"
        saved = measured.reduction("us-product", "rand-product")
        rows.append((name, folds, last.mean(), *saved))
    columns = ["setting", "folds", "last_accuracy", "reduction", "low", "high"]
    return pd.DataFrame(rows, columns=columns)
