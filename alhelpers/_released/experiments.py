"""`alhelpers.experiments`: the paper's experiments as functions for `Study.table`."""

from typing import Any

import pandas as pd

from alhelpers.study import Study, description, sensitivity
from alhelpers.study import claims as rule
from alhelpers.study.presets import PRESETS
from alhelpers.study.statistics import Costs, over_seeds

RULES = ["longest", "shortest", "most-ambiguous", "least-ambiguous", "sequential"]
PAPER_METHODS = ["random", "us-config", "us-product", "lbp-product", "qbc", "kl-mean", *RULES]
HEADLINE = ["random", "us-product", "lbp-product", "qbc"]
SETTINGS: list[dict[str, Any]] = [
    {},
    *({"batch": n} for n in (10, 50)),
    *({"subset": n} for n in (100, 2000)),
    *({"variance": x} for x in (0.3, 3.0)),
]


def costs_of(study: Study, curves: pd.DataFrame) -> Costs:
    return study.costs(curves)


def corpus(study: Study) -> pd.DataFrame:
    return description.summary(study.treebank, study.features)


def histograms(study: Study) -> pd.DataFrame:
    return description.histograms(study.treebank)


def accuracy(study: Study) -> pd.DataFrame:
    return study.cross_validate()[0]


def agreement(study: Study) -> pd.DataFrame:
    return study.cross_validate()[1]


def curves(study: Study) -> pd.DataFrame:
    others = [method for method in PAPER_METHODS if method not in HEADLINE]
    runs = [study.simulate(HEADLINE, seeds=study.seeds), study.simulate(others)]
    table = over_seeds(pd.concat(runs)).drop(columns="changed")
    return table.query(
        "model == 'product' or method == 'random' or (method == 'us-config' and model == 'config')"
    )


def costs(study: Study) -> pd.DataFrame:
    return study.costs(study.table(curves)).table(["rand-config", "rand-product"])


def evidence(study: Study) -> pd.DataFrame:
    size = study.table(corpus).query("quantity == 'sentences'")["value"].iloc[0]
    return rule.evidence(study.table(accuracy), study.costs(study.table(curves)), size)


def claims(study: Study) -> pd.DataFrame:
    return rule.summarise(study.table(evidence))


def robustness(study: Study) -> pd.DataFrame:
    folds, runs = PRESETS[study.preset].robustness_folds, {}
    for setting in SETTINGS:
        name = ", ".join(f"{key} {value:g}" for key, value in setting.items()) or "as in the study"
        prior = {key: value for key, value in setting.items() if key == "variance"}
        baseline = study.simulate(["random"], folds, **prior)
        runs[name] = pd.concat([baseline, study.simulate(["us-product"], folds, **setting)])
    return sensitivity.robustness(runs)
