"""Ensemble-based active learning for parse selection (Osborne and Baldridge, 2004)."""

import warnings
from importlib.metadata import version
from types import ModuleType

from alhelpers import _released
from alhelpers.corpus.treebank import Treebank, read_treebank
from alhelpers.desk.annotator import Annotator
from alhelpers.desk.auditing import audit
from alhelpers.desk.explanation import explain
from alhelpers.desk.export import export_mem
from alhelpers.desk.merging import merge
from alhelpers.desk.suggestions import suggest
from alhelpers.errors import AlhelpersError
from alhelpers.models.ranker import Ranker, train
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
    "Ranker",
    "Study",
    "Treebank",
    "audit",
    "compare",
    "explain",
    "export_mem",
    "merge",
    "read_treebank",
    "suggest",
    "train",
    "versioned",
    "whole_pool",
]


def __getattr__(name: str) -> ModuleType:
    return _released.forward(name)
