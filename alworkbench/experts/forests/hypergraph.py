"""A forest as arrays: a node has rival hyperedges, and a hyperedge has the nodes below it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Hypergraph(NamedTuple):
    """Of one sentence or many. A node comes after all those below it, so a root ends a sentence."""

    first_edge: np.ndarray  # per node, and one more
    first_tail: np.ndarray  # per hyperedge, and one more
    tails: np.ndarray
    roots: np.ndarray

    @property
    def size(self) -> int:
        """How many hyperedges it has."""
        return len(self.first_tail) - 1

    @property
    def bounds(self) -> np.ndarray:
        """Where each sentence's hyperedges start, and the last one's end."""
        return self.first_edge[np.append(0, self.roots + 1)]

    def edges_of(self, node: int) -> np.ndarray:
        return np.arange(self.first_edge[node], self.first_edge[node + 1])

    def tails_of(self, edge: int) -> list[int]:
        return self.tails[self.first_tail[edge] : self.first_tail[edge + 1]].tolist()


def join(graphs: Sequence[Hypergraph]) -> Hypergraph:
    pieces: list[list[np.ndarray]] = [[np.zeros(n, np.int32)] for n in (1, 1, 0, 0)]
    nodes = edges = tails = 0
    for graph in graphs:
        pieces[0].append(graph.first_edge[1:] + edges)
        pieces[1].append(graph.first_tail[1:] + tails)
        pieces[2].append(graph.tails + nodes)
        pieces[3].append(graph.roots + nodes)
        nodes += len(graph.first_edge) - 1
        edges += graph.size
        tails += len(graph.tails)
    return Hypergraph(*map(np.concatenate, pieces))
