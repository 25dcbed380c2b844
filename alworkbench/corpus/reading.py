"""Whatever a user gives as a corpus, read."""

from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from alworkbench.corpus.base import Corpus
from alworkbench.corpus.tables.candidates import read_candidates
from alworkbench.corpus.tables.rows import is_table
from alworkbench.corpus.treebank import read_treebank

Source: TypeAlias = str | Path | pd.DataFrame | Corpus


def as_corpus(source: Source, grammar: str | Path = "", **columns: Any) -> Corpus:
    """`columns` are for `read_candidates`."""
    if isinstance(source, Corpus):
        return source
    if isinstance(source, pd.DataFrame) or is_table(source):
        return read_candidates(source, **columns)
    return read_treebank(source, grammar)
