"""Inference on a corpus's largest forest and on multiples of it, beside a plain recursion."""

import argparse
import math
import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from alhelpers import read_treebank
from alworkbench.corpus.forests import ROOT, RULE, Edge, Forest, stream_forests
from alworkbench.experts.forests import inference
from alworkbench.experts.forests.hypergraph import Hypergraph
from alworkbench.experts.forests.unfolding import unfold
from alworkbench.experts.lists import without_collection


def repeated(forest: Forest, times: int) -> dict[int, Edge]:
    """The edges of one sentence that has the forest's words so many times over."""
    top = forest.roots[0]
    keys, words = 1 + max(forest.edges), max(edge.end for edge in forest.edges.values())
    edges, whole = {}, -1
    for k in range(times):
        for key, edge in forest.edges.items():
            if edge.kind != ROOT:
                below, others = (tuple(k * keys + own for own in ids) for ids in edge[-2:])
                span = k * words + edge.start, k * words + edge.end
                edges[k * keys + key] = Edge(*edge[:3], *span, below, others)
        # One rule takes the place of each root, so that every edge stays within reach.
        first = -1 - len(edges)
        for n, root in enumerate(forest.roots):
            own = k * keys + root.daughters[0]
            daughters = (whole, own) if k else (own,)
            others = tuple(range(first - 1, first - len(forest.roots), -1)) if n == 0 else ()
            edges[first - n] = Edge("and", RULE, 1, 0, (k + 1) * words, daughters, others)
        whole = first
    return edges | {times * keys: top._replace(daughters=(whole,))}


def plain(edges_of: list[list[tuple]], scores: list[float]) -> tuple[float, list[float]]:
    @cache
    def inside(node: int) -> float:
        values = [scores[e] + sum(map(inside, tails)) for e, tails in edges_of[node]]
        best = max(values)
        return best + math.log(sum(math.exp(value - best) for value in values))

    log_z, marginals = inside(len(edges_of) - 1), [0.0] * len(scores)
    reached = [0.0] * (len(edges_of) - 1) + [1.0]
    for node in reversed(range(len(edges_of))):
        for e, tails in edges_of[node]:
            share = math.exp(scores[e] + sum(map(inside, tails)) - inside(node))
            marginals[e] = reached[node] * share
            for tail in tails:
                reached[tail] += marginals[e]
    return log_z, marginals


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    times = []
    for _ in range(repeats):
        start, result = time.process_time(), work()
        times.append(time.process_time() - start)
    return min(times), result


def as_lists(graph: Hypergraph) -> list[list[tuple]]:
    nodes = range(len(graph.first_edge) - 1)
    return [[(e, graph.tails_of(e)) for e in graph.edges_of(node).tolist()] for node in nodes]


@without_collection()
def measure(edges: dict[int, Edge], types: dict[str, str]) -> dict[str, float]:
    def prepare() -> Hypergraph:
        return unfold(Forest(edges), types, None)[0].graph

    unfolding, graph = timed(prepare)
    scores = np.random.default_rng(0).normal(size=graph.size)
    fast, (log_z, marginals) = timed(lambda: inference.marginals(graph, scores), 7)
    given = as_lists(graph), scores.tolist()
    slow, expected = timed(lambda: plain(*given), 2)
    assert np.isclose(log_z[0], expected[0]) and np.allclose(marginals, expected[1])
    tracemalloc.start()
    inference.marginals(prepare(), scores)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    sizes = {"edges": len(edges), "hyperedges": graph.size, "mb": peak / 1e6}
    return sizes | {"unfold_s": unfolding, "fast_s": fast, "plain_s": slow}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", required=True)
    parser.add_argument("--csv", help="also write the table here")
    arguments = parser.parse_args()
    sys.setrecursionlimit(5000)
    treebank = read_treebank(arguments.corpus)
    profiles = (treebank.profiles[name] for name in treebank.forests)
    each = ((forest, own.types) for own in profiles for _, forest in stream_forests(own))
    forest, types = max(each, key=lambda pair: len(pair[0].edges))
    table = pd.DataFrame(measure(repeated(forest, times), types) for times in (1, 3, 10)).round(4)
    print(table.to_string(index=False))
    print(f"speed-up: {(table['plain_s'] / table['fast_s']).min():.1f}")
    if arguments.csv:
        table.to_csv(arguments.csv, index=False)


if __name__ == "__main__":
    main()
