"""Ensemble-based active learning for parse selection (Osborne and Baldridge, 2004)."""

from alhelpers.errors import AlhelpersError
from alhelpers.pool import Pool, whole_pool
from alhelpers.study import Study
from alhelpers.treebank import Treebank, read_treebank

__all__ = ["AlhelpersError", "Pool", "Study", "Treebank", "read_treebank", "whole_pool"]
