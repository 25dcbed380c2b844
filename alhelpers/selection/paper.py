"""The selection methods of Osborne and Baldridge (2004), sections 4 and 5.3."""

from functools import partial

import numpy as np

from alhelpers.errors import AlhelpersError
from alhelpers.models.distribution import Distribution
from alhelpers.models.kernels import logs
from alhelpers.selection.pool import Method, Pool, whole_pool


def random(pool: Pool) -> np.ndarray:
    return np.zeros(len(pool.candidates))


def uncertainty(model: str) -> Method:
    """Uncertainty sampling: the entropy of `model`, or tree entropy (Hwa, 2000)."""
    return partial(_entropy, model)


def _entropy(model: str, pool: Pool) -> np.ndarray:
    return pool.predict(model).entropy()


def lowest_best_probability(model: str) -> Method:
    """The sentences whose top parse `model` is least sure of."""
    return partial(_doubt, model)


def _doubt(model: str, pool: Pool) -> np.ndarray:
    return -pool.predict(model).top()


def vote_entropy(pool: Pool) -> np.ndarray:
    """Fixed query-by-committee (Argamon-Engelson and Dagan, 1999)."""
    # One draw serves all members, or parses that none can tell apart would pass for disagreement.
    members = pool.committee()
    priority = pool.rng.random(members[0].size)
    votes = np.array([member.best(priority) for member in members])
    agreeing = np.sort((votes[:, None] == votes[None]).mean(axis=0), axis=0)
    most = np.clip(pool.parses, 2.0, max(len(votes), 2))
    return -np.mean([logs(share) for share in agreeing], axis=0) / logs(most)


def kl_to_the_mean(pool: Pool) -> np.ndarray:
    """The members' mean divergence from their mean (McCallum and Nigam, 1998)."""
    members = pool.committee()
    if not isinstance(members[0], Distribution):
        raise AlhelpersError("kl-mean needs listed parses, and some forests here are too large.")
    log_mean = logs(np.mean([member.p for member in members], axis=0))
    return np.mean([m.sum(m.p * (m.log_p - log_mean)) for m in members], axis=0)


def longest(pool: Pool) -> np.ndarray:
    return pool.length


def shortest(pool: Pool) -> np.ndarray:
    return -pool.length


def most_ambiguous(pool: Pool) -> np.ndarray:
    return pool.parses


def least_ambiguous(pool: Pool) -> np.ndarray:
    return -pool.parses


def _earliest(pool: Pool) -> np.ndarray:
    return -pool.candidates


sequential = whole_pool(_earliest)
METHODS: dict[str, Method] = {
    "us-config": uncertainty("config"),
    "us-ngram": uncertainty("ngram"),
    "us-conglom": uncertainty("conglom"),
    "us-product": uncertainty("product"),
    "lbp-config": lowest_best_probability("config"),
    "lbp-product": lowest_best_probability("product"),
    "qbc": vote_entropy,
    "kl-mean": kl_to_the_mean,
    "random": random,
    "longest": longest,
    "shortest": shortest,
    "most-ambiguous": most_ambiguous,
    "least-ambiguous": least_ambiguous,
    "sequential": sequential,
}
