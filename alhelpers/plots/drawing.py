"""Trees as inline SVG, so that the browser's fonts draw any script."""

from collections.abc import Collection
from html import escape

from alhelpers.corpus.trees import Tree

_CHARACTER, _GAP, _ROW = 6.4, 12, 34  # pixels


def draw(tree: Tree, marked: Collection[tuple[int, int, str]] = ()) -> str:
    """The tree with its words on one line. `marked` (start, end, label) nodes are highlighted."""
    parts: list[str] = []
    floor = _height(tree) * _ROW + 14

    def line(x1: float, y1: float, x2: float, y2: float, ink: str) -> None:
        parts.append(f'<path d="M{x1:.0f} {y1 + 4}L{x2:.0f} {y2 - 11}" stroke="{ink}"/>')

    def text(x: float, y: float, content: str, style: str = "") -> None:
        parts.append(f'<text x="{x:.0f}" y="{y}" {style}>{escape(content)}</text>')

    def place(node: Tree, left: float, y: float) -> float:
        middle = left + _width(node) / 2
        if node.children:
            left += (_width(node) - sum(map(_width, node.children))) / 2
            for child in node.children:
                line(middle, y, place(child, left, y + _ROW), y + _ROW, "#888")
                left += _width(child)
        else:
            line(middle, y, middle, floor, "#ccc")
            text(middle, floor, node.form, 'font-style="italic" font-size="13"')
        stands_out = (node.start, node.end, node.label) in marked
        text(middle, y, node.label, 'fill="#c24e00" font-weight="bold"' if stands_out else "")
        return middle

    place(tree, 0, 14)
    width = round(_width(tree))
    return (
        f'<svg role="img" viewBox="0 0 {width} {floor + 8}" width="{width}" fill="currentColor" '
        'style="max-width:100%;height:auto" font-family="sans-serif" font-size="11" '
        f'text-anchor="middle">{"".join(parts)}</svg>'
    )


def _width(node: Tree) -> float:
    own = _CHARACTER * max(len(node.label), 1.2 * len(node.form)) + _GAP
    return max(own, sum(map(_width, node.children)))


def _height(node: Tree) -> int:
    return 1 + max(map(_height, node.children), default=0)
