"""A feature set of the words, for parses that have a derivation and nothing else.

config and ngram see how rules combine with rules. This one sees which word depends on which, and
the words at the edges of each phrase (after Hall, Durrett and Klein, 2014).
"""

import re
from collections.abc import Sequence

from alhelpers import features
from alhelpers.features import FeatureSet, conglom, remembered
from alhelpers.parses.parse import Parse
from alhelpers.parses.trees import Tree

# A derivation does not mark heads, but DELPH-IN grammars name most rules after their daughters.
_HEAD_FIRST = re.compile(r"(hdn?|head)([-_]|$)")
_FAR = 5  # longer distances count as this


def lexical(derivation: Tree) -> list[str]:
    return [name for _, names in by_node(derivation) for name in names]


def by_node(derivation: Tree) -> list[tuple[Sequence[Tree], list[str]]]:
    """The features, each with the nodes that it is about."""
    leaves = derivation.leaves()
    words = ["<s>", *(leaf.form.lower() for leaf in leaves), "</s>"]
    found: list[tuple[Sequence[Tree], list[str]]] = [
        ([leaf], [f"word: {leaf.form.lower()} as {leaf.entry}"]) for leaf in leaves
    ]

    def visit(node: Tree, first: int) -> tuple[Tree, int]:
        """The head of the phrase that starts at word `first`, and the place of its last word."""
        if not node.children:
            return node, first
        rule, heads, last = node.label, [], first - 1
        for place, child in enumerate(node.children):
            if place == 1:
                found.append((node.children, at_joint(rule, words[last], words[last + 1])))
            head, last = visit(child, last + 1)
            heads.append(head)
        head = heads.pop(_head_place(rule))
        if not heads:
            found.append(([node], [f"dep: {rule} over {head.entry}"]))
        for other in heads:
            distance = min(abs(head.start - other.start), _FAR)
            found.append(([head, other], _dependency(head.entry, rule, other.entry, distance)))
        if node.start >= 0:
            edges = words[first - 1], words[first], words[last], words[last + 1]
            found.append(([node], at_edges(rule, *edges, min(last - first, _FAR))))
        return head, last

    top, _ = visit(derivation, 1)
    return [*found, ([top], [f"dep: top {top.entry}"])]


@remembered
def _head_place(rule: str) -> int:
    return 0 if _HEAD_FIRST.match(rule) else -1


@remembered
def _dependency(head: str, rule: str, dependent: str, distance: int) -> list[str]:
    return [
        f"dep: {head} -{rule}→ {dependent}",
        f"dep: {head} -{rule}→ any",
        f"dep: any -{rule}→ {dependent}",
        f"dep: {head} → {dependent}",
        f"dep: {rule} at distance {distance}",
    ]


@remembered
def at_edges(rule: str, before: str, first: str, last: str, after: str, reach: int) -> list[str]:
    return [
        f"edge: {rule} after {before}",
        f"edge: {rule} from {first}",
        f"edge: {rule} to {last}",
        f"edge: {rule} before {after}",
        f"edge: {rule} of length {reach + 1}",
    ]


def at_joint(rule: str, left: str, right: str) -> list[str]:
    return [f"edge: {rule} joins after {left}", f"edge: {rule} joins before {right}"]


def conglom_or_lexical(parse: Parse) -> list[str]:
    """The paper's third set. Where a parse has a derivation alone, this one stands in."""
    return conglom(parse) if parse.result.tree or parse.result.mrs else lexical(parse.derivation)


FEATURE_SETS: dict[str, FeatureSet] = features.FEATURE_SETS | {"conglom": conglom_or_lexical}
