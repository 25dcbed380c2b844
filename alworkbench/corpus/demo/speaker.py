"""A random speaker of the demo grammar. Its habits are what a parse ranker can learn."""

from random import Random

from alhelpers.parses.trees import Tree
from alworkbench.corpus.demo.grammar import LEXICON, leaf

# The (preposition, class of its noun) of adjuncts. The two lists overlap, so some doubt remains.
_OF_VERBS = [("time", "time")] * 3 + [("with", "tool")] * 3 + [("place", "place")] * 2
_OF_NOUNS = [("source", "place")] * 3 + [("with", "thing")] * 3 + [("place", "place")]


class Speaker:
    def __init__(self, rng: Random) -> None:
        self.rng = rng

    def sentence(self) -> Tree:
        """The intended tree of a new sentence, without spans."""
        if self._chance(0.2):
            return Tree("imperative", (self._verb_phrase(),))
        subject = self._word("pron_le") if self._chance(0.6) else self._phrase("person", 1)
        return Tree("subj-head", (subject, self._verb_phrase()))

    def _chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def _word(self, kind: str) -> Tree:
        words = LEXICON[kind][1].split()
        return leaf(kind, self.rng.choices(words, [1 / (k + 2) for k in range(len(words))])[0])

    def _coordinate(self, kind: str, first: Tree, last: Tree) -> Tree:
        return Tree(f"{kind}-coord", (first, Tree(f"conj-{kind}", (self._word("conj_le"), last))))

    def _verb_phrase(self, depth: int = 0) -> Tree:
        tree = self._word("v_intrans_le")
        if self._chance(0.85):
            complement = self._phrase(self.rng.choice(["thing", "thing", "person"]), depth)
            tree = Tree("verb-comp", (self._word("v_trans_le"), complement))
        if self._chance(0.55 / (1 + depth)):
            tree = Tree("verb-adjunct", (tree, self._adjunct(_OF_VERBS)))
        if not depth and self._chance(0.15):
            tree = self._coordinate("vp", tree, self._verb_phrase(1))
        return tree

    def _adjunct(self, habits: list[tuple[str, str]]) -> Tree:
        sense, kind = self.rng.choice(habits)
        return Tree("prep-comp", (self._word(f"p_{sense}_le"), self._phrase(kind, 2)))

    def _phrase(self, kind: str, depth: int) -> Tree:
        noun = self._word(f"n_{kind}_le")
        if self._chance(0.25):
            modifier = self._word("n_stuff_le" if kind in ("thing", "tool") else "n_place_le")
            if self._chance(0.25):
                modifier = Tree("adj-noun", (self._word("adj_le"), modifier))
            noun = Tree("compound", (modifier, noun))
        if not depth and self._chance(0.1):
            noun = self._coordinate("noun", noun, self._word(f"n_{kind}_le"))
        if self._chance(0.2):
            noun = Tree("adj-noun", (self._word("adj_le"), noun))
        if self._chance(0.35 / (1 + 2 * depth)):
            noun = Tree("noun-adjunct", (noun, self._adjunct(_OF_NOUNS)))
        if self._chance(0.15):
            return Tree("bare-np", (noun,))
        tree = Tree("det-noun", (self._word("det_le"), noun))
        if not depth and self._chance(0.1):
            tree = self._coordinate("np", tree, self._phrase(kind, 1))
        return tree
