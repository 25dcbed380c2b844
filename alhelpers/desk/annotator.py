"""The loop of real annotation, without any widget: suggest, narrow, save, refit."""

import pickle
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from alhelpers.corpus.profile import unescape
from alhelpers.corpus.trees import read_derivation
from alhelpers.desk.advisor import Advisor
from alhelpers.desk.narrowing import Narrowing
from alhelpers.desk.workcopy import WorkingCopy
from alhelpers.errors import AlhelpersError
from alhelpers.selection.benefit import believe


class _Done(NamedTuple):
    row: int
    narrowing: Narrowing
    cost: int  # 0 for a skip


class Annotator:
    """Annotates `corpus` in a working copy at `copy`, and resumes if that is there already.

    `narrowing` is the current sentence's state, or None when no sentence is left.
    """

    def __init__(self, corpus: str | Path, copy: str | Path, *, batch: int = 20, jobs: int = -1):
        if batch < 1:
            raise AlhelpersError(f"A batch of {batch} is too small. Give one or more.")
        self.batch, self.copy = batch, WorkingCopy(corpus, copy)
        self.narrowing: Narrowing | None = None
        self._queue: list[int] = []
        self._history: list[_Done] = []
        try:
            treebank = self.copy.treebank
            self.advisor = Advisor(treebank, jobs)
            # Kept compressed in memory, since finding them in `result` again takes seconds.
            self._parses = {
                label: zlib.compress(pickle.dumps([(r.id, r.derivation) for r in results]), 1)
                for label, results in treebank.results(treebank.items.loc[self._open_labels()])
            }
            self._advance()
        except BaseException:
            self.close()
            raise

    @property
    def item(self) -> pd.Series:
        """The current sentence: id, section, text, parses and more."""
        self._current()
        return self.advisor.items.loc[self._queue[0]]

    @property
    def spent(self) -> int:
        """Decisions since opening, with one for each accept or reject."""
        under_way = len(self.narrowing.decisions) if self.narrowing else 0
        return under_way + sum(done.cost for done in self._history)

    @property
    def left_in_batch(self) -> int:
        return len(self._queue)

    @property
    def can_undo(self) -> bool:
        return bool(self._history or (self.narrowing and self.narrowing.decisions))

    def accept(self) -> None:
        """Save the parse that is shown as the preferred one."""
        narrowing, item = self._current(), self.item
        result_id = self._results(self._queue[0])[narrowing.shown][0]
        self.copy.save(item["section"], int(item["parse_id"]), result_id, narrowing.rows())
        self.advisor.annotated[self._queue[0]] = narrowing.shown, len(narrowing.decisions) + 1
        self._finish(saved=True)

    def reject(self) -> None:
        """Save that no parse is right."""
        self.copy.reject(self.item["section"], int(self.item["parse_id"]), self._current().rows())
        self._finish(saved=True)

    def skip(self) -> None:
        """Save nothing, and do not offer the sentence again until the copy is reopened."""
        self._finish(saved=False)

    def undo(self) -> None:
        """Take back the last decision, or else the last accept, reject or skip."""
        if self.narrowing and self.narrowing.decisions:
            self.narrowing.undo()
        elif self._history:
            row, narrowing, cost = self._history[-1]
            if cost:
                item = self.advisor.items.loc[row]
                self.copy.reopen(item["section"], int(item["parse_id"]))
                self.advisor.annotated.pop(row, None)
                self.advisor.open.add(row)
            self._history.pop()
            self._queue.insert(0, row)
            self.narrowing = narrowing

    def close(self) -> None:
        self.copy.close()

    def _current(self) -> Narrowing:
        if self.narrowing is None:
            raise AlhelpersError(f"{self.copy.path}: no sentence is left to annotate.")
        return self.narrowing

    def _open_labels(self) -> pd.Series:
        return self.advisor.items.loc[sorted(self.advisor.open), "label"]

    def _results(self, row: int) -> list[tuple[int, str]]:
        return pickle.loads(zlib.decompress(self._parses[self.advisor.items.loc[row, "label"]]))

    def _finish(self, saved: bool) -> None:
        narrowing, row = self._current(), self._queue.pop(0)
        self._history.append(_Done(row, narrowing, len(narrowing.decisions) + 1 if saved else 0))
        if saved:
            self.advisor.open.remove(row)
        self._advance()

    def _advance(self) -> None:
        self.narrowing = None
        if not self._queue:
            skipped = [done.row for done in self._history if not done.cost]
            self._queue = self.advisor.rank(self.batch, skipped).index.tolist()
            self._models = self.advisor.ensemble  # not refitted until the batch is done
        if self._queue:
            row = self._queue[0]
            trees = [read_derivation(unescape(text)) for _, text in self._results(row)]
            self.narrowing = Narrowing(trees, believe(self._models, np.array([row])).log_p)
