"""`alhelpers.extensions`: our own experiments as functions for `Study.table`."""

from typing import Any

import pandas as pd

from alhelpers.selection.benefit import make_frugal
from alhelpers.study import Study, sensitivity
from alhelpers.study.presets import PRESETS
from alhelpers.study.reuse import retrain
from alhelpers.study.stopping import stops

SELECTORS = ["random", "us-config", "us-ngram", "us-conglom", "us-product", "frugal"]
THRESHOLDS = (3.0, 2.0, 1.0, 0.5)
ABLATIONS = {
    "no cost model": make_frugal(cost=False),
    "no words in the cost model": make_frugal(words=False),
    "no tempering": make_frugal(tempered=False),
    "no weight for common ambiguities": make_frugal(common=False),
    "no variety within a batch": make_frugal(diverse=False),
    "a subset of 500": make_frugal(everything=False),
}


def frugal_curves(study: Study) -> pd.DataFrame:
    return study.simulate(["random", "us-product", "frugal"]).query("model == 'product'")


def frugal_costs(study: Study) -> pd.DataFrame:
    return study.costs(study.table(frugal_curves)).table(["rand-product", "us-product"])


def frugal_savings(study: Study) -> pd.DataFrame:
    return study.costs(study.table(frugal_curves)).savings("frugal", ["us-product", "rand-product"])


def ablation(study: Study) -> pd.DataFrame:
    budget: dict[str, Any] = PRESETS[study.preset].ablation
    curves = pd.concat([study.table(frugal_curves), study.simulate(ABLATIONS, **budget)])
    costs = study.costs(curves.query("model == 'product'"))
    variants = list(ABLATIONS)
    return sensitivity.ablation(costs, "frugal", variants, "us-product", budget["discriminants"])


def reuse(study: Study) -> pd.DataFrame:
    return retrain(study, study.runs(SELECTORS), 1 / 4)


def stopping(study: Study) -> pd.DataFrame:
    return stops(study, study.table(frugal_curves), THRESHOLDS)
