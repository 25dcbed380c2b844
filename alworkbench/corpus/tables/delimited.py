"""CSV and TSV. pandas reads them, and what it would misread in silence is refused."""

import re
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import pandas as pd

from alhelpers.errors import AlhelpersError
from alworkbench.corpus.tables.rows import FIELDS, MAX_ROWS, TEXTS, Naming, check_size, opened

_TITLE = 20  # lines that may stand above the heading
_EMPTY = ("", "na", "n/a", "#n/a", "nan", "null", "none")
_TRUTHS = dict.fromkeys(["true", "t", "yes", "y"], True)
_TRUTHS |= dict.fromkeys(["false", "f", "no", "n"], False)
_SPACED = re.compile(r"[-+]?\d{1,3}(\s\d{3})+([.,]\d+)?")  # thousands
_POINTED = r"\s*[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?\s*"  # thousands, or three decimals
_QUOTES = "Put a cell that holds a separator or a quote in quotes, and double the quote"


class Delimited:
    """Its rows are numbered as a spreadsheet shows them."""

    def __init__(self, file: Path, naming: Naming):
        self.file, self.naming = file, naming
        with opened(file) as stream:
            start = stream.read(2**20).decode("utf-8-sig", "replace")
        lines = [*islice(re.split("\r\n|\r|\n", start), _TITLE + 1)]
        self.title = lines[: next((k for k, line in enumerate(lines) if self._heads(line)), 0)]
        heading = lines[len(self.title)]
        self.separator = max(",;\t", key=heading.count)
        self._is_padded = f"{self.separator} " in heading
        self.headings = [
            name.strip() for name in self._read(header=None, nrows=1, dtype=str).iloc[0]
        ]

    def _heads(self, line: str) -> bool:
        cells = [cell.strip(' "') for cell in re.split("[,;\t]", line)]
        names = set(self.naming.ours(cells)) - {""}
        return len(names) > 1 and bool(names & {"item", "text"})

    def texts(self) -> pd.DataFrame:
        """Every cell as it is written."""
        return self._rows(dtype=str).fillna("")

    def values(self) -> pd.DataFrame:
        ours, by_comma = self.naming.ours(self.headings), self.separator == ";"
        ids = dict.fromkeys((k for k, name in enumerate(ours) if name in FIELDS), str)
        frame = self._rows(dtype=str if by_comma else ids, na_values=[""])
        is_blank = frame.iloc[:, 0].fillna("").astype(str).str.strip() == ""
        frame = frame[~(is_blank & frame.iloc[:, 1:].isna().all(axis=1))]
        texts = [k for k, kind in enumerate(frame.dtypes) if pd.api.types.is_string_dtype(kind)]
        columns = {k: frame.iloc[:, k].dropna().astype(str) for k in texts}
        others = [k for k in texts if ours[k] not in ("item", "candidate", *TEXTS)]
        has_commas = by_comma and any(
            columns[k].str.fullmatch(r"\s*[-+−]?[\d.\s]+,\d+\s*").any() for k in others
        )
        for k, cells in columns.items():
            if ours[k] in ("item", "candidate"):
                is_whole = cells.str.fullmatch(r"\s*(0|-?[1-9]\d{0,14})(\.0)?\s*").all()
                cells = pd.to_numeric(cells) if is_whole else cells.str.strip()
            elif k in others and self.headings[k] not in self.naming.ignore:
                plain = self._without_points(cells, has_commas) if by_comma else cells
                cells = _as_values(plain, by_comma, ours[k] == "right")
            frame.isetitem(k, cells.reindex(frame.index))
        for k, cells in columns.items():
            self._check_quotes(frame, k, cells)
        return frame

    def _rows(self, **options: Any) -> pd.DataFrame:
        check_size(self.file, len(self._read(usecols=[0], nrows=MAX_ROWS + 1, dtype=str)))
        frame = self._read(low_memory=False, **options)
        if not isinstance(frame.index, pd.RangeIndex):
            raise ValueError(f"its rows have more cells than its heading. {_QUOTES}")
        return frame.set_axis(self.headings, axis=1).set_axis(frame.index + 2 + len(self.title))

    def _read(self, **options: Any) -> pd.DataFrame:
        options |= {"sep": self.separator, "skiprows": len(self.title), "encoding": "utf-8-sig"}
        options |= {"skipinitialspace": self._is_padded, "skip_blank_lines": False}
        try:
            with opened(self.file) as stream:
                return pd.read_csv(stream, keep_default_na=False, **options)
        except pd.errors.ParserError as error:
            raise ValueError(f"{str(error).rpartition(': ')[2].strip()}. {_QUOTES}") from None

    def _without_points(self, cells: pd.Series, has_commas: bool) -> pd.Series:
        """Where a comma is the decimal mark, a point parts the thousands."""
        pointed = cells.str.fullmatch(_POINTED)
        if not pointed.any() or (cells.str.contains(".", regex=False) & ~pointed).any():
            return cells
        if has_commas:
            return cells.str.replace(".", "", regex=False)
        if not pointed.all():
            row = pointed.idxmax()
            cause = f"is {cells[row]!r}, which may mean thousands or decimals"
            self._refuse(row, cells.name, f"{cause}. Write it with no point, or with a comma")
        return cells

    def _check_quotes(self, frame: pd.DataFrame, k: int, cells: pd.Series) -> None:
        """A stray quote swallows the rows up to the next. Each of its lines starts as a row."""
        if (cells := cells[cells.str.contains("\n", regex=False)]).empty:
            return
        number = rf" *([-+−\d.,eE]*|(?i:{'|'.join(_TRUTHS)})) *"
        text = rf"[^{self.separator}\n]*" if self._is_padded else rf"(?! )[^{self.separator}\n]*"
        kinds = frame.iloc[:, :k].infer_objects().dtypes
        start = [number if pd.api.types.is_numeric_dtype(kind) else text for kind in kinds]
        as_row = re.compile(self.separator.join([*start, ""]))
        for row, cell in cells.items():
            first, *lines = filter(None, cell.splitlines()) if cell.strip("\r\n") else [""]
            is_whole = first.count(self.separator) >= len(self.headings) - 1 - k
            if is_whole and lines and all(map(as_row.match, lines)):
                cause = f"opens a quote that runs on over {len(lines):,} more rows"
                self._refuse(row, cells.name, f"{cause}. {_QUOTES}")

    def _refuse(self, row: Any, heading: Any, cause: str) -> NoReturn:
        raise AlhelpersError(f"{self.file}: row {row}: `{heading}` {cause}.")


def _as_values(cells: pd.Series, by_comma: bool, is_label: bool) -> pd.Series:
    """Numbers and truths. Any other cell stays the text that it is."""
    values = {cell: _as_number(cell, by_comma) for cell in cells.unique()}
    words = {cell: cell.strip().lower() for cell, value in values.items() if value is cell}
    if is_label or all(word in _TRUTHS for word in words.values()):
        values |= {cell: float(_TRUTHS[word]) for cell, word in words.items() if word in _TRUTHS}
    return cells.astype(object).map(values.__getitem__)


def _as_number(cell: str, by_comma: bool) -> Any:
    text = cell.strip().lower().replace("−", "-")
    if text in _EMPTY:
        return None
    if _SPACED.fullmatch(text):
        text = "".join(text.split())
    try:
        return float(text.replace(",", ".") if by_comma else text)
    except ValueError:
        return cell
