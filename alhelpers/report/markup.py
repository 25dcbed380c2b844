"""A table as HTML and as LaTeX. Its first column names the rows.

A cell's further lines are set small, and columns may be (group, heading) pairs.
"""

import re
import unicodedata
from dataclasses import dataclass
from html import escape
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from alhelpers.study.claims import FAILS, HOLDS, INCONCLUSIVE, NO_VERDICT

KEY = "alhelpers"  # of an output's metadata, in which a notebook tells the site about it
_VERDICTS = {HOLDS: "holds", FAILS: "fails", INCONCLUSIVE: "open", NO_VERDICT: "open"}
_INTERVAL = re.compile(r"\[-?[\d.∞]+, -?[\d.∞]+\]")  # which must not break in two
_LONG = 40  # characters from which a cell gets a phone's whole width
_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # or it would be the argument of a line break
    "*": "{*}",
    "–": "--",
    "…": r"\ldots{}",
    "∞": r"$\infty$",
    "→": r"$\rightarrow$",
    "●": r"$\bullet$",
}
_ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0308": '"'}
# `\@nodocument` is `\relax` once a document has begun.
_ALONE = r"""% \input this in a paper, or compile it by itself. It needs no package.
\expandafter\ifx\csname @nodocument\endcsname\relax\def\alhbegin{}\def\alhend{}\else
\def\alhbegin{\documentclass{article}\begin{document}}\def\alhend{\end{document}}\fi\alhbegin
"""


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
    groups, headings = _header(table)
    head = "".join(f'<th scope="col">{escape(heading)}</th>' for heading in headings)
    if any(groups):
        spans = (f'<th colspan="{len([*n])}">{escape(g)}</th>' for g, n in groupby(groups))
        head = f"{''.join(spans)}</tr><tr>{head}"
    # On a phone a wide table's rows become cards, where each cell shows its own heading.
    labels = [escape(": ".join(filter(None, pair))) for pair in zip(groups, headings, strict=True)]
    rows = []
    for y, row in enumerate(table.astype(object).to_numpy()):
        cells = [f'<th scope="row">{_html(row[0])}</th>']
        for x, cell in enumerate(row[1:]):
            marks = f'data-label="{labels[x + 1]}"'
            if max(map(len, _text(cell).split("\n"))) > _LONG and not isinstance(cell, Link):
                marks += ' class="long"'
            if shade is not None and not np.isnan(value := shade.iat[y, x]):
                ink = "0,114,178" if value > 0 else "213,94,0"
                marks += f' style="background:rgba({ink},{min(abs(value), 100) / 350:.2f})"'
            cells.append(f"<td {marks}>{_html(cell)}</td>")
        rows.append(f"<tr>{''.join(cells)}</tr>")
    kind = ' class="cards"' if len(headings) > 3 else ""
    caption = f"<caption>{caption}</caption>" if caption else ""
    body = "\n".join(rows)
    return f"<table{kind}>{caption}<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def as_latex(table: pd.DataFrame, caption: str) -> str:
    groups, headings = _header(table)
    rows = [headings, *([*map(_text, row)] for row in table.astype(object).to_numpy())]
    widths = np.array([_width(column) for column in zip(*rows, strict=True)])
    shares = widths / max(widths.sum(), 90)
    columns = "".join(
        rf"p{{\dimexpr {share:.3f}\linewidth-2\tabcolsep}}" for share in shares - 5e-4
    )
    lines = [" & ".join(rf"\raggedright {_latex(cell)}" for cell in row) for row in rows]
    lines = [rf"{line}\tabularnewline" for line in lines]
    lines[0] += r"\hline"
    if any(groups):
        spans = (rf"\multicolumn{{{len([*n])}}}{{l}}{{{_latex(g)}}}" for g, n in groupby(groups))
        lines.insert(0, " & ".join(spans) + r"\tabularnewline")
    size = "tiny" if widths.sum() > 125 else "scriptsize"
    return "\n".join(
        [
            rf"{_ALONE}\begin{{table*}}\centering\{size}\setlength{{\tabcolsep}}{{2pt}}",
            rf"\begin{{tabular}}{{{columns}}}\hline",
            *lines,
            r"\hline\end{tabular}",
            rf"\caption{{{_latex(' '.join(caption.split()))}}}",
            r"\end{table*}",
            "\\alhend\n",
        ]
    )


def _header(table: pd.DataFrame) -> tuple[list[str], list[str]]:
    pairs = [name if isinstance(name, tuple) else ("", name) for name in table.columns]
    return [str(group) for group, _ in pairs], [str(heading) for _, heading in pairs]


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return "–" if np.isnan(cell) else f"{cell:z.10g}"
    return str(cell)


def _html(cell: Any) -> str:
    first, *others = _text(cell).split("\n")
    html = badge(first)
    if isinstance(cell, Link) and cell.href:
        html = f'<a href="{escape(cell.href)}">{html}</a>'
    if isinstance(cell, Link) and cell.anchor:
        html = f'<span id="{escape(cell.anchor)}">{html}</span>'
    html += "".join(f"<br><small>{escape(line)}</small>" for line in others)
    return _INTERVAL.sub(r'<span class="number">\g<0></span>', html)


def _width(column: tuple[str, ...]) -> float:
    """In characters: room for the longest word, and for a short line whole."""
    word = max(len(word) for cell in column for word in ["", *cell.split()])
    line = max((len(line) for cell in column[1:] for line in cell.split("\n")), default=0)
    return 2 + max(word, min(line, 10 + line / 4))


def _latex(text: str) -> str:
    parts: list[str] = []
    for character in unicodedata.normalize("NFD", text):
        if character in _ACCENTS and parts and parts[-1].isalpha():
            parts[-1] = rf"\{_ACCENTS[character]}{{{parts[-1]}}}"
        elif character == "\n":
            parts.append(r"\leavevmode\newline ")
        elif character in _LATEX or " " <= character <= "~":
            parts.append(_LATEX.get(character, character))
        else:  # pdfLaTeX would stop at it
            parts.append(f"{{[}}U+{ord(character):04X}]")
    return "".join(parts)
