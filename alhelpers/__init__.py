"""Ensemble-based active learning for parse selection (Osborne and Baldridge, 2004)."""

from alhelpers.annotator import Annotator
from alhelpers.errors import AlhelpersError
from alhelpers.explanation import explain
from alhelpers.pool import Pool, whole_pool
from alhelpers.study import Study
from alhelpers.suggestions import suggest
from alhelpers.treebank import Treebank, read_treebank

__all__ = [
    "AlhelpersError",
    "Annotator",
    "Pool",
    "Study",
    "Treebank",
    "explain",
    "read_treebank",
    "suggest",
    "whole_pool",
]
