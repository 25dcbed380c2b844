"""The paper's three feature sets: three views of one parse (section 2.3).

A feature set is a function from a parse to names, and a name counts once each time that it is
given. `config` and `ngram` see the derivation, and `conglom` sees the phrase structure and the
semantics. `count` turns any of them into the sparse matrix that a model learns from.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, combinations, repeat

import numpy as np
from delphin import tsdb
from scipy import sparse

from alhelpers.models import Counts
from alhelpers.parses.dependencies import Graph, dependencies
from alhelpers.parses.parse import MRSS, Parse, unescape
from alhelpers.parses.semantics import Semantics, read_semantics
from alhelpers.parses.trees import Tree

FeatureSet = Callable[[Parse], Iterable[str] | Mapping[str, float]]  # a mapping gives values
remembered = lru_cache(2**15)  # the same few local structures recur throughout a corpus


def config(parse: Parse) -> list[str]:
    """Local configurations of the derivation (section 2.3; Toutanova and Manning, 2002)."""
    return configurations(parse.derivation)


def ngram(parse: Parse) -> list[str]:
    """Runs of names in the flattened derivation (section 2.3; Baldridge and Osborne, 2003)."""
    return ngrams(parse.derivation)


def conglom(parse: Parse) -> list[str]:
    """Phrase structure, the MRS and its dependencies, where the parse has them (section 2.3)."""
    names, is_whole = _semantic_features(parse.result.mrs)
    if not is_whole:
        parse.unreadable.add(MRSS)
    return ngrams(parse.tree, "tree: ") + names if parse.tree else names


FEATURE_SETS: dict[str, FeatureSet] = {"config": config, "ngram": ngram, "conglom": conglom}


def count(sentences: Sequence[Sequence[Parse]], feature_set: FeatureSet) -> Counts:
    """f_j(t) of section 2.2: a row for each parse t of the sentences, and a column for each j."""
    parses = [Counter(feature_set(parse)) for sentence in sentences for parse in sentence]
    names = sorted(set().union(*parses))
    column = {name: j for j, name in enumerate(names)}
    values = sparse.dok_array((len(parses), len(names)))
    for t, counted in enumerate(parses):
        for name, value in counted.items():
            values[t, column[name]] = value
    return Counts(values.tocsr(), np.array([len(sentence) for sentence in sentences]), names)


# The templates of config


def configurations(node: Tree, parent: str = "", grandparent: str = "") -> list[str]:
    """Those of a node, and of all below it."""
    labels = [child.label for child in node.children]
    names = list(configuration(grandparent, parent, node.label, *labels))
    for child in node.children:
        names += configurations(child, node.label, parent)
    return names


@remembered
def configuration(grandparent: str, parent: str, label: str, *children: str) -> tuple[str, ...]:
    """A node's expansion under up to two ancestors, and each child's place and left sister."""
    expansion = f"[{label} → {' '.join(children)}]" if children else f"[{label}]"
    names = [expansion]
    if parent:
        names.append(f"{parent} > {expansion}")
    if grandparent:
        names.append(f"{grandparent} > {parent} > {expansion}")
    for place, child in enumerate(children):
        position = "only" if len(children) == 1 else "right" if place else "left"
        names.append(f"{child} as {position} child")
        if place:
            names.append(f"{child} after sister {children[place - 1]}")
    return tuple(names)


# The templates of ngram


def ngrams(tree: Tree, prefix: str = "") -> list[str]:
    """Runs of one to four names of the bracketed tree, such as `a (b) (c`."""
    labels: list[str] = []
    steps: list[str] = []  # each label behind the brackets that lead up to it
    _flatten(tree, "", labels, steps)
    steps += ["", "", ""]
    runs = map(_runs, repeat(prefix), labels, steps[1:], steps[2:], steps[3:])
    return list(chain.from_iterable(runs))


def _flatten(node: Tree, closed: str, labels: list[str], steps: list[str]) -> str:
    """Walk the tree in preorder. Returns the brackets that are closed after its last name."""
    labels.append(node.label)
    steps.append(f"{closed} ({node.label}")
    closed = ""
    for child in node.children:
        closed = _flatten(child, closed, labels, steps)
    return closed + ")"


@remembered
def _runs(prefix: str, label: str, *steps: str) -> list[str]:
    runs = [prefix + label]
    for step in filter(None, steps):
        runs.append(runs[-1] + step)
    return runs


# The templates of conglom


@lru_cache(512)  # parses of one sentence often share their MRS
def _semantic_features(mrs: str) -> tuple[list[str], bool]:
    """The features that could be had, and whether that was all of them."""
    names: list[str] = []
    try:
        if mrs:
            semantics = read_semantics(unescape(mrs))
            names += predications(semantics)
            names += elementary_dependencies(dependencies(semantics))
    except (ValueError, tsdb.TSDBError):
        return names, False
    return names, True


def predications(semantics: Semantics) -> Iterator[str]:
    """The count of an MRS's predications, and their dominance and co-occurrence."""
    scopes: dict[str, list[str]] = defaultdict(list)
    for ep in semantics.rels:
        scopes[ep.label].append(ep.predicate)
    below = {constraint.hi: constraint.lo for constraint in semantics.hcons}
    for predicate in scopes.get(below.get(semantics.top or "", semantics.top or ""), ()):
        yield f"mrs: top outscopes {predicate}"
    for ep in semantics.rels:
        yield from _predication(ep.predicate, *ep.args.items())
        for role, value in ep.args.items():
            if (label := below.get(value, value)) in scopes and role != "CARG":
                for predicate in scopes[label]:
                    yield f"mrs: {ep.predicate} {role} outscopes {predicate}"
    for scope in scopes.values():
        if len(scope) > 1:
            for one, other in combinations(sorted(scope), 2):
                yield f"mrs: {one} shares a label with {other}"


@remembered
def _predication(predicate: str, *args: tuple[str, str]) -> list[str]:
    frame = " ".join(f"{role}:{value[:1]}" for role, value in sorted(args) if role != "CARG")
    return ["mrs: number of predications", f"mrs: {predicate}", f"mrs: {predicate}({frame})"]


def elementary_dependencies(graph: Graph) -> Iterator[str]:
    """The count of an EDS's nodes, its edges, and edges that meet at a node."""
    nodes = {node.id: node for node in graph.nodes}
    if graph.top in nodes:
        yield f"eds: top {nodes[graph.top].predicate}"
    for node in graph.nodes:
        edges = [(role, nodes[to].predicate) for role, to in node.edges.items()]
        yield from _node(node.predicate, *edges)
        for role, to in node.edges.items():
            target = nodes[to]
            for further, end in target.edges.items():
                path = f"-{role}→ {target.predicate} -{further}→ {nodes[end].predicate}"
                yield f"eds: {node.predicate} {path}"


@remembered
def _node(head: str, *edges: tuple[str, str]) -> list[str]:
    names = ["eds: number of nodes"]
    for role, target in edges:
        names.append(f"eds: {head} -{role}→ {target}")
        names.append(f"eds: {head} -{role}→ {_word_class(target)}")
        names.append(f"eds: {_word_class(head)} -{role}→ {target}")
    for (role, one), (next_role, other) in combinations(sorted(edges), 2):
        names.append(f"eds: {head} with {role} {one} and {next_role} {other}")
    return names


def _word_class(predicate: str) -> str:
    """`_meet_v_1` backs off to `any v`. An abstract predicate is a class of its own."""
    parts = predicate.split("_")
    return f"any {parts[2] if len(parts) > 2 and not parts[0] else predicate}"
