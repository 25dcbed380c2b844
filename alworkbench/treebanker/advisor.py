"""A selection method, put to work on a corpus that is still being annotated."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alhelpers.methods.benefit import thrift
from alhelpers.methods.cost_model import expected_costs
from alhelpers.methods.forecast import Outlook, outlook
from alhelpers.methods.stacking import Stacked
from alhelpers.methods.stopping import WINDOW
from alhelpers.models import Ensemble, EnsembleView
from alhelpers.numerics.gold import as_gold
from alhelpers.selection import VISIBLE, Method, Pool, choose
from alworkbench.corpus import Corpus
from alworkbench.corpus.base import OPEN, USABLE
from alworkbench.corpus.items import UNMATCHED
from alworkbench.experts.encoder.matrices import EXPERT
from alworkbench.experts.extraction import features_of
from alworkbench.experts.lists import FeatureSets
from alworkbench.experts.settings import ExpertSettings
from alworkbench.ranker.ranker import Ranker


class Advisor:
    """Ranks the open sentences. A sentence is known by its row in `items`.

    With a `ranker`, that gives the opinions, and new annotations do not change them.
    """

    def __init__(
        self,
        treebank: Corpus,
        jobs: int = -1,
        ranker: Ranker | None = None,
        feature_sets: FeatureSets | None = None,
        encoder: str | Path = "",
        expert_settings: ExpertSettings | None = None,
    ):
        self.method: Method = thrift
        self.ranker, self.expert_settings, self._corpus = (
            ranker,
            expert_settings or ExpertSettings(),
            treebank,
        )
        # Rejected sentences come last. They are there so that the panel can open them again.
        rows = treebank.in_order(treebank.having(USABLE, OPEN))
        rows = pd.concat([rows, treebank.ambiguous.drop(rows.index)]).replace(
            {"status": {UNMATCHED: OPEN}}  # its tree is gone, so it must be annotated again
        )
        self._untrained: Callable[[Mapping], Ensemble]
        self._untrained = partial(self.expert_settings.ensemble, items=rows)
        if ranker:
            self.features = ranker.features_for(treebank, rows, jobs)
            ranker.check(treebank, self.features)
            self._matrices = ranker.matrices(self.features)
            self._untrained = partial(ranker.ensemble, features=self.features)
        else:
            self.features = features_of(treebank, rows, jobs, feature_sets, encoder)
            self._matrices = self.expert_settings.matrices(self.features.matrices)
        self._visible = rows[VISIBLE].reset_index(drop=True)
        rows = pd.concat([rows, treebank.unambiguous])
        self.items = rows.reset_index(names="label")
        waiting = self.items[self.items["status"] == OPEN]
        self.open = set(waiting.index[waiting["parses"] > 1].tolist())
        self.unchecked = set(waiting.index.tolist()) - self.open  # with one parse, right or wrong
        done = list(treebank.oldest_first(self.items[self.items["status"] != OPEN]).itertuples())
        # Both are by row, oldest first: the status, and (the preferred parse's place, the cost).
        self.finished = {item.Index: item.status for item in done}
        self.annotated = {i.Index: (i.gold_rank, i.cost) for i in done if i.status == USABLE}
        self._ensemble = self._untrained(self._matrices)
        self._memo: dict[str, Any] = {}

    @property
    def experts(self) -> str:
        """Which ranker is at work."""
        names = [
            (self._corpus.third_set or name) if name == "conglom" else name
            for name, matrix in self._matrices.items()
            if (name != EXPERT or not self.features.encoder)
            and (matrix.votes or len(matrix.size))  # or it has nothing to see
        ]
        if self.features.encoder:
            return f"the product of {', '.join(names)} and the encoder {self.features.encoder.name}"
        return f"the product of {', '.join(names)}, with no encoder"

    @property
    def ensemble(self) -> Ensemble:
        """Trained on `annotated`. It starts again only if an annotation was taken back."""
        rows, gold = np.array(list(self.annotated), int), self._gold
        known, model = len(self._ensemble.sentences), self._ensemble
        same = np.array_equal(as_gold(gold[:known]), as_gold(model.gold))
        if not (same and np.array_equal(rows[:known], model.sentences)):
            known, self._ensemble = 0, self._untrained(self._matrices)
        return self._ensemble.learn(rows[known:], gold[known:])

    @property
    def _gold(self) -> np.ndarray:
        return as_gold(gold for gold, _ in self.annotated.values())

    @property
    def _paid(self) -> np.ndarray:
        return np.array([cost for _, cost in self.annotated.values()])

    def settle(self, row: int, status: str, annotation: tuple[Any, int] | None = None) -> None:
        """Take note of a save. A usable sentence has an `annotation`."""
        waiting = self.open if self.items.at[row, "parses"] > 1 else self.unchecked
        waiting.discard(row)
        self.finished.pop(row, None)
        self.annotated.pop(row, None)
        if status == OPEN:
            waiting.add(row)
        else:
            self.finished[row] = status
        if annotation:
            self.annotated[row] = annotation

    def rank(self, count: int, skipped: Collection[int] = ()) -> pd.DataFrame:
        """The next `count` rows to annotate, best first, with `expected_decisions` and `score`."""
        candidates = np.array(sorted(self.open - set(skipped)), int)
        if not len(candidates):
            return self.items[:0].assign(expected_decisions=0.0, score=0.0)
        rng, unannotated = np.random.default_rng(0), np.array(sorted(self.open))
        given = self._visible, candidates, unannotated, self._paid, EnsembleView(self.ensemble)
        pool = Pool(*given, count, rng, self._memo, self._corpus.terms.cost)
        rows, scores = choose(self.method, pool)
        return self.items.loc[rows].assign(
            expected_decisions=expected_costs(pool)[rows], score=scores
        )

    def outlook(self) -> Outlook:
        """The learning curve so far, from which a target's cost is forecast."""
        rows = np.array(sorted(self.open | self.annotated.keys()), int)
        matrices = {name: m.take(rows) for name, m in self._matrices.items()}
        order = np.searchsorted(rows, list(self.annotated))
        untrained = partial(self.expert_settings.ensemble, matrices, self.items.iloc[rows])
        return outlook(untrained, order, self._gold, self._paid)

    def stopping_signal(self) -> float | None:
        """The percentage of open sentences whose top parse the last annotations changed."""
        if len(self.annotated) <= WINDOW or not self.open:
            return None
        now, rows = self.ensemble, np.array(sorted(self.open))
        if not now.taught[-WINDOW:].any():  # so nothing can have changed
            return None
        before = self.expert_settings.ensemble(now.matrices, self.items)
        if isinstance(before, Stacked) and isinstance(now, Stacked) and len(now.gold) > 10 * WINDOW:
            before.weigh_as(now)
        before.learn(now.sentences[:-WINDOW], now.gold[:-WINDOW])
        tops = [model.predict("product", rows).best() for model in (before, now)]
        return 100 * float(np.mean(tops[0] != tops[1]))
