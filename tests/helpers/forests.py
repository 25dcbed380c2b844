"""Random packed forests, each with a plain list of its trees, and profiles that hold them."""

from itertools import pairwise, product
from random import Random

import numpy as np

from alhelpers.parses.trees import Tree, retyped
from alworkbench.corpus import writing
from alworkbench.corpus.annotations import Decision
from alworkbench.corpus.discriminants import chains
from alworkbench.experts.encoder.pretrained import Encoder

EDGE = "*e-id *parse-id $e-label e-type e-status e-start e-end $e-daughters $e-alternates"
SCHEMA = {**writing.SCHEMA, "edge": writing.declare(EDGE)}


class RandomForest:
    def __init__(self, rng, words):
        self.rng, self.rows, self.trees_of, self.hosts = rng, [], {}, {}
        self.tokens = [self.add(f'token [ +FORM "w{k}" ]', 0, k, k + 1) for k in range(words)]
        self.trees = []
        for root in ("root", "frag")[: rng.randint(1, 2)]:
            top = self.phrase(0, words, root)
            self.add(root, 4, 0, words, [top])
            self.trees += [Tree(root, (tree,)) for tree in self.trees_of[top]]

    def add(self, label, kind, start, end, daughters=()):
        row = {"e-id": len(self.rows) + 1, "e-label": label, "e-type": kind, "e-status": 1}
        self.rows.append(row | {"e-start": start, "e-end": end, "e-daughters": listed(daughters)})
        if kind == 1:
            form = " ".join(f"w{k}" for k in range(start, end))
            self.trees_of[len(self.rows)] = [Tree(label, (), start, end, form, label)]
        elif kind == 3:
            below = product(*(self.trees_of[daughter] for daughter in daughters))
            self.trees_of[len(self.rows)] = [Tree(label, row, start, end) for row in below]
        return len(self.rows)

    def phrase(self, start, end, kind="x"):
        if (start, end, kind) not in self.hosts:
            ways = range(self.rng.randint(1, 2))
            host, *others = (self.way(start, end, f"{kind}{k}") for k in ways)
            self.rows[host - 1]["e-alternates"] = listed(others)
            for other in others:
                self.rows[other - 1]["e-status"] = 5
                self.trees_of[host] += self.trees_of[other]
            self.hosts[start, end, kind] = host
        return self.hosts[start, end, kind]

    def way(self, start, end, name):
        if end - start == 1 or (end - start == 2 and self.rng.random() < 0.3):
            entry = self.add(
                f"entry{self.rng.randint(1, 99)}", 1, start, end, self.tokens[start:end]
            )
            return self.add(f"unary-{name}", 3, start, end, [entry])
        middle = self.rng.randrange(start + 1, end)
        daughters = [self.phrase(start, middle), self.phrase(middle, end)]
        return self.add(f"hd-{name}", 3, start, end, daughters)


class RichForest(RandomForest):
    """With rival entries, stacks of unary rules, and rules of three daughters."""

    def way(self, start, end, name):
        draw = self.rng.random()
        if draw < 0.3 and name.count("'") < 4:
            below = self.phrase(start, end, name[:-1] + "''")
            return self.add(f"unary-{name[-1]}{self.rng.randrange(2)}", 3, start, end, [below])
        if end - start == 1 or (end - start == 2 and draw < 0.4):
            entry = f"entry{self.rng.randrange(3)}{end - start}{name[-1]}"
            return self.add(entry, 1, start, end, self.tokens[start:end])
        cuts = self.rng.sample(range(start + 1, end), 2 if draw > 0.85 and end - start > 2 else 1)
        daughters = [self.phrase(*span) for span in pairwise([start, *sorted(cuts), end])]
        return self.add(f"hd-{name[-1]}{self.rng.randrange(2)}", 3, start, end, daughters)


TYPES = {f"entry{a}{b}{c}": f"type{a}{b}" for a, b, c in product("012", "12", "01")}


def rich(seed, least=2, most=500):
    rng = Random(seed)
    while True:
        forest = RichForest(rng, rng.randint(2, 5) if least < 500 else rng.randint(6, 7))
        if least <= len(forest.trees) <= most and len(set(forest.trees)) == len(forest.trees):
            return forest


def taste(tree):
    """An annotator's, which a ranker can learn."""
    return sum(("1" in node.label[-2:]) + 0.01 * len(node.label) for node in tree.nodes())


def write_types(folder):
    (folder / "lexical-types.tsv").write_text("".join(f"{e}\t{t}\n" for e, t in TYPES.items()))
    return folder


def meets(tree, kind, state, key, start, end):
    """FFTB's rule for a row of the `decision` table."""
    names = [node.label for node in chains(tree).get((start, end), [])]
    if kind == 7:
        return "@".join(names) == key
    return kind not in (2, 3) or (key in names) == (state in (1, 3))


def one_word(rules):
    """The edges of a forest with a tree for each of these numbers."""
    span = {"e-status": 1, "e-start": 0, "e-end": 1}
    edges = [("drips", 0, []), ("drip", 1, [1])]
    for k in rules:
        edges += [(f"rule{k}", 3, [2]), ("root", 4, [len(edges) + 1])]
    return [
        span | {"e-id": key, "e-label": label, "e-type": kind, "e-daughters": listed(daughters)}
        for key, (label, kind, daughters) in enumerate(edges, 1)
    ]


def listed(ids):
    return f"({' '.join(map(str, ids))})" if ids else ""


def udf(tree):
    if not tree.children:
        return f'(0 {tree.entry} 0 {tree.start} {tree.end} ("{tree.form}"))'
    node = tree.label if tree.start < 0 else f"0 {tree.label} 0 {tree.start} {tree.end}"
    return f"({node} {' '.join(map(udf, tree.children))})"


def write_forests(path, *sentences, shuffle=None, text="", first=1):
    """A sentence is its edge rows, its preferred derivation or None, and perhaps its decisions."""
    tables = {name: [] for name in SCHEMA}
    for number, (rows, preferred, *made) in enumerate(sentences, first):
        key = {"i-id": number, "parse-id": number, "t-version": 1, "result-id": 0}
        tables["item"].append(key | {"i-input": text or f"sentence {number}"})
        tables["parse"].append(key | {"readings": 0})
        tables["edge"] += [key | row for row in rows]
        if preferred:
            tables["result"].append(key | {"derivation": preferred})
            tables["tree"].append(key | {"t-active": 1})
            tables["preference"].append(key)
            columns = "d-state", "d-type", "d-key", "d-start", "d-end"
            for decision in made[0] if made else [(1,)]:
                row = dict(zip(columns, decision, strict=False))
                tables["decision"].append(key | {"t-version": -1} | row)
    if shuffle:
        shuffle(tables["edge"])
    writing.write_profile(path, tables, SCHEMA)
    return path


def annotated(forest):
    """With a decision for each chain of the preferred tree."""
    tree = max(forest.trees, key=taste)
    own = chains(retyped(tree, TYPES)).items()
    made = [Decision(1, 7, "@".join(node.label for node in chain), *span) for span, chain in own]
    return forest.rows, udf(tree), made


class MadeUp(Encoder):
    def encode(self, texts):
        return [np.random.default_rng(k).normal(size=(len(t[1]), 4)) for k, t in enumerate(texts)]
