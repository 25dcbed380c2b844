"""A packed forest before a replayed annotator."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from alworkbench.corpus.annotations import Decision
from alworkbench.experts.forests.distribution import ForestDistribution
from alworkbench.experts.forests.inference import best_first


class ForestRecord(NamedTuple):
    """One sentence's recorded decisions."""

    decisions: list[Decision]

    def task(self, gold: Any, cost: int, belief: Any, rng: np.random.Generator) -> "ForestTask":
        return ForestTask(gold, cost, belief, rng, self.decisions)


@dataclass(frozen=True)
class Trees:
    """Those of a forest that have only these sites. It stands where a list has a mask."""

    sites: np.ndarray

    def __and__(self, other: "Trees") -> "Trees":
        return Trees(self.sites & other.sites)

    def __getitem__(self, tree: frozenset[int]) -> bool:
        return bool(self.sites[list(tree)].all())


class ForestTask:
    """A `Task` for `recorded`, `assisted` and `in_order`. A tree is the set of its sites."""

    def __init__(
        self,
        gold: Any,
        cost: int,
        belief: ForestDistribution,
        rng: np.random.Generator,
        record: list[Decision],
    ):
        (self._forest,), self.cost = belief.forests, cost
        self._scores = belief.scores + 1e-9 * rng.random(belief.size)  # ties are drawn
        self.gold = self._tree(self._forest.path_of(gold))
        # A decision that rules out the preferred tree was made on other parses.
        kept = (Trees(self._forest.keeping(decision)) for decision in record)
        self.decisions = [trees for trees in kept if trees[self.gold]]

    def all_parses(self) -> Trees:
        return Trees(np.ones(len(self._forest.spans), bool))

    def best(self, left: Trees) -> frozenset[int]:
        scores = np.where(left.sites[self._forest.site], self._scores, -np.inf)
        return self._tree(next(best_first(self._forest.graph, scores))[1])

    def _tree(self, path: Any) -> frozenset[int]:
        return frozenset(self._forest.site[list(path)].tolist())
