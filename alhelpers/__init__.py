"""Ensemble-based active learning for parse selection (Osborne and Baldridge, 2004)."""

import warnings
from importlib.metadata import version
from types import ModuleType

from alhelpers import _released
from alhelpers.corpus.treebank import Treebank, read_treebank
from alhelpers.desk.annotator import Annotator
from alhelpers.desk.explanation import explain
from alhelpers.desk.suggestions import suggest
from alhelpers.errors import AlhelpersError
from alhelpers.parts import versioned
from alhelpers.report.comparison import compare
from alhelpers.selection.pool import Pool, whole_pool
from alhelpers.study.study import Study

# joblib renews a worker whose memory has grown. No work is lost, so it is nothing to warn of.
warnings.filterwarnings("ignore", "A worker stopped while some jobs were given to the executor")

__version__ = version("alhelpers")
__all__ = [
    "AlhelpersError",
    "Annotator",
    "Pool",
    "Study",
    "Treebank",
    "compare",
    "explain",
    "read_treebank",
    "suggest",
    "versioned",
    "whole_pool",
]


def __getattr__(name: str) -> ModuleType:
    return _released.forward(name)
