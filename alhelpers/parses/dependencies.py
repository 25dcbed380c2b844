"""An MRS's elementary dependencies (Oepen and Lønning, 2006), as `delphin.eds.from_mrs` has them.

A predication is known by its place in the MRS.
"""

from collections.abc import Mapping
from typing import NamedTuple

from alhelpers.parses.semantics import Semantics


class Node(NamedTuple):
    id: int
    predicate: str
    edges: dict[str, int]


class Graph(NamedTuple):
    top: int | None
    nodes: list[Node]


def dependencies(semantics: Semantics) -> Graph:
    rels, below = semantics.rels, dict(semantics.hcons)
    scopes: dict[str, list[int]] = {}
    quantifiers: dict[str, int] = {}
    # In an ill-formed MRS predications share a variable. Edges leave the first and reach the last.
    first: dict[str, int] = {}
    last: dict[str, int] = {}
    for k, (_, label, args) in enumerate(rels):
        scopes.setdefault(label, []).append(k)
        if "RSTR" in args:
            quantifiers[args.get("ARG0", "")] = k
        else:
            variable = args.get("ARG0", f"_{k}")  # with none, it is a node that no argument names
            first.setdefault(variable, k)
            last[variable] = k
    heads = {
        label: scope if len(scope) == 1 else _representatives(scope, semantics, scopes, first)
        for label, scope in scopes.items()
    }

    def head(label: str) -> int:
        if not heads[label]:
            raise ValueError("the predications of a scope take each other as arguments")
        return heads[label][0]

    nodes = [Node(k, ep.predicate, {}) for k, ep in enumerate(rels)]
    for variable, k in first.items():
        edges = nodes[k].edges
        for role, value in rels[k].args.items():
            if role != "ARG0":
                if (label := below.get(value, value)) in heads:
                    edges[role] = head(label)
                elif value in last:
                    edges[role] = last[value]
        if variable in quantifiers:
            nodes[quantifiers[variable]].edges["BV"] = k
    if any(len(scope) > 1 for scope in heads.values()):
        _attach_modifiers(nodes, semantics, heads)
    labels = [below.get(semantics.top or ""), semantics.top]
    if semantics.index_variable in last:
        labels.append(rels[last[semantics.index_variable]].label)
    return Graph(next((head(label) for label in labels if label in heads), None), nodes)


def _representatives(
    scope: list[int],
    semantics: Semantics,
    scopes: Mapping[str, list[int]],
    owners: Mapping[str, int],
) -> list[int]:
    """Those that take no argument from the rest of their scope or from below it, best first."""
    rels, below = semantics.rels, dict(semantics.hcons)

    def reaches(others: list[int], targets: set[int]) -> bool:
        seen = set(others)
        for k in others:  # the list grows as it is read
            if k in targets:
                return True
            for role, value in rels[k].args.items():
                if value[0] == "h" and role != "ARG0":
                    for lower in scopes.get(value) or scopes.get(below.get(value, ""), []):
                        if lower not in seen:
                            seen.add(lower)
                            others.append(lower)
        return False

    def rank(k: int) -> int:
        variable = rels[k].args.get("ARG0", "_")
        if "RSTR" in rels[k].args or variable[0] == "x":
            return 0
        if variable[0] == "e":
            return 1 if variable in semantics.tensed else 2
        return 3

    free = []
    for k in scope:
        arguments = rels[k].args.items()
        targets = {owners[v] for r, v in arguments if r != "ARG0" and v in owners and v[0] != "h"}
        if not targets or not reaches([other for other in scope if other != k], targets):
            free.append(k)
    return sorted(free, key=rank)


def _attach_modifiers(
    nodes: list[Node], semantics: Semantics, heads: Mapping[str, list[int]]
) -> None:
    """Join a modifier with no argument of its own, such as "nearly", to the head of its scope."""
    component = {node.id: {node.id} for node in nodes}
    for node in nodes:
        for target in node.edges.values():
            if component[target] is not component[node.id]:
                joined = component[node.id]
                joined |= component[target]
                component.update(dict.fromkeys(component[target], joined))
    for scope in heads.values():
        reached = set(component[scope[0]]) if scope else set()
        for other in scope[1:]:
            if other not in reached and semantics.rels[other].args.get("ARG1", "u")[0] == "u":
                nodes[other].edges["ARG1"] = scope[0]
                reached |= component[other]
