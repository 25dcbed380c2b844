"""A table as HTML. Its first column names the rows, and a cell's further lines are set small."""

import re
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from alworkbench.study.claims import FAILS, HOLDS, INCONCLUSIVE, NO_VERDICT, NOT_TESTABLE

KEY = "alhelpers"  # of an output's metadata, in which a notebook tells the site about it
INTERVAL = re.compile(
    r"\[(?:-?[\d.]+|no bound), (?:-?[\d.]+|no bound)\]"
)  # which must not break in two
_VERDICTS = {HOLDS: "holds", FAILS: "fails"} | dict.fromkeys(
    [INCONCLUSIVE, NO_VERDICT, NOT_TESTABLE], "open"
)
_LONG = 30  # characters from which a cell is a text, and needs room


@dataclass(frozen=True)
class Link:
    """A cell that leads somewhere."""

    text: str
    href: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Code:
    """A cell to paste."""

    text: str

    def __str__(self) -> str:
        return self.text


def badge(text: str) -> str:
    if text in _VERDICTS:
        return f'<span class="verdict {_VERDICTS[text]}">{text}</span>'
    return escape(text)


def as_html(table: pd.DataFrame, caption: str = "") -> str:
    """`caption` is HTML. A table that is wider than the screen scrolls, and keeps its headings."""
    cells = table.astype(object).map(_html).rename(columns=lambda name: escape(str(name)))
    with pd.option_context("display.max_colwidth", None):
        html = cells.rename_axis(columns=None).to_html(
            index=False, escape=False, border=0, justify="left"
        )
    if caption:
        html = html.replace("<thead>", f"<caption>{caption}</caption><thead>", 1)
    return f'<div class="scroll">{html}</div>'


def text_of(cell: Any) -> str:
    if isinstance(cell, float):
        return "–" if np.isnan(cell) else f"{cell:z.10g}"
    return str(cell)


def _html(cell: Any) -> str:
    first, *others = text_of(cell).split("\n")
    html = f"<code>{escape(first)}</code>" if isinstance(cell, Code) else badge(first)
    if isinstance(cell, Link):
        html = f'<a href="{escape(cell.href)}">{html}</a>'
    html += "".join(f"<br><small>{escape(line)}</small>" for line in others)
    html = INTERVAL.sub(r'<span class="number">\g<0></span>', html)
    return f'<div class="long">{html}</div>' if len(first) > _LONG else html
