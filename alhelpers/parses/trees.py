"""Derivations and labelled phrase structure, read into one small kind of tree.

The forms that parsers write are read here directly, for speed. PyDelphin reads all others.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from delphin import derivation
from delphin.exceptions import PyDelphinException
from delphin.util import SExpr

# Well above real trees, which stay under 60, and well below Python's recursion limit.
MAX_DEPTH = 200
_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*"?|([()])')
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
# What opens a phrase, or is a whole leaf: (name, span, form).
_UDF_NODE = re.compile(
    r'\(\d+ ([^\s()"^@][^\s()"]*) -?\d+(?:[.,]\d+)? (\d+ \d+)'
    rf'(?: \("([^"\\\n]+)"(?: \d+ {_STRING})*\)\))?'
)
_LABELLED_NODE = re.compile(r'\("([^"\\]+)"()(?: \("([^"\\]+)"\)\))?')
_ROOT = re.compile(r"\(([A-Za-z][\w-]*) (\(.*)\)")
_WRAPPED = re.compile(r'\s*\([^\s"()]+ (\("[^"]*" \(.*\))\)\s*', re.S)
_TYPED = re.compile(r'(\(\d+ [^\s()"\\]+)\\s[^\s()"]+(?= -?\d)')
_DECIMAL_COMMA = re.compile(r"(\(\d+\s+\S+\s+-?\d+),(?=\d+\s)")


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


def shape(tree: Tree) -> list[tuple[str, int]]:
    """A derivation's names and branching, without its root symbol."""
    nodes = list(tree.nodes())[1:] if tree.start < 0 and tree.children else tree.nodes()
    return [(node.entry or node.label, len(node.children)) for node in nodes]


def find(wanted: Tree, derivations: Sequence[Tree]) -> int | None:
    """The place of the derivation with the names and shape of `wanted`.

    FFTB can write wrong spans, so spans and the root symbol only decide between several.
    """

    def spans(tree: Tree) -> list[tuple[int, int]]:
        return [(leaf.start, leaf.end) for leaf in tree.leaves()]

    def misfit(k: int) -> tuple[bool, bool]:
        return spans(derivations[k]) != spans(wanted), derivations[k].label != wanted.label

    its_shape = shape(wanted)
    matches = [k for k, tree in enumerate(derivations) if shape(tree) == its_shape]
    return min(matches, key=misfit, default=None)


def retyped(tree: Tree, types: Mapping[str, str]) -> Tree:
    """The tree with each leaf under its type in `types`, or else under its entry."""
    if not tree.children:
        return tree._replace(label=types.get(tree.entry, tree.entry).lower())
    return tree._replace(children=tuple(retyped(child, types) for child in tree.children))


def as_udf(tree: Tree, spelling: Mapping[str, str] | None = None) -> str:
    """With entries at its leaves, and no tokens. `spelling` gives names their capitals back."""
    body = " ".join(as_udf(child, spelling) for child in tree.children) or f'("{tree.form}")'
    name = tree.entry or tree.label
    name = (spelling or {}).get(name, name)
    if tree.start < 0:
        return f"({name} {body})"
    return f"(0 {name} 0.000000 {tree.start} {tree.end} {body})"


def untyped(written: str) -> str:
    """A derivation as its table holds it, without the lexical types that FFTB cannot read."""
    return _TYPED.sub(r"\1", written)


def too_deep(text: str) -> bool:
    if text.count("(") <= MAX_DEPTH:
        return False
    steps = (1 if m[1] == "(" else -1 for m in _BRACKET.finditer(text) if m[1])
    return any(depth > MAX_DEPTH for depth in accumulate(steps))


def read_derivation(text: str) -> Tree:
    """Read UDF or UDX. Names are put in lower case, since parsers differ on that."""
    if tree := _read_plain(text, _UDF_NODE, _derivation_node):
        return tree
    try:
        return _from_udf(read_udf(text))
    except (PyDelphinException, ValueError, IndexError, TypeError, AttributeError) as error:
        raise ValueError("its derivation is not well-formed UDF") from error


def read_udf(text: str) -> derivation.Derivation:
    """PyDelphin's reading, which keeps the tokens."""
    return derivation.from_string(_DECIMAL_COMMA.sub(r"\1.", text.strip()))


def _from_udf(node: Any) -> Tree:
    name, first = node.entity.lower(), node.daughters[0]
    if isinstance(first, derivation.UDFTerminal):
        form = " ".join(terminal.form for terminal in node.daughters)
        return Tree((node.type or name).lower(), (), node.start, node.end, form, name)
    children = tuple(map(_from_udf, node.daughters))
    return Tree(name, children) if node.is_root() else Tree(name, children, node.start, node.end)


def read_phrase_structure(text: str) -> Tree:
    """Read `("S" ("NP" ("word")) ...)`. A word becomes the `form` of the label above it."""
    text = without_root(text)
    if tree := _read_plain(text, _LABELLED_NODE, _labelled_node):
        return tree
    try:
        return _from_list(SExpr.parse(text).data)
    except (AssertionError, ValueError, IndexError) as error:
        raise ValueError("its labelled tree is not well-formed") from error


def without_root(labelled: str) -> str:
    """ACE's `--rooted-derivations` also wraps the labelled tree in its root symbol, unquoted."""
    wrapped = _WRAPPED.fullmatch(labelled)
    return wrapped[1] if wrapped else labelled


def _from_list(node: Any) -> Tree:
    label, *rest = node
    phrases = [child for child in rest if isinstance(child, list) and len(child) > 1]
    words = [child[0] if isinstance(child, list) else child for child in rest]
    form = "" if phrases else " ".join(map(str, words))
    return Tree(str(label), tuple(map(_from_list, phrases)), form=form)


def _read_plain(text: str, pattern: re.Pattern, node: Callable[..., Tree]) -> Tree | None:
    """The tree, or None if there is anything unusual in it."""
    root = _ROOT.fullmatch(text)
    body = root[2] if root else text
    try:
        source, tree = _subtree(body, 0, pattern, node)
    except (ValueError, RecursionError):
        return None
    if len(source) < len(body):
        return None
    return Tree(node(root[1], "-1 -1", "").label, (tree,)) if root else tree


def _subtree(
    text: str, start: int, pattern: re.Pattern, node: Callable[..., Tree]
) -> tuple[str, Tree]:
    """The subtree at `start`, with its text. A sentence's parses share most of theirs."""
    recent = _recent(text[start : start + 60], node)
    for known in recent:
        if text.startswith(known[0], start):
            return known
    if (match := pattern.match(text, start)) is None:
        raise ValueError
    tree, end = node(*match.groups("")), match.end()
    if not tree.form:
        children = []
        while text.startswith(" (", end):
            source, child = _subtree(text, end + 1, pattern, node)
            children.append(child)
            end += 1 + len(source)
        if not children or not text.startswith(")", end):
            raise ValueError
        tree, end = Tree(tree.label, tuple(children), tree.start, tree.end), end + 1
    known = text[start:end], tree
    recent[:] = known, *recent[:7]
    return known


@lru_cache(4096)
def _recent(opening: str, kind: object) -> list[tuple[str, Tree]]:
    """The last few subtrees that were read from a text that opened so."""
    return []


@lru_cache(4096)
def _derivation_node(name: str, span: str, form: str) -> Tree:
    entry, _, lexical_type = name.lower().partition("@")
    start, end = map(int, span.split())
    if form:
        return Tree(lexical_type or entry, (), start, end, form, entry)
    return Tree(entry, (), start, end)


@lru_cache(4096)
def _labelled_node(name: str, span: str, form: str) -> Tree:
    return Tree(name, form=form)
