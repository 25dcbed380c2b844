"""Trees as inline SVG, so that the browser's fonts draw any script."""

import unicodedata
from collections.abc import Collection, Iterator, Mapping
from html import escape
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from alhelpers.parses.trees import Tree

Name = tuple[int, int, str]  # a span, and a node's label or a leaf's entry
_CHARACTER, _GAP, _ROW, _LINE = 6.0, 8, 28, 15  # pixels
_BOLD = 1.15


class Placed(NamedTuple):
    names: list[Name]  # one below the other
    form: str
    x: float
    y: float
    above: "Placed | None"


class _Outline(NamedTuple):
    """How far a subtree reaches from its top node, in each row. The last row has the words."""

    left: np.ndarray
    right: np.ndarray
    children: list[tuple[float, "_Outline"]]


class Drawing:
    """A tree laid out. A leaf also shows its entry, if that is among the `named`."""

    def __init__(self, tree: Tree, named: Collection[Name] = ()):
        self._named = named
        outline = self._outline(tree, _height(tree))
        left, right = outline.left.min(), outline.right.max()
        self.width = round(right - left)
        self.nodes = list(self._place(tree, outline, -left, 14, None))
        self.floor = max(node.y + _LINE * (len(node.names) - 1) for node in self.nodes) + _ROW

    @property
    def leaves(self) -> list[Placed]:
        return [node for node in self.nodes if node.form]

    def branches(self) -> str:
        lines = [(n.above.x, n.above.y, n.x, n.y, 1.0) for n in self.nodes if n.above]
        lines += [
            (n.x, n.y + _LINE * (len(n.names) - 1), n.x, self.floor, 0.4) for n in self.leaves
        ]
        return "".join(
            f'<path d="M{x1:.0f} {y1 + 4}L{x2:.0f} {y2 - 11}" stroke="#888" opacity="{opacity}"/>'
            for x1, y1, x2, y2, opacity in lines
        )

    def labels(self, attributes: Mapping[Name, str]) -> str:
        return "".join(
            _text(node.x, node.y + k * _LINE, name[2], attributes.get(name, ""))
            for node in self.nodes
            for k, name in enumerate(node.names)
        )

    def _names(self, node: Tree) -> list[Name]:
        label, entry = ((node.start, node.end, name) for name in (node.label, node.entry))
        return [label, entry] if entry != label and entry in self._named else [label]

    def _outline(self, node: Tree, rows: int) -> _Outline:
        """Sisters are pushed together until they touch in some row."""
        lengths = (text_width(n[2]) * (_BOLD if n in self._named else 1) for n in self._names(node))
        reach = (_CHARACTER * max(lengths) + _GAP) / 2
        if not node.children:
            half = np.array([reach] + [_GAP / 2] * rows)
            half[: len(self._names(node))] = reach
            half[-1] = (1.3 * _CHARACTER * text_width(node.form) + _GAP) / 2
            return _Outline(-half, half, [])
        below = [self._outline(child, rows - 1) for child in node.children]
        places = [0.0]
        for one, other in pairwise(below):
            places.append(places[-1] + (one.right - other.left).max())
        places = [x - places[-1] / 2 for x in places]
        left, right = below[0].left + places[0], below[-1].right + places[-1]
        return _Outline(
            np.r_[-reach, left], np.r_[reach, right], list(zip(places, below, strict=True))
        )

    def _place(
        self, node: Tree, outline: _Outline, x: float, y: float, above: Placed | None
    ) -> Iterator[Placed]:
        placed = Placed(self._names(node), node.form, x, y, above)
        yield placed
        for child, (shift, inner) in zip(node.children, outline.children, strict=True):
            yield from self._place(child, inner, x + shift, y + _ROW, placed)


def draw(tree: Tree, marked: Collection[Name] = ()) -> str:
    """The tree with its words on one line. `marked` (start, end, label) nodes are highlighted."""
    drawing = Drawing(tree, marked)
    width, floor = drawing.width, drawing.floor
    labels = drawing.labels(dict.fromkeys(marked, 'fill="#c24e00" font-weight="bold"'))
    words = (
        _text(n.x, floor, n.form, 'font-style="italic" font-size="13"') for n in drawing.leaves
    )
    sentence = escape(" ".join(leaf.form for leaf in drawing.leaves))
    return (
        f'<svg role="img" aria-label="A tree for: {sentence}" viewBox="0 0 {width} {floor + 8}" '
        f'width="{width}" fill="currentColor" style="max-width:100%;height:auto" '
        'font-family="Arial, sans-serif" font-size="11" text-anchor="middle">'
        f"{drawing.branches()}{labels}{''.join(words)}</svg>"
    )


def _height(tree: Tree) -> int:
    return 1 + max(map(_height, tree.children), default=0)


def _text(x: float, y: float, content: str, attributes: str) -> str:
    return f'<text x="{x:.0f}" y="{y}" {attributes}>{escape(content)}</text>'


def text_width(text: str) -> int:
    """In Latin letters."""
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
