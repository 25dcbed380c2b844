"""Our selection method: the most expected benefit to the pool for each decision spent.

docs/frugal.md derives the score. The constants were tuned on verbmobil alone.
"""

import numpy as np
from scipy import sparse

from alhelpers.ambiguity import distinct_columns, open_ambiguities
from alhelpers.cost_model import expected_costs
from alhelpers.distribution import product
from alhelpers.pool import Method, Pool, whole_pool

POWER = 0.5  # the three models share much evidence, so their plain product is overconfident
_EVIDENCE = 5.0  # how much one annotation settles, per unit of variance
_IN_BATCH = 15.0  # the same for a pick whose answer is still to come, which spreads the batch
_THRIFT = 1.5  # the power of the cost
_SHORTLIST = 15  # batches' worth of candidates that are scored again after each pick


def make_frugal(
    cost: bool = True,
    words: bool = True,
    tempered: bool = True,
    common: bool = True,
    diverse: bool = True,
    everything: bool = True,
) -> Method:
    """The method, or one with a part switched off for the ablation."""

    def frugal(pool: Pool) -> np.ndarray:
        ensemble, rows = pool.ensemble, np.arange(len(pool.sentences))
        experts = [ensemble.predict(name, rows) for name in ensemble.matrices]
        belief = product(experts, POWER if tempered else 1.0)
        worth = 1 - belief.max(belief.p)  # the chance that the top parse is wrong
        if cost:
            worth /= expected_costs(pool, words) ** _THRIFT
        if "ambiguities" not in pool.memo:
            pool.memo["ambiguities"] = distinct_columns(ensemble.matrices["config"])
        matrix = pool.memo["ambiguities"]
        variance = open_ambiguities(matrix, belief)
        precision = 1 / matrix.size + _EVIDENCE * (np.isin(rows, ensemble.sentences) @ variance)
        demand = np.isin(rows, pool.unannotated) @ variance if common else None

        first = (worth * _benefit(variance, precision, demand))[pool.candidates]
        ranked = np.lexsort((pool.rng.random(len(first)), -first))
        places = ranked[: _SHORTLIST * pool.batch]
        shortlist = pool.candidates[places]
        # The shortlist touches few columns, and the picks are much quicker on those alone.
        variance = variance[shortlist]
        columns, local = np.unique(variance.indices, return_inverse=True)
        variance = sparse.csr_array(
            (variance.data, local, variance.indptr), (len(places), len(columns))
        )
        precision, demand = precision[columns], None if demand is None else demand[columns]
        scores, ceiling = np.zeros(len(first)), np.inf
        for _ in range(min(pool.batch, len(places))):
            gain = worth[shortlist] * _benefit(variance, precision, demand)
            best = np.argmax(np.where(scores[places] > 0, -1, gain))
            scores[places[best]] = ceiling = np.clip(gain[best], 1e-300, ceiling)
            if diverse:
                precision += _IN_BATCH * variance[[best]].toarray()[0]
        return scores

    return whole_pool(frugal) if everything else frugal


def _benefit(
    variance: sparse.csr_array, precision: np.ndarray, demand: np.ndarray | None
) -> np.ndarray:
    """How much annotating each sentence would lower the doubt about the rest of the pool."""
    doubt = variance @ (1 / precision)
    if demand is None:
        return doubt / np.sqrt(1 + doubt)
    own = sparse.csr_array((variance.data**2, variance.indices, variance.indptr), variance.shape)
    others = variance @ (demand / precision**2) - own @ precision**-2.0
    return np.maximum(others, 1e-9) / np.sqrt(1 + doubt)


frugal = make_frugal()
ABLATIONS = {
    "no cost model": make_frugal(cost=False),
    "no words in the cost model": make_frugal(words=False),
    "no tempering": make_frugal(tempered=False),
    "no weight for common ambiguities": make_frugal(common=False),
    "no variety within a batch": make_frugal(diverse=False),
    "a subset of 500": make_frugal(everything=False),
}
