"""Time and memory of some work. Memory is the peak resident size of this process's whole tree."""

import compileall
import shutil
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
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


def copy_of(commit: str, folder: Path) -> Path:
    """With its Python compiled, as an installed package has it."""
    folder.mkdir(exist_ok=True)
    subprocess.run(["git", "archive", "-o", folder / "commit.tar", commit], check=True)
    shutil.unpack_archive(folder / "commit.tar", folder)
    compileall.compile_dir(folder, quiet=1)
    return folder
