"""Selection methods: which sentences should be annotated next?

A `Method` is a function from a `Pool` to a score for each candidate. `paper` has the paper's
methods, and `benefit` has ours.
"""

from alhelpers.selection.benefit import frugal, make_frugal, make_thrift, thrift
from alhelpers.selection.guard import guarded
from alhelpers.selection.paper import (
    METHODS,
    kl_to_the_mean,
    least_ambiguous,
    longest,
    lowest_best_probability,
    most_ambiguous,
    random,
    sequential,
    shortest,
    uncertainty,
    vote_entropy,
)
from alhelpers.selection.pool import Method, Pool, whole_pool

__all__ = [
    "METHODS",
    "Method",
    "Pool",
    "frugal",
    "guarded",
    "kl_to_the_mean",
    "least_ambiguous",
    "longest",
    "lowest_best_probability",
    "make_frugal",
    "make_thrift",
    "most_ambiguous",
    "random",
    "sequential",
    "shortest",
    "thrift",
    "uncertainty",
    "vote_entropy",
    "whole_pool",
]
