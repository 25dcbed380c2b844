"""A batch's parses, read while its first sentence is annotated."""

from concurrent.futures import Future, ThreadPoolExecutor

import pandas as pd

from alhelpers.parses.parse import Parse
from alworkbench.corpus import Treebank

_READER = ThreadPoolExecutor(1)


class Prefetched:
    """By row of `items`. Each reading passes over a whole table, so a batch's go together."""

    def __init__(self, treebank: Treebank, items: pd.DataFrame):
        self._treebank, self._items = treebank, items
        self._parses: dict[int, list[Parse]] = {}
        self._reading: Future | None = None

    def __getitem__(self, row: int) -> list[Parse]:
        return self._parses[row]

    def fetch(self, rows: list[int]) -> None:
        """Have the first row's parses at hand, and begin to read the others'."""
        if rows[0] not in self._parses:
            self.wait()
        if rows[0] not in self._parses:
            self._parses |= self._read(rows[:1])
        if not self._reading and (rest := [row for row in rows if row not in self._parses]):
            self._reading = _READER.submit(self._read, rest)

    def wait(self) -> None:
        if self._reading:
            reading, self._reading = self._reading, None
            self._parses |= reading.result()

    def clear(self) -> None:
        self._parses.clear()

    def _read(self, rows: list[int]) -> dict[int, list[Parse]]:
        sentences = self._treebank.results(self._items.loc[rows], tokens=True)
        return {row: [Parse(result) for result in results] for row, results in sentences}
