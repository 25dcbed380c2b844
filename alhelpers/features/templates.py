"""Feature templates. Each yields readable names, once for every occurrence in one parse."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from delphin import eds, mrs

from alhelpers.corpus.trees import Tree


def config(node: Tree, parent: str = "", grandparent: str = "") -> Iterator[str]:
    """Local configurations of a derivation, after Toutanova and Manning (2002)."""
    labels = [child.label for child in node.children]
    expansion = f"[{node.label} → {' '.join(labels)}]" if labels else f"[{node.label}]"
    yield expansion
    if parent:
        yield f"{parent} > {expansion}"
    if grandparent:
        yield f"{grandparent} > {parent} > {expansion}"
    for place, child in enumerate(node.children):
        position = "only" if len(labels) == 1 else "right" if place else "left"
        yield f"{child.label} as {position} child"
        if place:
            yield f"{child.label} after sister {labels[place - 1]}"
        yield from config(child, node.label, parent)


def ngrams(tree: Tree, prefix: str = "") -> Iterator[str]:
    """Runs of one to four names of the bracketed tree, after Baldridge and Osborne (2003)."""
    names: list[str] = []
    joined: list[str] = []  # each name behind the brackets that lead up to it
    stack, previous = [(tree, 0)], -1
    while stack:
        node, depth = stack.pop()
        names.append(node.label)
        joined.append(f"{')' * (previous + 1 - depth)} ({node.label}")
        stack += [(child, depth + 1) for child in reversed(node.children)]
        previous = depth
    for first, name in enumerate(names):
        run = prefix + name
        yield run
        for following in joined[first + 1 : first + 4]:
            run += following
            yield run


def predications(semantics: mrs.MRS) -> Iterator[str]:
    """The count of an MRS's predications, and their dominance and co-occurrence."""
    scopes: dict[str, list[str]] = defaultdict(list)
    for ep in semantics.rels:
        scopes[ep.label].append(ep.predicate)
    below = {constraint.hi: constraint.lo for constraint in semantics.hcons}
    for predicate in scopes.get(below.get(semantics.top or "", semantics.top or ""), ()):
        yield f"mrs: top outscopes {predicate}"
    for ep in semantics.rels:
        yield "mrs: number of predications"
        yield f"mrs: {ep.predicate}"
        frame = " ".join(
            f"{role}:{ep.args[role][:1]}" for role in sorted(ep.args.keys() - {"CARG"})
        )
        yield f"mrs: {ep.predicate}({frame})"
        for role, value in ep.args.items():
            if role != "CARG":
                for predicate in scopes.get(below.get(value, value), ()):
                    yield f"mrs: {ep.predicate} {role} outscopes {predicate}"
    for scope in scopes.values():
        for one, other in combinations(sorted(scope), 2):
            yield f"mrs: {one} shares a label with {other}"


def dependencies(graph: eds.EDS) -> Iterator[str]:
    """The count of an EDS's nodes, its edges, and edges that meet at a node."""
    nodes = {node.id: node for node in graph.nodes}
    if graph.top in nodes:
        yield f"eds: top {nodes[graph.top].predicate}"
    for node in graph.nodes:
        yield "eds: number of nodes"
        head = node.predicate
        edges = [(role, nodes[to]) for role, to in sorted(node.edges.items()) if to in nodes]
        for role, target in edges:
            edge = f"eds: {head} -{role}→ {target.predicate}"
            yield edge
            yield f"eds: {head} -{role}→ {_word_class(target.predicate)}"
            yield f"eds: {_word_class(head)} -{role}→ {target.predicate}"
            for further, to in target.edges.items():
                if to in nodes:
                    yield f"{edge} -{further}→ {nodes[to].predicate}"
        for (role, one), (next_role, other) in combinations(edges, 2):
            yield f"eds: {head} with {role} {one.predicate} and {next_role} {other.predicate}"


def _word_class(predicate: str) -> str:
    """`_meet_v_1` backs off to `any v`. An abstract predicate is a class of its own."""
    parts = predicate.split("_")
    return f"any {parts[2] if len(parts) > 2 and not parts[0] else predicate}"
