"""How far a run of notebooks has come, and about how long it still needs."""

import json
import time
from collections.abc import Iterable
from pathlib import Path

from alhelpers.study.study import Study

_PARSES = 27_000  # of `spanish`, on which a notebook's metadata gives its seconds
_SENTENCES = 750
_TRUST = 60.0  # seconds of work at which the measured pace counts as much as the expected one


class Progress:
    """Prints a line for each notebook."""

    def __init__(self, tasks: Iterable[tuple[Study, Path]]):
        self._waiting = {task: _expected_seconds(*task) for task in tasks}
        self._count, self._done, self._start = len(self._waiting), 0.0, time.monotonic()

    def starting(self, study: Study, notebook: Path) -> None:
        pace = (time.monotonic() - self._start + _TRUST) / (self._done + _TRUST)
        minutes = round(pace * sum(self._waiting.values()) / 60)
        left = f"about {minutes} min left" if minutes else "under a minute left"
        place = f"{self._count - len(self._waiting) + 1} of {self._count}"
        self._done += self._waiting.pop((study, notebook))
        # In one piece, among threads.
        print(f"{notebook.name} on {study.name} ({place}, {left})\n", end="", flush=True)


def _expected_seconds(study: Study, notebook: Path) -> float:
    seconds = json.loads(notebook.read_bytes())["metadata"].get("seconds", {})
    drawing, computing = seconds.get("drawing", 2), seconds.get("computing", 0)
    if study.stored:
        return drawing
    sentences = study.treebank.sentences
    size = (len(sentences) / _SENTENCES + sentences["parses"].sum() / _PARSES) / 2
    return drawing + computing * size * study.settings.folds / 10 * (1 + study.seeds) / 4
