"""A table as LaTeX that fits a page of a two-column paper, and needs no package."""

import re
import textwrap
from collections.abc import Iterator

import numpy as np
import pandas as pd
from pylatexenc.latexencode import RULE_DICT, UnicodeToLatexConversionRule, UnicodeToLatexEncoder
from pylatexenc.latexencode import get_builtin_uni2latex_dict as known_characters

from alhelpers.report.markup import INTERVAL, header, text_of
from alhelpers.study import published

# In characters of \footnotesize at 11 points, across both columns of an ACL page and across one.
_PAGE, _COLUMN, _SMALLER = 96, 45, 1.13
_LINES = 42  # that leave room for a caption on any page
# `\@nodocument` is `\relax` once a document has begun.
_ALONE = r"""% \input this in a paper, or compile it by itself. It needs no package.
\expandafter\ifx\csname @nodocument\endcsname\relax\def\alhbegin{}\def\alhend{}\else
\def\alhbegin{\documentclass{article}\textwidth=6.3in\hoffset=-.7in\begin{document}}%
\def\alhend{\end{document}}\fi\alhbegin
"""
_RULES = [{"selector": f"{place}rule", "props": ":hline;"} for place in ("top", "mid", "bottom")]
# Beyond Latin letters and punctuation, most of pylatexenc's commands need some package.
_PLAIN = {
    code: command
    for code, command in known_characters().items()
    if (code < 0x180 or 0x2010 <= code <= 0x2026) and chr(code) not in "«»ÐðÞþĐđĄąĘęĮįŲųŊŋĦħŦŧĸ‚„"
} | {
    ord(character): command
    for character, command in {
        "[": "{[}",  # or it would be the argument of a line break
        "*": "{*}",
        "|": r"\textbar{}",
        '"': "''",
        "\n": r"\leavevmode\newline ",
        "∞": r"$\infty$",
        "→": r"$\rightarrow$",
        "●": r"$\bullet$",
    }.items()
}
_ENCODER = UnicodeToLatexEncoder(
    conversion_rules=[UnicodeToLatexConversionRule(RULE_DICT, _PLAIN)],
    unknown_char_policy=lambda character: f"{{[}}U+{ord(character):04X}]",
    unknown_char_warning=False,
)


def as_latex(table: pd.DataFrame, caption: str, label: str) -> str:
    """A float, or several under one number if the rows would not fit a page."""
    cells = table.astype(object).map(text_of).map(_unbreakable)
    cells.columns = pd.MultiIndex.from_tuples(header(table))
    widths, size, whole = _widths(cells)
    columns = "".join(
        rf"p{{\dimexpr {share:.3f}\linewidth-2\tabcolsep}}" for share in widths / whole - 5e-4
    )
    caption, floats = _standing_alone(caption, cells.to_csv()), list[str]()
    for rows in _pages(cells, widths):
        style = rows.style.hide().format(_ragged).set_table_styles(_RULES)
        style.format_index(_escaped, axis="columns", level=0)
        style.format_index(_ragged, axis="columns", level=1)
        if not any(cells.columns.get_level_values(0)):
            style.hide(level=0, axis="columns")
        environment = "table" if whole == _COLUMN else "table*"
        ending = (
            rf"\caption{{{_escaped(caption)}}}\label{{tab:{re.sub('[^A-Za-z0-9]+', '-', label)}}}"
        )
        if floats:
            ending = r"\addtocounter{table}{-1}\caption{Continued.}"
        floats.append(
            rf"\begin{{{environment}}}[tp]\centering\{size}\setlength{{\tabcolsep}}{{3pt}}" + "\n"
            f"{style.to_latex(column_format=columns, multicol_align='l')}"
            f"{ending}\n\\end{{{environment}}}\n"
        )
    return f"{_ALONE}{''.join(floats)}\\alhend\n"


def _standing_alone(caption: str, content: str) -> str:
    """LaTeX numbers a table itself, and its reader has not seen our pages."""
    caption = " ".join(caption.split())
    caption = re.sub(
        r"^Table (\d): (.)", lambda m: f"After the paper's Table {m[1]}: {m[2]}", caption
    )
    if re.search(r"\blevel", caption + content, re.I):
        heights = (f"{published.figure('level', level):.0f}" for level in published.LEVELS)
        caption += (
            " The low, middle and top levels are accuracies that lie as far below the product's "
            "with all the training data as the paper's {}, {} and {}% lay below its own."
        ).format(*heights)
    if "paper" in caption + content:
        caption += " The paper is Osborne and Baldridge (2004)."
    return caption


def _widths(cells: pd.DataFrame) -> tuple[np.ndarray, str, float]:
    """Each column's characters, the type size, and the characters across the float."""
    least, most = np.zeros((2, cells.shape[1]))
    for x, ((_, heading), column) in enumerate(cells.items()):
        lines = [line for cell in column for line in cell.split("\n")]
        least[x] = 2 + max(len(word) for line in (heading, *lines) for word in line.split(" "))
        most[x] = max(least[x], 2 + min(max(map(len, lines), default=0), _PAGE))
    groups = cells.columns.get_level_values(0)
    for group in groups.unique():  # whose heading is not broken
        least[groups == group] *= max(1, (len(group) + 2) / least[groups == group].sum())
    most = np.maximum(most, least)
    if most.sum() <= _PAGE:
        return most, "footnotesize", _COLUMN if most.sum() <= _COLUMN else _PAGE
    size, whole = "footnotesize", float(_PAGE)
    if least.sum() > 0.9 * _PAGE:
        size, whole = "scriptsize", max(_SMALLER * _PAGE, least.sum())
    spare = min(1, (whole - least.sum()) / max((most - least).sum(), 1))
    return least + spare * (most - least), size, whole


def _pages(cells: pd.DataFrame, widths: np.ndarray) -> Iterator[pd.DataFrame]:
    def lines(cell: str, width: float) -> int:
        return sum(len(textwrap.wrap(line, int(width) - 2)) or 1 for line in cell.split("\n"))

    heights = np.array([max(map(lines, row, widths + 1)) for row in cells.to_numpy()], int)
    count = max(1, -(-heights.sum() // _LINES))
    page = (np.cumsum(heights) - heights) * count // max(heights.sum(), 1)
    return (cells[page == number].reset_index(drop=True) for number in range(count))


def _unbreakable(text: str) -> str:
    return INTERVAL.sub(lambda interval: interval[0].replace(" ", "\N{NO-BREAK SPACE}"), text)


def _escaped(text: str) -> str:
    return re.sub(r"(?<![\w-])-(?=\d|\$\\infty)", "$-$", _ENCODER.unicode_to_latex(text))


def _ragged(text: str) -> str:
    r"""`\raggedright` would take over the `\\` that ends a row."""
    return rf"\rightskip=0pt plus 1fil\relax {_escaped(text)}"
