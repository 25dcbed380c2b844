"""Annotated sentences with their features, and the folds that all experiments share."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from alhelpers import parts
from alhelpers.errors import AlhelpersError
from alhelpers.features import chains
from alhelpers.features.encoded import Matrix
from alhelpers.features.packing import Packed
from alhelpers.models.ensemble import Ensemble, Model
from alhelpers.models.forests import ensemble_of
from alhelpers.models.gold import as_gold
from alhelpers.models.loglinear import VARIANCE
from alhelpers.study.annotators import Record

FOLDS = 10
MONOLITHIC = "monolithic"  # a matrix of all the features, which is no member of the ensemble


@dataclass(eq=False, repr=False)
class Dataset:
    """Row k of `sentences` is row k of each matrix. It holds the answers: no method sees it."""

    sentences: pd.DataFrame  # text, length, parses, cost, and gold as `models.gold` has it
    matrices: dict[str, Matrix]  # one for each member of the ensemble
    label: str = ""
    models: Mapping[str, Model] = field(default_factory=dict)
    views: Sequence[str] = ()  # the members that are feature sets; by default all
    records: Sequence[Record] = ()  # which only an annotator other than the recorded one needs
    in_decisions: bool = True  # as on a `Pool`

    def __post_init__(self) -> None:
        self.views = self.views or list(self.matrices)

    @classmethod
    def of(
        cls,
        usable: pd.DataFrame,
        matrices: dict[str, Matrix],
        models: Mapping[str, Model] | None = None,
    ) -> "Dataset":
        """From a corpus's usable items. A model gets the feature set of its name, or else all."""
        table = usable[["text", "length", "parses", "cost"]].reset_index(drop=True)
        table["gold"], added = as_gold(usable["gold_rank"]), {}
        views = {name: matrix for name, matrix in matrices.items() if isinstance(matrix, Packed)}
        if others := [name for name in models or () if name not in matrices]:
            added = dict.fromkeys(others, chains.union(list(views.values())))
        return cls(table, matrices | added, "", dict(models or {}), list(views))

    @property
    def key(self) -> str | None:
        """A digest of the content, for the cache. None if a user's model has no version."""
        models = {name: parts.identify(model) for name, model in self.models.items()}
        if not all(models.values()):
            return None
        names = self.label, list(self.matrices), self.views, models, self.in_decisions
        digest = hashlib.sha256(f"{names} {self.sentences.to_csv()} {self.records}".encode())
        for matrix in self.matrices.values():
            for array in matrix:
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def __len__(self) -> int:
        return len(self.sentences)

    @property
    def gold(self) -> np.ndarray:
        return self.sentences["gold"].to_numpy()

    def take(self, rows: np.ndarray) -> "Dataset":
        matrices = {name: matrix.take(rows) for name, matrix in self.matrices.items()}
        sentences = self.sentences.iloc[rows].reset_index(drop=True)
        records = [self.records[row] for row in rows] if self.records else ()
        return replace(self, sentences=sentences, matrices=matrices, records=records)

    def with_records(self, records: Sequence[Record]) -> "Dataset":
        return replace(self, records=records)

    def ensemble(self, variance: float = VARIANCE) -> Ensemble:
        """The members, untrained."""
        members = {name: m for name, m in self.matrices.items() if name != MONOLITHIC}
        return ensemble_of(members, variance, self.models)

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
        text = test.sentences["text"]
        test.sentences["unseen"] = (text == "") | ~text.isin(train.sentences["text"])
        return train, test

    def score(self, credit: np.ndarray) -> dict[str, float]:
        """A test fold's accuracy in percent, overall and on the sentences with new text."""
        unseen = credit[self.sentences["unseen"].to_numpy()]
        return {
            "accuracy": 100 * credit.mean(),
            "accuracy_unseen": 100 * unseen.mean() if len(unseen) else np.nan,
        }
