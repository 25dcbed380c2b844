"""A table as HTML, by pandas' Styler. Its first column names the rows.

A cell's further lines are set small, and columns may be (group, heading) pairs.
"""

import re
import zlib
from dataclasses import dataclass
from functools import partial
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from alhelpers.study.claims import FAILS, HOLDS, INCONCLUSIVE, NO_VERDICT, NOT_TESTABLE

KEY = "alhelpers"  # of an output's metadata, in which a notebook tells the site about it
INTERVAL = re.compile(r"\[-?[\d.∞]+, -?[\d.∞]+\]")  # which must not break in two
_VERDICTS = {HOLDS: "holds", FAILS: "fails"} | dict.fromkeys(
    [INCONCLUSIVE, NO_VERDICT, NOT_TESTABLE], "open"
)
_LONG = 40  # characters from which a cell gets a phone's whole width


@dataclass(frozen=True)
class Link:
    """A cell that leads somewhere, or can be led to."""

    text: str
    href: str = ""
    anchor: str = ""

    def __str__(self) -> str:
        return self.text


def badge(text: str) -> str:
    if text in _VERDICTS:
        return f'<span class="verdict {_VERDICTS[text]}">{text}</span>'
    return escape(text)


def as_html(table: pd.DataFrame, caption: str = "", shade: pd.DataFrame | None = None) -> str:
    """`caption` is HTML. `shade`, from -100 to 100, is for the columns after the first."""
    (_, corner), *pairs = header(table)
    body = table.iloc[:, 1:].astype(object).reset_index(drop=True)
    body.columns = pd.MultiIndex.from_tuples(pairs, names=[None, escape(corner)])
    style = body.style.set_caption(caption).format_index(escape="html", axis="columns")
    style.format_index(lambda row: _html(table.iat[row, 0]))
    style.format({pair: partial(_cell, ": ".join(filter(None, pair))) for pair in pairs})
    if not any(group for group, _ in pairs):
        style.hide(level=0, axis="columns")
    if shade is not None:
        style.apply(lambda _: shade.map(_background).to_numpy(), axis=None)
    style.cell_ids = False
    kind = 'class="cards"' if len(pairs) > 2 else ""
    # The same table gets the same id in every run.
    uuid = f"{zlib.crc32((caption + table.to_csv()).encode()):x}"
    return style.to_html(table_uuid=uuid, table_attributes=kind)


def header(table: pd.DataFrame) -> list[tuple[str, str]]:
    pairs = (name if isinstance(name, tuple) else ("", name) for name in table.columns)
    return [(str(group), str(heading)) for group, heading in pairs]


def text_of(cell: Any) -> str:
    if isinstance(cell, float):
        return "–" if np.isnan(cell) else f"{cell:z.10g}"
    return str(cell)


def _background(value: float) -> str:
    if np.isnan(value):
        return ""
    ink = "0,114,178" if value > 0 else "213,94,0"
    return f"background: rgba({ink},{min(abs(value), 100) / 350:.2f})"


def _cell(heading: str, cell: Any) -> str:
    """On a phone a wide table's rows become cards, where each cell shows its own heading."""
    long = max(map(len, text_of(cell).split("\n"))) > _LONG and not isinstance(cell, Link)
    kind = ' class="long"' if long else ""
    return f'<div data-label="{escape(heading)}"{kind}>{_html(cell)}</div>'


def _html(cell: Any) -> str:
    first, *others = text_of(cell).split("\n")
    html = badge(first)
    if isinstance(cell, Link) and cell.href:
        html = f'<a href="{escape(cell.href)}">{html}</a>'
    if isinstance(cell, Link) and cell.anchor:
        html = f'<span id="{escape(cell.anchor)}">{html}</span>'
    html += "".join(f"<br><small>{escape(line)}</small>" for line in others)
    return INTERVAL.sub(r'<span class="number">\g<0></span>', html)
