"""Derivations and labelled phrase structure, read into one small kind of tree."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple

from delphin import derivation
from delphin.exceptions import PyDelphinException
from delphin.util import SExpr

# Well above real trees, which stay under 60, and well below Python's recursion limit.
MAX_DEPTH = 200
_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*"?|([()])')


class Tree(NamedTuple):
    """A node. A derivation's leaf is labelled with its lexical type, or else with its entry."""

    label: str
    children: tuple["Tree", ...] = ()
    start: int = -1  # chart vertices; -1 at a root symbol and in phrase structure
    end: int = -1
    form: str = ""
    entry: str = ""

    def nodes(self) -> Iterator["Tree"]:
        yield self
        for child in self.children:
            yield from child.nodes()

    def leaves(self) -> list["Tree"]:
        return [node for node in self.nodes() if not node.children]


def too_deep(text: str) -> bool:
    if text.count("(") <= MAX_DEPTH:
        return False
    steps = (1 if m[1] == "(" else -1 for m in _BRACKET.finditer(text) if m[1])
    return any(depth > MAX_DEPTH for depth in accumulate(steps))


def read_derivation(text: str) -> Tree:
    """Read UDF or UDX. Names are put in lower case, since parsers differ on that."""
    try:
        return _from_udf(derivation.from_string(text.strip()))
    except (PyDelphinException, ValueError, IndexError, TypeError, AttributeError) as error:
        raise ValueError("its derivation is not well-formed UDF") from error


def _from_udf(node: Any) -> Tree:
    name, first = node.entity.lower(), node.daughters[0]
    if isinstance(first, derivation.UDFTerminal):
        form = " ".join(terminal.form for terminal in node.daughters)
        return Tree((node.type or name).lower(), (), node.start, node.end, form, name)
    children = tuple(map(_from_udf, node.daughters))
    return Tree(name, children) if node.is_root() else Tree(name, children, node.start, node.end)


def read_phrase_structure(text: str) -> Tree:
    """Read `("S" ("NP" ("word")) ...)`. A word becomes the `form` of the label above it."""
    try:
        return _from_list(SExpr.parse(text).data)
    except (AssertionError, ValueError, IndexError) as error:
        raise ValueError("its labelled tree is not well-formed") from error


def _from_list(node: Any) -> Tree:
    label, *rest = node
    phrases = [child for child in rest if isinstance(child, list) and len(child) > 1]
    words = [child[0] if isinstance(child, list) else child for child in rest]
    form = "" if phrases else " ".join(map(str, words))
    return Tree(str(label), tuple(map(_from_list, phrases)), form=form)
