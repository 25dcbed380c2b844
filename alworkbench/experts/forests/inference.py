"""Exact inference on packed forests, with no listing of trees.

A tree scores the sum of its hyperedges' scores. One recursion, `inside`, gives log Z, the best
score or the count, as its semiring is changed (Goodman, 1999). It leaves each hyperedge's share of
its node, from which `outside` and `best_first` work downwards. A score of -inf, or a count of 0,
rules a hyperedge out, which is how decisions are applied.
"""

import heapq
from collections.abc import Iterator
from functools import cache
from itertools import count

import numpy as np
from numpy import ndarray

from alhelpers.numerics.arithmetic import kernel
from alworkbench.experts.forests.hypergraph import Hypergraph

SUM, BEST, COUNT = range(3)  # the semirings: (log-sum-exp, +), (max, +) and (+, ×)
_TIE = 1e-9  # equal scores may differ in the order of their sums
_EXACT = 2**53  # floats count no further


@kernel
def _inside(graph: Hypergraph, semiring: int, totals: ndarray, values: ndarray) -> None:
    first_edge, first_tail, tails, _ = graph
    for node in range(len(totals)):
        start, end = np.uint32(first_edge[node]), np.uint32(first_edge[node + 1])
        best = -np.inf
        for edge in range(start, end):
            value = values[edge]
            for k in range(np.uint32(first_tail[edge]), np.uint32(first_tail[edge + 1])):
                below = totals[np.uint32(tails[k])]
                value = value * below if semiring == COUNT else value + below
            values[edge], best = value, max(best, value)
        if semiring == BEST:
            totals[node] = best
            for edge in range(start, end):
                values[edge] = values[edge] - best if best > -np.inf else best
            continue
        total = 0
        for edge in range(start, end):
            if semiring == SUM:  # most nodes have one hyperedge, and need no exp or log
                values[edge] = 1.0 if values[edge] == best else np.exp(values[edge] - best)
            total += values[edge]
        if semiring == SUM:
            totals[node] = best if total == 1 else best + np.log(total)
        else:
            totals[node] = total
        for edge in range(start, end):
            values[edge] = values[edge] / total if total else 0


def inside(graph: Hypergraph, scores: ndarray, semiring: int = SUM) -> tuple[ndarray, ndarray]:
    """Each sentence's total, and each hyperedge's share of its node's.

    Under `BEST`, that share is by how much it falls short of the node's best: 0 or less.
    """
    totals, shares = np.empty(len(graph.first_edge) - 1), np.array(scores, float)
    if shares.shape != (graph.size,):  # the kernels do not check bounds
        raise ValueError(f"{graph.size} hyperedges have {shares.size} scores")
    _inside(graph, semiring, totals, shares)
    return totals[graph.roots], shares


@kernel
def outside(graph: Hypergraph, shares: ndarray) -> ndarray:
    """The marginals: for each hyperedge, the share of its sentence's trees that have it."""
    first_edge, first_tail, tails, roots = graph
    reached, marginals = np.zeros(len(first_edge) - 1), np.empty(len(shares))
    reached[roots] = 1.0
    for node in range(len(reached) - 1, -1, -1):
        for edge in range(np.uint32(first_edge[node]), np.uint32(first_edge[node + 1])):
            marginals[edge] = marginal = reached[node] * shares[edge]
            for k in range(np.uint32(first_tail[edge]), np.uint32(first_tail[edge + 1])):
                reached[np.uint32(tails[k])] += marginal
    return marginals


def marginals(graph: Hypergraph, scores: ndarray) -> tuple[ndarray, ndarray]:
    """Each sentence's log Z, and each hyperedge's probability."""
    log_z, shares = inside(graph, scores)
    return log_z, outside(graph, shares)


def count_trees(graph: Hypergraph, allowed: ndarray) -> tuple[int, ndarray]:
    """One sentence's trees that have only `allowed` hyperedges, and the shares for `outside`."""
    (total,), shares = inside(graph, allowed, COUNT)
    if total < _EXACT:
        return int(total), shares
    totals, values = np.empty(graph.roots[0] + 1, object), allowed.astype(int).astype(object)
    _inside.py_func(graph, COUNT, totals, values)  # the same, on Python's unbounded integers
    return totals[-1], values.astype(float)


def ties(graph: Hypergraph, shortfalls: ndarray) -> tuple[ndarray, ndarray]:
    """How many of each sentence's trees tie for first, and the shares for `outside`."""
    return inside(graph, shortfalls >= -_TIE, COUNT)


def best_first(graph: Hypergraph, scores: ndarray) -> Iterator[tuple[float, tuple[int, ...]]]:
    """One sentence's trees from the best down: the score, and the hyperedges in preorder.

    Taking the best hyperedge everywhere below a node loses nothing. So each tree is a better one
    with one hyperedge exchanged for its next rival, and the best taken from there on.
    """
    (best,), shortfalls = inside(graph, scores, BEST)

    @cache
    def ranked(node: int) -> list[int]:
        edges = graph.edges_of(node)
        edges = edges[shortfalls[edges] > -np.inf]
        return edges[np.argsort(-shortfalls[edges], kind="stable")].tolist()

    order = count()
    heap: list[tuple] = [(-best, 0, (), graph.roots.tolist(), 0)] if best > -np.inf else []
    while heap:
        loss, _, path, pending, rank = heapq.heappop(heap)
        while pending:
            edge, *rival = ranked(pending[0])[rank : rank + 2]
            if rival:
                worse = loss + shortfalls[edge] - shortfalls[rival[0]]
                heapq.heappush(heap, (worse, next(order), path, pending, rank + 1))
            path, pending, rank = (*path, edge), graph.tails_of(edge) + pending[1:], 0
        yield -loss, path
