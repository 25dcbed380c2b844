"""Predicting what a sentence will cost, from the costs paid so far."""

import re

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import nnls
from scipy.sparse.linalg import lsqr

from alhelpers.numerics.arithmetic import log, logs
from alhelpers.selection import Pool

# The symbols are those of docs/methods.md.
_RIDGE = 1.5  # λ
_WORD_SCALE = 0.1**0.5  # ω: a word's weight is shrunk harder than that of length
_FLOOR = 1.5  # c₀: or a few wrongly cheap sentences would look like bargains
_PRIOR_SENTENCES = 20  # n₀: what the mean time counts as
_LEAST_SHARE = 0.25  # ρ: of the mean time


def expected_costs(pool: Pool, words: bool = True) -> np.ndarray:
    """The cost of every row of `pool.sentences`, by ridge regression.

    It corrects a first guess from log(parses), length and the words. The guess is that each
    decision leaves a quarter of the parses, or, for a cost in another unit, the mean so far.
    """
    if pool.unit == "seconds":
        return expected_seconds(pool)
    if pool.unit == "decisions":
        guess = 1 + logs(pool.sentences["parses"].to_numpy(float, copy=True)) / log(4.0)
        floor = _FLOOR
    elif len(pool.paid):
        guess, floor = np.full(len(pool.sentences), pool.paid.mean()), pool.paid.min()
    else:
        guess, floor = np.ones(len(pool.sentences)), 1.0
    if not len(pool.paid):
        return np.maximum(guess, floor)
    if (key := f"cost predictors {words}") not in pool.memo:
        pool.memo[key] = _predictors(pool.sentences, words)
    x, annotated = pool.memo[key], pool.ensemble.sentences
    error = pool.paid - guess[annotated]
    # Long doubles keep `lsqr` out of BLAS, whose sums differ from processor to processor.
    target = (error - error.mean()).astype(np.longdouble)
    weights = lsqr(x[annotated], target, _RIDGE**0.5, atol=1e-3, btol=1e-3)[0].astype(float)
    return np.maximum(guess + error.mean() + x @ weights, floor)


def expected_seconds(pool: Pool) -> np.ndarray:
    """a + b log(parses) + c words, with none of a, b and c below 0, fitted to the seconds paid.

    Times are far noisier than decisions, so single words get no weight. The mean so far counts as
    one more batch, which keeps the first rounds steady, and nothing is expected to be nearly free.
    """
    parses, length = (
        pool.sentences[column].to_numpy(float, copy=True) for column in ("parses", "length")
    )
    x = np.column_stack([np.ones(len(parses)), logs(parses), length])
    if not pool.paid.sum():
        return np.ones(len(x))
    mean, prior = pool.paid.mean(), np.sqrt(_PRIOR_SENTENCES / len(x))
    known = np.vstack([x[pool.ensemble.sentences], prior * x])
    weights, _ = nnls(known, np.append(pool.paid, np.full(len(x), prior * mean)))
    # Rounded, since the solver's last digits differ from processor to processor.
    return np.maximum((x * weights.round(6)).sum(axis=1), _LEAST_SHARE * mean)


def _predictors(sentences: pd.DataFrame, words: bool) -> sparse.csr_array:
    size = np.column_stack(
        [logs(sentences["parses"].to_numpy(float, copy=True)), sentences["length"]]
    )
    size = (size - size.mean(axis=0)) / np.maximum(size.std(axis=0), 1e-9)
    blocks = [sparse.csr_array(np.column_stack([size, np.full(len(size), 3.0)]))]
    if words:
        index: dict[str, int] = {}
        cells = [
            (row, index.setdefault(token, len(index)))
            for row, text in enumerate(sentences["text"])
            for token in re.findall(r"\w+|[^\w\s]", text.lower())
        ]
        places = np.array(cells, int).reshape(-1, 2).T
        counts = (np.full(len(cells), _WORD_SCALE), tuple(places))
        blocks.append(sparse.csr_array(counts, (len(size), len(index))))
    return sparse.hstack(blocks, format="csr")
