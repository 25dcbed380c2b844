"""Trees as inline SVG, so that the browser's fonts draw any script."""

import unicodedata
from collections.abc import Collection, Iterator, Mapping
from html import escape
from typing import NamedTuple

from alhelpers.corpus.trees import Tree

Name = tuple[int, int, str]  # a span, and a node's label or a leaf's entry
_CHARACTER, _GAP, _ROW, _LINE = 5.8, 8, 28, 15  # pixels


class Placed(NamedTuple):
    names: list[Name]  # one below the other
    form: str
    x: float
    y: float
    above: "Placed | None"


class Drawing:
    """A tree laid out. A leaf also shows its entry, if that is among the `named`."""

    def __init__(self, tree: Tree, named: Collection[Name] = ()):
        self._named = named
        self.width = round(self._width(tree))
        self.nodes = list(self._place(tree, 0, 14, None))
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

    def _width(self, node: Tree) -> float:
        own = max(1.3 * _length(node.form), *(_length(name) for *_, name in self._names(node)))
        return max(_CHARACTER * own + _GAP, sum(map(self._width, node.children)))

    def _place(self, node: Tree, left: float, y: float, above: Placed | None) -> Iterator[Placed]:
        width, widths = self._width(node), list(map(self._width, node.children))
        placed = Placed(self._names(node), node.form, left + width / 2, y, above)
        yield placed
        left += (width - sum(widths)) / 2
        for child, own in zip(node.children, widths, strict=True):
            yield from self._place(child, left, y + _ROW, placed)
            left += own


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


def _text(x: float, y: float, content: str, attributes: str) -> str:
    return f'<text x="{x:.0f}" y="{y}" {attributes}>{escape(content)}</text>'


def _length(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
