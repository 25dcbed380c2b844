"""A table as LaTeX that fits a page of a two-column paper, and needs no package."""

import re
import textwrap
from collections.abc import Iterator

import numpy as np
import pandas as pd
from pylatexenc.latexencode import RULE_DICT, UnicodeToLatexConversionRule, UnicodeToLatexEncoder
from pylatexenc.latexencode import get_builtin_uni2latex_dict as known_characters

from alworkbench.report.markup import INTERVAL, text_of
from alworkbench.study import published

# In characters of \footnotesize at 11 points, across both columns of an ACL page and across one.
_PAGE, _COLUMN = 94, 40
_SMALLER_PAGE = 103  # of \scriptsize
_LINES = 40  # that leave room for a caption on any page
# `\@nodocument` is `\relax` once a document has begun.
_ALONE = r"""% \input this in a paper, or compile it by itself. It needs no package.
\expandafter\ifx\csname @nodocument\endcsname\relax\def\alhbegin{}\def\alhend{}\else
\def\alhbegin{\documentclass{article}\textwidth=6.3in\hoffset=-.7in\begin{document}}%
\def\alhend{\end{document}}\fi\alhbegin
"""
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
        "×": r"$\times$",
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
    cells.columns = list(map(str, table.columns))
    widths, broken, size = _widths(cells)
    whole = max(widths.sum(), _PAGE)
    columns = "".join(
        rf"p{{\dimexpr {width / whole - 5e-4:.3f}\linewidth-2\tabcolsep}}" if wraps else "l"
        for width, wraps in zip(widths, broken, strict=True)
    )
    environment = "table" if widths.sum() <= _COLUMN and not broken.any() else "table*"
    ending = rf"\caption{{{_escaped(_standing_alone(caption, cells.to_csv()))}}}"
    ending += rf"\label{{tab:{'-'.join(re.findall('[A-Za-z0-9]+', label))}}}"
    floats = []
    for rows in _pages(cells, widths):
        floats += [
            rf"\begin{{{environment}}}[tp]\centering\{size}\setlength{{\tabcolsep}}{{3pt}}",
            r"\renewcommand{\arraystretch}{1.15}",
            _tabular(rows, columns, broken) + ending,
            rf"\end{{{environment}}}",
        ]
        ending = r"\addtocounter{table}{-1}\caption{Continued.}"
    return _ALONE + "\n".join([*floats, "\\alhend\n"])


def _tabular(rows: pd.DataFrame, columns: str, broken: np.ndarray) -> str:
    # `\raggedright` would take over the `\\` that ends a row.
    leads = [r"\rightskip=0pt plus 1fil\relax " if wraps else "" for wraps in broken]
    heading, *body = (
        " & ".join(lead + _escaped(cell) for lead, cell in zip(leads, row, strict=True)) + r" \\"
        for row in (rows.columns, *rows.to_numpy())
    )
    lines = [rf"\begin{{tabular}}{{{columns}}}\hline", heading + r"\hline", *body]
    return "\n".join([*lines, "\\hline\\end{tabular}\n"])


def _standing_alone(caption: str, content: str) -> str:
    """LaTeX numbers a table itself, and its reader has not seen our pages."""
    caption = " ".join(caption.split())
    caption = re.sub(
        r"^Table (\d): (.)", lambda m: f"After the paper's Table {m[1]}: {m[2]}", caption
    )
    if re.search(r"\blevels?\b(?! off)", caption + content, re.I):
        heights = (f"{published.figure('level', level):.0f}" for level in published.LEVELS)
        caption += (
            " The low, middle and top levels are accuracies that lie as far below the product's "
            "with all the training data as the paper's {}, {} and {}% lay below its own."
        ).format(*heights)
    if "paper" in caption + content:
        caption += " The paper is Osborne and Baldridge (2004)."
    return caption


def _widths(cells: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, str]:
    """Each column's width in characters, whether its lines are broken, and the type size."""
    least, most, usual = np.zeros((3, cells.shape[1]))
    for x, (heading, column) in enumerate(cells.items()):
        lines = [line for cell in (heading, *column) for line in cell.split("\n")]
        least[x] = max(_length(word) for line in lines for word in line.split(" "))
        most[x], usual[x] = max(map(_length, lines)), sum(map(_length, lines))
    widths, most, size, whole = least, np.maximum(most, least), "footnotesize", _PAGE
    if most.sum() > _PAGE and least.sum() > 0.75 * _PAGE:
        size, whole = "scriptsize", _SMALLER_PAGE
    while widths.sum() + 1 <= whole and (widths < most).any():
        x = int(np.argmax(np.where(widths < most, usual / widths, 0)))  # it has the most lines
        widths[x] = min(widths[x] + 1, most[x])
    return widths, (widths < most) | cells.map(lambda cell: "\n" in cell).any().to_numpy(), size


def _length(text: str) -> float:
    """With the space between two columns."""
    narrow = len(re.findall(r"[\s,.\[\]il]", text))
    wide = len(re.findall(r"[%mwA-Z]|(?<!\w)-", text))
    return 1.4 + len(text) - 0.4 * narrow + 0.65 * wide


def _pages(cells: pd.DataFrame, widths: np.ndarray) -> Iterator[pd.DataFrame]:
    def lines(cell: str, width: float) -> int:
        return sum(len(textwrap.wrap(line, int(width))) or 1 for line in cell.split("\n"))

    heights = np.array([max(map(lines, row, widths)) for row in cells.to_numpy()], int)
    count = max(1, -(-heights.sum() // _LINES))
    page = (np.cumsum(heights) - heights) * count // max(heights.sum(), 1)
    return (cells[page == number].reset_index(drop=True) for number in range(count))


def _unbreakable(text: str) -> str:
    return INTERVAL.sub(lambda interval: interval[0].replace(" ", "\N{NO-BREAK SPACE}"), text)


def _escaped(text: str) -> str:
    return re.sub(r"(?<![\w-])-(?=\d)", "$-$", _ENCODER.unicode_to_latex(text))
