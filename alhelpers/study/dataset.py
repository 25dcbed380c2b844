"""Annotated sentences with their features, and the folds that all experiments share."""

from dataclasses import dataclass

import joblib
import numpy as np
import pandas as pd

from alhelpers.corpus.items import USABLE
from alhelpers.corpus.treebank import Treebank
from alhelpers.errors import AlhelpersError
from alhelpers.features import matrices as features
from alhelpers.features import packing
from alhelpers.features.packing import Packed

FOLDS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Row k of `sentences` is row k of each matrix. It holds the answers: no method sees it."""

    sentences: pd.DataFrame  # text, length, parses, gold (a place among the parses) and cost
    matrices: dict[str, Packed]
    key: str  # identifies the content, for the cache

    @classmethod
    def of(cls, treebank: Treebank, matrices: dict[str, Packed]) -> "Dataset":
        usable = treebank.having(USABLE).reset_index(drop=True)
        table = usable[["text", "length", "parses", "cost"]].assign(gold=usable["gold_rank"])
        return cls(table, matrices, treebank.fingerprint + features.version())

    def __len__(self) -> int:
        return len(self.sentences)

    @property
    def gold(self) -> np.ndarray:
        return self.sentences["gold"].to_numpy()

    def take(self, rows: np.ndarray) -> "Dataset":
        matrices = {name: packing.take(matrix, rows) for name, matrix in self.matrices.items()}
        key = joblib.hash([self.key, rows])
        return Dataset(self.sentences.iloc[rows].reset_index(drop=True), matrices, key)

    def folds(self, seed: int) -> np.ndarray:
        """The fold of each sentence."""
        return np.random.default_rng(seed).permutation(len(self)) % FOLDS

    def split(self, fold: int, seed: int) -> tuple["Dataset", "Dataset"]:
        """Training folds and test fold. In the second, `unseen` marks text that is new."""
        if len(self) < FOLDS or not 0 <= fold < FOLDS:
            raise AlhelpersError(
                f"There is no fold {fold} of {len(self)} sentences. Folds run from 0 to "
                f"{FOLDS - 1}, and need at least {FOLDS} annotated ambiguous sentences."
            )
        held_out = self.folds(seed) == fold
        train, test = self.take(np.flatnonzero(~held_out)), self.take(np.flatnonzero(held_out))
        test.sentences["unseen"] = ~test.sentences["text"].isin(train.sentences["text"])
        return train, test

    def score(self, credit: np.ndarray) -> dict[str, float]:
        """A test fold's accuracy in percent, overall and on the sentences with new text."""
        unseen = credit[self.sentences["unseen"].to_numpy()]
        return {
            "accuracy": 100 * credit.mean(),
            "accuracy_unseen": 100 * unseen.mean() if len(unseen) else np.nan,
        }
