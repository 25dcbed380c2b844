"""Packed forests, as ACE writes them into the `edge` table for FFTB to annotate."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from functools import cache
from itertools import pairwise, product
from math import prod
from typing import NamedTuple

from delphin import tsdb

from alhelpers.corpus.parses import Result
from alhelpers.corpus.profile import RESTORE, Profile
from alhelpers.corpus.trees import MAX_DEPTH, Tree
from alhelpers.errors import AlhelpersError

TOKEN, ENTRY, ROOT = 0, 1, 4  # values of e-type; 2 and 3 are rules
_CONNECTED = 1  # a bit of e-status
_COLUMNS = ("e-label", "e-type", "e-status", "e-start", "e-end", "e-daughters", "e-alternates")
_FORM = re.compile(r'\+FORM (?:#\d+=)?("(?:[^"\\]|\\.)*")')


class Edge(NamedTuple):
    label: str
    kind: int
    status: int
    start: int
    end: int
    daughters: tuple[int, ...]
    alternates: tuple[int, ...]  # whoever names this edge means it or any of these


class _Size(NamedTuple):
    trees: int
    height: int  # of the tallest
    tokens: int  # under the widest


class Forest:
    """One sentence's edges, by id. `count` is its number of trees, found without listing them."""

    def __init__(self, edges: dict[int, Edge]):
        self.edges = edges
        self._roots = sorted(
            k for k, e in edges.items() if e.kind == ROOT and e.status & _CONNECTED
        )
        self._measured: dict[int, _Size] = {}
        self._tokens = sum(edge.kind == TOKEN for edge in edges.values())
        self.count = sum(self._measure(root, ()).trees for root in self._roots)

    def derivations(self, tokens: bool = False) -> list[str]:
        """Every tree as UDF, in alphabetical order. With `tokens`, it is written as FFTB does."""
        plain = self._list(tokens=False)
        if not tokens:
            return sorted(plain)
        return [full for _, full in sorted(zip(plain, self._list(tokens=True), strict=True))]

    def results(self, tokens: bool = False) -> list[Result]:
        texts = self.derivations(tokens)
        return [Result(k, tsdb.escape(text), "", "") for k, text in enumerate(texts)]

    def has(self, tree: Tree) -> bool:
        """Whether one of its trees has these names and this shape, under any root symbol."""

        @cache
        def heads(key: int, node: Tree) -> bool:
            edge = self.edges[key]
            below = () if edge.kind == ENTRY else edge.daughters
            named = (edge.label.lower(), len(below)) == (
                node.entry or node.label,
                len(node.children),
            )
            if named and all(map(heads, below, node.children)):
                return True
            return any(heads(other, node) for other in edge.alternates)

        top = tree.children[0] if tree.start < 0 else tree
        return any(heads(key, top) for root in self._roots for key in self.edges[root].daughters)

    def _measure(self, key: int, above: tuple[int, ...]) -> _Size:
        """Of the trees that the edge and its alternates head."""
        if key not in self.edges:
            raise ValueError(f"edge {above[-1]} names the edge {key}, which is missing")
        if key in above:
            raise ValueError(f"edge {key} lies below itself, so the forest has a cycle")
        if len(above) + self._measured.get(key, _Size(0, 0, 0)).height > MAX_DEPTH:
            raise ValueError(f"it has a tree over the depth limit of {MAX_DEPTH}")
        if key not in self._measured:
            edge, path = self.edges[key], (*above, key)
            below = [self._measure(daughter, path) for daughter in edge.daughters]
            own = _Size(1, 1, 1)
            if edge.kind != TOKEN:
                trees, heights, tokens = zip(*below, strict=True) if below else ((), (0,), ())
                own = _Size(prod(trees), 1 + max(heights), sum(tokens))
                self._check(key, own)
            others = (self._measure(other, path) for other in edge.alternates)
            trees, heights, tokens = zip(own, *others, strict=True)
            self._measured[key] = _Size(sum(trees), max(heights), max(tokens))
        return self._measured[key]

    def _check(self, key: int, size: _Size) -> None:
        edge = self.edges[key]
        daughters = [self.edges[daughter] for daughter in edge.daughters]
        if {daughter.kind == TOKEN for daughter in daughters} != {edge.kind == ENTRY}:
            raise ValueError(f"edge {key} lacks the daughters that its type needs")
        # ACE can misplace a span, so spans alone would not keep a tree from doubling at each edge.
        if size.tokens > self._tokens or any(a.end > b.start for a, b in pairwise(daughters)):
            raise ValueError(f"in edge {key}, the daughters' spans overlap")

    def _list(self, tokens: bool) -> list[str]:
        known: dict[int, list[str]] = {}

        def trees(key: int) -> list[str]:
            if key not in known:
                edge = self.edges[key]
                if edge.kind == ENTRY:
                    bodies = [self._leaf(edge, tokens)]
                else:
                    bodies = [" ".join(row) for row in product(*map(trees, edge.daughters))]
                node = f"0 {edge.label} 0.000000 {edge.start} {edge.end}"
                own = [f"({edge.label if edge.kind == ROOT else node} {body})" for body in bodies]
                known[key] = own + [tree for other in edge.alternates for tree in trees(other)]
            return known[key]

        return [tree for root in self._roots for tree in trees(root)]

    def _leaf(self, entry: Edge, tokens: bool) -> str:
        labels = {key: self.edges[key].label for key in entry.daughters}
        # A grammar with no token mapping has the word itself for a label.
        forms = [m[1] if (m := _FORM.search(text)) else _quoted(text) for text in labels.values()]
        parts = ['"' + " ".join(form[1:-1] for form in forms) + '"']
        if tokens:
            parts += [f"{key} {_quoted(text)}" for key, text in labels.items()]
        return f"({' '.join(parts)})"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def has_forests(profile: Profile) -> bool:
    """Older schemas have an `edge` table of another kind, with no types."""
    return (
        "e-type" in profile.columns("edge") and profile.has("edge") and any(profile.records("edge"))
    )


def stream_forests(
    profile: Profile, wanted: Container[int] | None = None
) -> Iterator[tuple[int, Forest]]:
    """Each (parse-id, forest). The rows are counted first, so a forest is let go at its last."""
    sizes = Counter(parse_id for (parse_id,) in profile.rows("edge", "parse-id"))
    pending: dict[int, dict[int, Edge]] = defaultdict(dict)
    for parse_id, key, *values in profile.rows("edge", "parse-id", "e-id", *_COLUMNS):
        if wanted is not None and parse_id not in wanted:
            continue
        edges = pending[parse_id]
        try:
            if key in edges:
                raise ValueError(f"edge {key} stands twice")
            values[-2:] = (tuple(map(int, re.findall(r"[^\s()]+", ids))) for ids in values[-2:])
            edges[key] = Edge(*values)
            if len(edges) < sizes[parse_id]:
                continue
            forest = Forest(pending.pop(parse_id))
        except ValueError as error:
            raise AlhelpersError(
                f"{profile.file('edge')}: parse {parse_id}: {error}. The table is truncated or "
                f"damaged. {RESTORE}"
            ) from None
        yield parse_id, forest
