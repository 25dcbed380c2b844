"""The data of the study with no cap: short sentences and large forests, in folds by text."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from alhelpers.errors import AlhelpersError
from alhelpers.models import Model
from alhelpers.simulation import Dataset
from alworkbench.corpus.decisions import read_decisions
from alworkbench.corpus.inventory import MAX_PARSES
from alworkbench.corpus.treebank import Treebank
from alworkbench.experts.encoder.matrices import EXPERT
from alworkbench.experts.extraction import Features
from alworkbench.experts.forests.task import ForestRecord
from alworkbench.experts.settings import ExpertSettings

FOLDS = 5


class Uncapped(Dataset):
    """Its folds are by text. Only the sentences `on_offer` can be annotated, but all are tested."""

    @classmethod
    def of(
        cls,
        treebank: Treebank,
        features: Features,
        seed: int,
        models: Mapping[str, Model] | None = None,
    ) -> Self:
        usable = treebank.having("usable")
        if usable["text"][usable["packed"]].nunique() < 2 * FOLDS:
            raise AlhelpersError(
                f"{treebank.path}: fewer than {2 * FOLDS} of its annotated sentences are forests "
                f"of over {MAX_PARSES} trees. Give a folder of such forests."
            )
        made = {name: read_decisions(profile) for name, profile in treebank.profiles.items()}
        texts, distinct = pd.factorize(usable["text"])
        sentences = ExpertSettings().dataset(usable, features.matrices).sentences
        sentences = sentences.assign(
            on_offer=True,
            fold=np.random.default_rng(seed).permutation(len(distinct))[texts] % FOLDS,
            record=pd.Series(
                [ForestRecord(made[item.section][item.parse_id]) for item in usable.itertuples()]
            ),
        )
        return cls(sentences, dict(features.matrices), dict(models or {}))

    @property
    def large(self) -> np.ndarray:
        return self.sentences["parses"].to_numpy() > MAX_PARSES

    def offering(self, rows: np.ndarray) -> Self:
        return replace(self, sentences=self.sentences.assign(on_offer=rows))

    def without_encoder(self) -> Self:
        return replace(self, matrices={n: m for n, m in self.matrices.items() if n != EXPERT})

    def split(self, fold: int, seed: int) -> tuple[Self, Self]:
        held = self.sentences["fold"] == fold
        pool = ~held & self.sentences["on_offer"]
        return self.take(np.flatnonzero(pool)), self.take(np.flatnonzero(held))

    def accuracy(self, credit: np.ndarray) -> dict[str, float]:
        percent = pd.Series(100 * credit)
        kinds = {"accuracy_large": percent[self.large], "accuracy_short": percent[~self.large]}
        return {"accuracy": percent.mean()} | {name: part.mean() for name, part in kinds.items()}
