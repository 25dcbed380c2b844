"""The one progress bar. It stays hidden if the work is quick, and goes when that is done."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(
    steps: Iterable[T], what: str, total: int | None = None, unit: str = "it", delay: float = 2
) -> Iterable[T]:
    return tqdm(steps, what, total, leave=False, unit=unit, delay=delay, miniters=1)
