"""Our selection methods: the most expected benefit to the pool for each decision spent.

`frugal` expects the recorded annotator, and `thrift` the assisted one. docs/frugal.md and
docs/thrift.md derive their scores. The constants were tuned on English alone.
"""

from functools import partial

import numpy as np
from numpy import ndarray

from alhelpers.features.encoded import Encoded
from alhelpers.features.local import Local
from alhelpers.models.distribution import CALIBRATED, Distribution
from alhelpers.models.ensemble import Ensemble
from alhelpers.models.kernels import kernel
from alhelpers.selection.ambiguity import ambiguities_of
from alhelpers.selection.cost_model import expected_costs
from alhelpers.selection.pool import Method, Pool, whole_pool

POWER = 0.5  # the three models share much evidence, so their plain product is overconfident
_EVIDENCE = 5.0  # how much one annotation settles, per unit of variance
_IN_BATCH = 15.0  # the same for a pick whose answer is still to come, which spreads the batch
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
    method = partial(_frugal, cost, words, tempered, common, diverse)
    return whole_pool(method) if everything else method


def make_thrift(
    cost: bool = True,
    tempered: bool = True,
    common: bool = True,
    diverse: bool = True,
    everything: bool = True,
) -> Method:
    """The method, or one with a part switched off for the ablation."""
    method = partial(_thrift, cost, tempered, common, diverse)
    return whole_pool(method) if everything else method


def assisted_costs(belief: Distribution) -> ndarray:
    """The decisions that each sentence will take: one to accept, and about one for each nat."""
    return 1 + belief.entropy()


def believe(ensemble: Ensemble, rows: ndarray, power: float = 0) -> Distribution:
    """The product, raised to `power`: by default to that which makes it calibrated."""
    singles = [ensemble.predict(name, rows) for name in ensemble.matrices]
    return ensemble.product(singles, power or ensemble.calibration)


def _frugal(
    cost: bool, words: bool, tempered: bool, common: bool, diverse: bool, pool: Pool
) -> ndarray:
    belief = believe(pool.ensemble, np.arange(len(pool.sentences)), POWER if tempered else 1.0)
    worth = 1 - belief.top()  # the chance that the top parse is wrong
    if cost:
        expected = expected_costs(pool, words)
        worth /= expected * np.sqrt(expected)  # the power 1.5, rounded alike everywhere
    return _by_benefit(pool, belief, worth, common, diverse)


def _thrift(cost: bool, tempered: bool, common: bool, diverse: bool, pool: Pool) -> ndarray:
    other = any(isinstance(matrix, Encoded | Local) for matrix in pool.ensemble.matrices.values())
    power = pool.ensemble.calibration if other else CALIBRATED  # for the paper's three experts
    belief = believe(pool.ensemble, np.arange(len(pool.sentences)), power if tempered else 1.0)
    worth = 1 - belief.top()
    if cost:
        worth /= np.sqrt(assisted_costs(belief))
    return _by_benefit(pool, belief, worth, common, diverse)


def _by_benefit(
    pool: Pool, belief: Distribution, worth: ndarray, common: bool, diverse: bool
) -> ndarray:
    """Scores that pick a batch greedily, by each row's `worth` times its benefit to the pool."""
    ensemble = pool.ensemble
    if "ambiguities" not in pool.memo:
        pool.memo["ambiguities"] = ambiguities_of(ensemble.first)
    ambiguities = pool.memo["ambiguities"]
    variance = ambiguities.variances(belief)
    cells = variance.indptr, variance.indices, variance.data
    precision = 1 / ambiguities.matrix.size.astype(float)
    _add_rows(*cells, ensemble.sentences[ensemble.taught], _EVIDENCE, precision)
    demand = np.zeros(len(precision))
    _add_rows(*cells, pool.unannotated, 1.0, demand)

    def gain(rows: np.ndarray) -> np.ndarray:
        doubt, others = _doubts(*cells, rows, precision, demand)
        benefit = np.maximum(others, 1e-9) if common else doubt
        return worth[rows] * benefit / np.sqrt(1 + doubt)

    first = gain(pool.candidates)
    places = np.lexsort((pool.rng.random(len(first)), -first))[: _SHORTLIST * pool.batch]
    shortlist = pool.candidates[places]
    scores, ceiling = np.zeros(len(first)), np.inf
    for _ in range(min(pool.batch, len(places))):
        gains = gain(shortlist)
        best = np.argmax(np.where(scores[places] > 0, -1, gains))
        scores[places[best]] = ceiling = np.clip(gains[best], 1e-300, ceiling)
        if diverse:
            _add_rows(*cells, shortlist[[best]], _IN_BATCH, precision)
    return scores


@kernel
def _add_rows(
    starts: ndarray, columns: ndarray, variance: ndarray, rows: ndarray, by: float, sums: ndarray
) -> None:
    for row in rows:
        for k in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            sums[np.uint32(columns[k])] += by * variance[k]


@kernel
def _doubts(
    starts: ndarray,
    columns: ndarray,
    variance: ndarray,
    rows: ndarray,
    precision: ndarray,
    demand: ndarray,
) -> tuple[ndarray, ndarray]:
    """Each row's own doubt, and how much its annotation would lower that of the other rows."""
    doubt, others = np.zeros(len(rows)), np.zeros(len(rows))
    for i, row in enumerate(rows):
        own = shared = 0.0
        for k in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            column = np.uint32(columns[k])
            unsettled = 1 / precision[column]
            own += variance[k] * unsettled
            shared += variance[k] * (demand[column] - variance[k]) * unsettled * unsettled
        doubt[i], others[i] = own, shared
    return doubt, others


frugal = make_frugal()
thrift = make_thrift()
