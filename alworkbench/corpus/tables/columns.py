"""The role of each column of a table. It is decided here alone, and every command shows it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from alhelpers.errors import AlhelpersError
from alworkbench.corpus.tables import leaks
from alworkbench.corpus.tables.features import FeatureRows, Values, numbers_in
from alworkbench.corpus.tables.items import Items
from alworkbench.corpus.tables.rows import FIELDS, ROUND, Naming
from alworkbench.corpus.tables.text_features import of_texts

TEXT, ALL = "candidate_text", "*"
_SHOWN = 8  # names in a line
_GAP = "Only in a count is that 0. Give a number, or IGNORE={}"


@dataclass
class Roles:
    """A feature goes by its heading, or if it is nested, by `set.name`."""

    fields: dict[str, str]  # by our name, the table's own
    used: set[str] = field(default_factory=set)  # every feature, and every nested set
    needed: list[str] = field(default_factory=list)  # those that a table to rank must have too
    passed: dict[str, str] = field(default_factory=dict)  # the columns passed over, and why

    def __str__(self) -> str:
        named = {"item": "Item", "right": "label", "quality": "grade", "text": "text"}
        named |= {"cost": "cost", ROUND: "order"}
        said = [
            f"{word}: {self.fields[name]}" for name, word in named.items() if name in self.fields
        ]
        passed = _listed([f"{name} ({why})" for name, why in self.passed.items()]) or "nothing"
        return f"{'; '.join(said)}\nFeatures: {_listed(self.needed)}\nPassed over: {passed}"


class _Part(NamedTuple):
    """Some features of one set, with their rows item after item."""

    set: str
    names: list[str]
    matrix: sparse.csc_array


def decide(
    items: Items, nested: Mapping[str, FeatureRows], texts: list[str], answers: np.ndarray
) -> tuple[dict[str, Values], Roles]:
    """The table's feature sets. Flat numbers, nested ones and the candidates' texts all count."""
    table, naming = items.table, items.table.naming
    fields = {name: own for name, own in table.headings.items() if name in FIELDS}
    roles = Roles({name: own for name, own in fields.items() if name in table.frame})
    roles.fields.setdefault("item", fields.get("text", ""))
    roles.passed |= {
        own: "ignored" for name, own in table.headings.items() if name not in table.frame
    }
    for other in {"right", "quality"} & roles.fields.keys() - {items.label}:
        roles.passed[roles.fields.pop(other)] = f"`{items.label}` is the label"
    finished = {name: own.finished(len(table.frame)) for name, own in nested.items()}
    _check_named(items, finished)

    parts = [*_flat(items, roles)]
    for name, values in finished.items():
        parts += _nested(items, roles, name, values, nested[name].nulls)
    sets = _joined(items, parts)
    if answers.any() and _wanted(naming, TEXT, TEXT):
        roles.needed.append(TEXT)
        roles.used.add(TEXT)
        for name, values in of_texts(texts, items.split(answers)).items():
            sets[f"{name} of the text" if name in sets else name] = values
    elif TEXT in table.frame:
        roles.passed[fields[TEXT]] = "not asked for" if answers.any() else "empty"
    # A set stands for its features, where those are flat.
    named = set(naming.features) - {ALL, "features", *sets}
    check_has(table.path, named, roles.used, [*roles.passed, *roles.needed])
    if not sets:
        raise AlhelpersError(
            f"{table.path}: it has no candidate with a feature. Add columns of numbers, or a "
            "`candidate_text`."
        )
    return sets, roles


def check_has(
    path: Path, needed: Iterable[str], has: Collection[str], others: Iterable[str]
) -> None:
    if lacking := sorted(name for name in needed if name not in has):
        raise AlhelpersError(
            f"{path}: it has no feature `{lacking[0]}`. Its columns are: "
            f"{_listed([*others]) or 'none'}. Add or rename that one, or train without it."
        )


def _check_named(items: Items, nested: Mapping[str, Values]) -> None:
    """A misspelt name must not leave a leak in."""
    table = items.table
    for name in table.naming.ignore:
        own, _, feature = name.partition(".")
        known = {*table.headings, *table.headings.values(), *map(_set_of, table.headings), *nested}
        if name not in known and not (own in nested and feature in nested[own].names):
            raise AlhelpersError(
                f"{table.path}: it has no column `{name}` to ignore. Its columns are: "
                f"{_listed([*table.headings.values(), *nested])}."
            )


def _flat(items: Items, roles: Roles) -> Iterator[_Part]:
    table, naming = items.table, items.table.naming
    for heading in (name for name in table.frame if name not in FIELDS):
        own = _set_of(heading)
        if not _wanted(naming, own, heading):
            roles.passed[heading] = "not asked for"
            continue
        is_named, numbers = _is_named(naming, own, heading), numbers_in(table, heading)
        if not is_named:
            leaks.check_is_no_label(items, heading, numbers)
        if numbers is None or np.isnan(numbers).all():
            roles.passed[heading] = "text" if table.frame[heading].notna().any() else "empty"
            continue
        gaps, values = np.isnan(numbers), np.nan_to_num(numbers)[items.order]
        if not is_named and leaks.counts_rows(items, values):
            roles.passed[heading] = "it only counts rows"
            continue
        if gaps.any() and np.array_equal(items.most(values), items.least(values)) and not is_named:
            roles.passed[heading] = "the same for all of an item's candidates"
            continue
        matrix = sparse.csc_array(values[:, None])
        if not is_named:
            leaks.check(items, [heading], matrix)
        if not _is_count(numbers[~gaps]):
            table.refuse_any(gaps, heading, _GAP.format(heading))
        roles.needed.append(heading)
        roles.used.add(heading)
        yield _Part(own, [heading.removeprefix(f"{own}.") or heading], matrix)


def _nested(
    items: Items, roles: Roles, own: str, values: Values, nulls: Mapping[str, int]
) -> Iterator[_Part]:
    naming, paths = items.table.naming, [f"{own}.{name}" for name in values.names]
    kept = [j for j, path in enumerate(paths) if _wanted(naming, own, path, nested=True)]
    if paths and not kept:
        roles.passed[own] = "not asked for"
        return
    roles.passed |= {path: "ignored" for path in naming.ignore if path in paths}
    names, paths = [values.names[j] for j in kept], [paths[j] for j in kept]
    matrix, rows = values.matrix.tocsc()[:, kept], values.matrix.shape[0]
    in_order = matrix[items.order]
    doubted = [j for j, path in enumerate(paths) if not _is_named(naming, own, path)]
    leaks.check(items, [paths[j] for j in doubted], in_order[:, doubted])
    roles.needed.append(own)
    roles.used |= {own, *paths}
    # What most rows lack is sparse, and so 0 there.
    for j in np.flatnonzero(2 * np.diff(matrix.indptr) > rows):
        cells = slice(*matrix.indptr[j : j + 2])
        numbers, gaps = matrix.data[cells], np.bincount(matrix.indices[cells], minlength=rows) == 0
        if not gaps.any() and not _is_count(numbers):
            roles.needed.append(paths[j])
        is_missing = nulls.get(names[j]) and not _is_count(numbers)
        if gaps.any() and (is_missing or _is_far_from_zero(numbers)):
            items.table.refuse(gaps.argmax(), f"`{paths[j]}` is missing. {_GAP.format(paths[j])}")
    yield _Part(own, names, in_order)


def _joined(items: Items, parts: list[_Part]) -> dict[str, Values]:
    by_set, sets = defaultdict(list), {}
    for part in parts:
        by_set[part.set].append(part)
    for own, each in by_set.items():
        names = [name for part in each for name in part.names]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise AlhelpersError(f"{items.table.path}: `{own}.{twice}` stands twice. Rename one.")
        order = sorted(range(len(names)), key=names.__getitem__)
        matrix = sparse.hstack([part.matrix for part in each], "csc")[:, order].tocsr()
        sets[own] = Values(matrix, sorted(names))
    return sets


def _set_of(heading: str) -> str:
    """`set.name` belongs to that set."""
    own, _, name = heading.partition(".")
    return own if own and name else "features"


def _wanted(naming: Naming, own: str, path: str, nested: bool = False) -> bool:
    names = {own, path, "features"} if nested else {own, path} - {"features"}
    is_asked = not naming.features or not {ALL, *names}.isdisjoint(naming.features)
    return is_asked and names.isdisjoint(naming.ignore)


def _is_named(naming: Naming, own: str, path: str) -> bool:
    """The user vouches for what they name."""
    return path in naming.features or (own != "features" and own in naming.features)


def _is_count(numbers: np.ndarray) -> bool:
    return bool(np.all(numbers % 1 == 0) and 0 <= numbers.min() <= 1)


def _is_far_from_zero(numbers: np.ndarray) -> bool:
    """As a log probability is. Where a row lacks such a measurement, it was not 0."""
    is_whole = np.all(numbers % 1 == 0) and numbers.min() >= 0
    return not is_whole and abs(numbers.mean()) > max(1, 3 * numbers.std())


def _listed(names: list[str]) -> str:
    more = f", and {len(names) - _SHOWN:,} more" if len(names) > _SHOWN else ""
    return ", ".join(names[:_SHOWN]) + more
