"""Time and memory of some work. Memory is the peak resident size of this process's whole tree."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil


def watch(work: Callable[[], Any]) -> tuple[Any, float, float]:
    """The result of `work`, its seconds, and its peak memory in GB."""
    peak, done, me = 0, threading.Event(), psutil.Process()

    def sample() -> None:
        nonlocal peak
        while not done.wait(0.2 if peak else 0):
            with suppress(psutil.Error):
                peak = max(peak, sum(p.memory_info().rss for p in [me, *me.children(True)]))

    threading.Thread(target=sample, daemon=True).start()
    start = time.perf_counter()
    result = work()
    done.set()
    return result, time.perf_counter() - start, max(peak, me.memory_info().rss) / 1e9
