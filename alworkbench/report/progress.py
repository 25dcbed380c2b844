"""How far a run of notebooks has come, and about how long it still needs."""

import time
from collections.abc import Sequence

from alworkbench.report.contents import Notebook
from alworkbench.study.study import Study

_PARSES = 27_000  # of `spanish`, on which a notebook's metadata gives its seconds
_SENTENCES = 750
_TRUST = 60.0  # seconds of work at which the measured pace counts as much as the expected one


class Progress:
    """Prints a line for each notebook. A task is a study, a notebook, and whether it computes."""

    def __init__(self, tasks: Sequence[tuple[Study, Notebook, bool]]):
        self._count, self._whole = len(tasks), sum(_expected_seconds(*task) for task in tasks)
        self._started, self._done, self._start = 0, 0.0, time.monotonic()

    def starting(self, study: Study, notebook: Notebook, computes: bool) -> None:
        pace = (time.monotonic() - self._start + _TRUST) / (self._done + _TRUST)
        minutes = round(pace * (self._whole - self._done) / 60)
        left = f"about {minutes} min left" if minutes else "under a minute left"
        self._started += 1
        self._done += _expected_seconds(study, notebook, computes)
        where = "all corpora" if notebook.shared and not computes else study.name
        place = f"{self._started} of {self._count}"
        # In one piece, among threads.
        print(f"{notebook.path.name} on {where} ({place}, {left})\n", end="", flush=True)


def _expected_seconds(study: Study, notebook: Notebook, computes: bool) -> float:
    if not computes:
        return notebook.seconds.get("drawing", 1)
    sentences = study.treebank.sentences
    size = (len(sentences) / _SENTENCES + sentences["parses"].sum() / _PARSES) / 2
    runs = study.settings.folds / 10 * (1 + study.seeds) / 4
    return 1 + notebook.seconds.get("computing", 0) * size * runs
