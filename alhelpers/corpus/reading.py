"""Whatever a user gives as a corpus, read."""

from pathlib import Path
from typing import TypeAlias

import pandas as pd

from alhelpers.corpus.base import Corpus
from alhelpers.corpus.candidates import read_candidates
from alhelpers.corpus.rows import is_table
from alhelpers.corpus.treebank import read_treebank

Source: TypeAlias = str | Path | pd.DataFrame | Corpus


def as_corpus(source: Source, grammar: str | Path = "") -> Corpus:
    if isinstance(source, Corpus):
        return source
    if isinstance(source, pd.DataFrame) or is_table(source):
        return read_candidates(source)
    return read_treebank(source, grammar)
