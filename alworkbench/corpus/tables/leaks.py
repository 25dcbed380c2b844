"""Columns that would give the labels away. They are judged by their cells, item after item."""

import re
import shlex
from collections.abc import Sequence
from typing import NoReturn

import numpy as np
import pandas as pd
from scipy import sparse

from alhelpers.errors import AlhelpersError
from alworkbench.corpus.tables.items import Items

_ENOUGH = 10  # items, below which an honest feature may match the labels by luck
_COPY = 0.95  # a correlation with the labels
_UNBEATEN = 50  # items, all of which an honest feature seldom gets right
_BY_CHANCE = 1e-6
_LABELS = "labels?|correct|gold|relevan(t|ce)|grade|target|preferred|chosen|best|accepted|winner"
_LIKE_LABELS = re.compile(rf"(is[_ ]?)?({_LABELS}|rating)", re.I)


def check(items: Items, names: Sequence[str], matrix: sparse.csc_array) -> None:
    """Refuse a feature that copies the label, or that only labelled items have."""
    causes = {
        f"copies the label `{items.label}`": _copies,
        "is only given for labelled items": _only_labelled,
    }
    for cause, find in causes.items():
        for j in find(items, matrix)[:1]:
            _refuse(items, names[j], f"{cause}, so it is no feature")


def _only_labelled(items: Items, matrix: sparse.csc_array) -> list[int]:
    """Those that most labelled items have and no open one does, beyond what chance explains."""
    labelled, waiting = (flags & (items.sizes > 1) for flags in (items.labelled, ~items.labelled))
    given, item = matrix != 0, np.repeat(np.arange(len(items.sizes)), items.sizes)
    lacking = np.flatnonzero(given.T @ waiting[item].astype(float) == 0)
    if not (labelled.any() and waiting.any() and len(lacking)):
        return []
    cells = given[:, lacking].tocoo()
    having = sparse.csc_array(
        (labelled[item[cells.row]], (item[cells.row], cells.col)), (len(labelled), len(lacking))
    )
    counts = having.sum(axis=0)
    chance = (labelled.sum() / (labelled.sum() + waiting.sum())) ** counts  # at most
    return lacking[(2 * counts >= labelled.sum()) & (chance < _BY_CHANCE)].tolist()


def _copies(items: Items, matrix: sparse.csc_array) -> list[int]:
    """Those that are the label, or nearly, or that put the best candidates first every time."""
    teaching = items.most(items.labels) > items.least(items.labels)
    if teaching.sum() < _ENOUGH:
        return []
    rows = np.repeat(teaching, items.sizes)
    label = np.where(rows, items.labels - items.labels[rows].mean(), 0)
    sums, squares = matrix.T @ rows.astype(float), matrix.power(2).T @ rows.astype(float)
    spread = squares - sums**2 / rows.sum()
    agreement = (matrix.T @ label) ** 2 / np.sum(label**2)
    alike = np.flatnonzero((spread > 1e-12 * squares) & (agreement > _COPY**2 * spread)).tolist()
    if alike or teaching.sum() < _UNBEATEN:
        return alike

    best = items.labels == np.repeat(items.most(items.labels), items.sizes)

    def leads(values: np.ndarray) -> bool:
        lowest = items.least(np.where(best, values, np.inf))
        return bool(np.all((lowest > items.most(np.where(best, -np.inf, values)))[teaching]))

    # To lead in an item it must be given for a best candidate, or for all the others.
    others = np.repeat(np.maximum(np.add.reduceat(~best, items.first, dtype=int), 1), items.sizes)
    reach = (matrix != 0).T @ (rows * np.where(best, 1, 1 / others))
    each = (
        (j, matrix[:, [j]].toarray().ravel()) for j in np.flatnonzero(reach > teaching.sum() - 0.5)
    )
    return [int(j) for j, values in each if leads(values) or leads(-values)]


def check_is_no_label(items: Items, heading: str, numbers: np.ndarray | None) -> None:
    """Refuse a column that may hold the labels, under a name that we do not know."""
    cells, has_labels = items.table.frame[heading], items.labelled.any()
    if numbers is None and has_labels:
        return
    codes = pd.factorize(cells.astype(str).where(cells.notna()) if numbers is None else numbers)[0]
    codes = codes[items.order]
    full, empty = items.least(codes) >= 0, items.most(codes) < 0
    if not np.any(items.most(codes) > items.least(codes)) or (numbers is None and codes.max() > 5):
        return
    by_whole_items = np.all(full | empty) and empty.any()
    if by_whole_items and has_labels and np.array_equal(full, items.labelled):
        _refuse(items, heading, "is only given for labelled items, so it is no feature")
    has_none = not {"right", "quality"} & set(items.table.frame)
    picks_one = numbers is not None and has_none and _picks_one(items, numbers[items.order])
    is_named_so = not has_labels and _LIKE_LABELS.fullmatch(heading)
    if picks_one or is_named_so or (by_whole_items and (not has_labels or codes.max() == 1)):
        cure = "If so, rename it `right` or `quality`, or move its labels there"
        _refuse(items, heading, f"looks like labels. {cure}")


def _picks_one(items: Items, values: np.ndarray) -> bool:
    ones = np.add.reduceat(values, items.first)
    is_binary = np.isin(values, (0, 1)).all()
    return bool(len(ones) >= _ENOUGH and is_binary and np.mean(ones == 1) > 0.9)


def counts_rows(items: Items, values: np.ndarray) -> bool:
    """Whether each row has a whole number of its own, as the index of a saved table has."""
    if len(items.sizes) < _ENOUGH or np.any(values % 1) or len(np.unique(values)) < len(values):
        return False
    in_file = values[np.argsort(items.order)]
    order = np.argsort(items.least(values))
    keeps_items_together = np.all(items.most(values)[order][:-1] < items.least(values)[order][1:])
    has_few_gaps = np.ptp(values) < 2 * len(values)
    return bool(keeps_items_together or has_few_gaps or np.all(np.diff(in_file) > 0))


def _refuse(items: Items, name: str, cause: str) -> NoReturn:
    naming = items.table.naming
    drop = shlex.quote(",".join([*naming.ignore, name]))
    keep = shlex.quote(",".join([*(naming.features or "*"), name]))
    raise AlhelpersError(
        f"{items.table.path}: the column `{name}` {cause}. To drop it, give IGNORE={drop}. To keep "
        f"it as a feature, give FEATURES={keep}. In Python, `read_candidates` takes those as the "
        "lists `ignore` and `features`."
    )
