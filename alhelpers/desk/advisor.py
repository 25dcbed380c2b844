"""A selection method, put to work on a treebank that is still being annotated."""

import warnings
from collections.abc import Collection
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from delphin import tsdb

from alhelpers.corpus.items import OPEN, USABLE
from alhelpers.corpus.profile import Profile
from alhelpers.corpus.treebank import Treebank
from alhelpers.features import VIEWS, extract_features, packing
from alhelpers.models import Ensemble
from alhelpers.models.ranker import Ranker
from alhelpers.selection.benefit import thrift
from alhelpers.selection.cost_model import expected_costs
from alhelpers.selection.pool import VISIBLE, Method, Pool, choose
from alhelpers.study.forecast import Outlook, outlook
from alhelpers.study.stopping import WINDOW


class Advisor:
    """Ranks the open sentences. A sentence is known by its row in `items`.

    With a `ranker`, that gives the opinions, and new annotations do not change them.
    """

    def __init__(
        self,
        treebank: Treebank,
        jobs: int = -1,
        method: Method = thrift,
        ranker: Ranker | None = None,
    ):
        self.method, self.ranker = method, ranker
        # Rejected sentences come last. They are there so that the panel can open them again.
        rows = treebank.having(USABLE, OPEN)
        rows = pd.concat([rows, treebank.ambiguous.drop(rows.index)])
        feature_sets = ranker.feature_sets_for(treebank) if ranker else VIEWS
        self.features = extract_features(treebank, rows, jobs, feature_sets)
        self._models = ranker.models_for(treebank, self.features) if ranker else None
        self.items = rows.reset_index(names="label")
        self.open = set(np.flatnonzero(self.items["status"] == OPEN).tolist())
        saved = {name: _save_order(profile) for name, profile in treebank.profiles.items()}
        done = sorted(
            self.items[self.items["status"] != OPEN].itertuples(),
            key=lambda item: saved[item.section].get(item.parse_id, (datetime.min, 0)),
        )
        # Both are by row, oldest first: the status, and (the preferred parse's place, the cost).
        self.finished = {item.Index: item.status for item in done}
        self.annotated = {i.Index: (i.gold_rank, i.cost) for i in done if i.status == USABLE}
        self._ensemble = Ensemble(self.features.matrices, models=self._models)
        self._visible = self.items[VISIBLE]
        self._memo: dict[str, Any] = {}

    @property
    def ensemble(self) -> Ensemble:
        """Trained on `annotated`. It starts again only if an annotation was taken back."""
        rows = np.array(list(self.annotated), int)
        gold = np.array([place for place, _ in self.annotated.values()], int)
        known, model = len(self._ensemble.sentences), self._ensemble
        if not np.array_equal([rows[:known], gold[:known]], [model.sentences, model.gold]):
            known, self._ensemble = 0, Ensemble(self.features.matrices, models=self._models)
        return self._ensemble.learn(rows[known:], gold[known:])

    def settle(self, row: int, status: str, annotation: tuple[int, int] | None = None) -> None:
        """Take note of a save. A usable sentence has an `annotation`."""
        self.open.discard(row)
        self.finished.pop(row, None)
        self.annotated.pop(row, None)
        if status == OPEN:
            self.open.add(row)
        else:
            self.finished[row] = status
        if annotation:
            self.annotated[row] = annotation

    def rank(self, count: int, skipped: Collection[int] = ()) -> pd.DataFrame:
        """The next `count` rows to annotate, best first, with `expected_decisions` and `score`."""
        candidates = np.array(sorted(self.open - set(skipped)), int)
        if not len(candidates):
            return self.items[:0].assign(expected_decisions=0.0, score=0.0)
        paid = np.array([cost for _, cost in self.annotated.values()], int)
        rng, unannotated = np.random.default_rng(0), np.array(sorted(self.open))
        pool = Pool(
            self._visible, candidates, unannotated, paid, self.ensemble, count, rng, self._memo
        )
        rows, scores = choose(self.method, pool)
        return self.items.loc[rows].assign(
            expected_decisions=expected_costs(pool)[rows], score=scores
        )

    def outlook(self) -> Outlook:
        """The learning curve so far, from which a target's cost is forecast."""
        gold, paid = np.array(list(self.annotated.values()), int).reshape(-1, 2).T
        rows = np.array(sorted(self.open | self.annotated.keys()), int)
        matrices = {name: packing.take(m, rows) for name, m in self.features.matrices.items()}
        order = np.searchsorted(rows, list(self.annotated))
        return outlook(partial(Ensemble, matrices), order, gold, paid)

    def stopping_signal(self) -> float | None:
        """The percentage of open sentences whose top parse the last annotations changed."""
        if len(self.annotated) <= WINDOW or not self.open:
            return None
        now, rows = self.ensemble, np.array(sorted(self.open))
        before = Ensemble(now.matrices).learn(now.sentences[:-WINDOW], now.gold[:-WINDOW])
        tops = [model.predict("product", rows).best() for model in (before, now)]
        return 100 * float(np.mean(tops[0] != tops[1]))


def _save_order(profile: Profile) -> dict[int, tuple[datetime, int]]:
    """When each parse was last saved, and its line for where dates tie or are unreadable."""
    columns, order = profile.columns("tree"), {}
    for line, fields in profile.records("tree") if profile.has("tree") else ():
        record = dict(zip(columns, fields, strict=True))
        try:
            with warnings.catch_warnings(action="ignore"):
                date = tsdb.cast(":date", record.get("t-end"))
        except KeyError:  # an unknown month
            date = None
        order[int(record["parse-id"] or -1)] = (
            date if isinstance(date, datetime) else datetime.min,
            line,
        )
    return order
