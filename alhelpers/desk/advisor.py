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
from alhelpers.features.matrices import extract_features
from alhelpers.models import Ensemble
from alhelpers.selection.benefit import thrift
from alhelpers.selection.cost_model import expected_costs
from alhelpers.selection.pool import VISIBLE, Method, Pool, choose
from alhelpers.study.forecast import Outlook, outlook
from alhelpers.study.stopping import WINDOW


class Advisor:
    """Ranks the open sentences. A sentence is known by its row in `items`."""

    def __init__(self, treebank: Treebank, jobs: int = -1, method: Method = thrift):
        self.method = method
        rows = treebank.having(USABLE, OPEN)
        self.features = extract_features(treebank, rows, jobs)
        self.items = rows.reset_index(names="label")
        self.open = set(np.flatnonzero(self.items["status"] == OPEN).tolist())
        saved = {name: _save_order(profile) for name, profile in treebank.profiles.items()}
        done = sorted(
            self.items[self.items["status"] == USABLE].itertuples(),
            key=lambda item: saved[item.section].get(item.parse_id, (datetime.min, 0)),
        )
        # row: (the preferred parse's place, the cost), oldest first
        self.annotated = {item.Index: (item.gold_rank, item.cost) for item in done}
        self._ensemble = Ensemble(self.features.matrices)
        self._visible = self.items[VISIBLE]
        self._memo: dict[str, Any] = {}

    @property
    def ensemble(self) -> Ensemble:
        """Trained on `annotated`. It starts again only if an annotation was taken back."""
        rows = np.array(list(self.annotated), int)
        gold = np.array([place for place, _ in self.annotated.values()], int)
        known, model = len(self._ensemble.sentences), self._ensemble
        if not np.array_equal([rows[:known], gold[:known]], [model.sentences, model.gold]):
            known, self._ensemble = 0, Ensemble(self.features.matrices)
        return self._ensemble.learn(rows[known:], gold[known:])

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
        untrained = partial(Ensemble, self.features.matrices)
        return outlook(untrained, np.array(list(self.annotated), int), gold, paid)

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
