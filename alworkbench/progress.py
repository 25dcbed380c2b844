"""The one progress bar. It stays hidden if the work is quick, and goes when that is done."""

import threading
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(
    steps: Iterable[T], what: str, total: int | None = None, unit: str = "it", delay: float = 2
) -> Iterator[T]:
    """Its clock runs on during a long step, so that nobody takes that for a hang."""
    total, done = len(steps) if isinstance(steps, Sized) else total, threading.Event()
    with tqdm(None, what, total, False, unit=unit, delay=delay, miniters=0, smoothing=0) as bar:

        def tick() -> None:
            while not done.wait(1):
                bar.update(0)

        threading.Thread(target=tick, daemon=True).start()
        try:
            for step in steps:
                yield step
                bar.update()
        finally:
            done.set()
