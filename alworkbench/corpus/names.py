"""A grammar's names, as its derivations give them: their case, and each entry's lexical type."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from alhelpers.parses.parse import unescape
from alworkbench.corpus.treebank import Treebank

_NAME = re.compile(r"\(\s*\d+\s+\^?([^\s()\"]+)")


class Names(NamedTuple):
    """The keys are in lower case, as in a `Tree`."""

    spelling: dict[str, str]
    types: dict[str, str]  # by entry


def read_names(derivations: Iterable[str]) -> Names:
    written: set[str] = set()
    for text in derivations:
        written.update(_NAME.findall(text))
    spelling, types = {}, {}
    for name in sorted(written):
        entry, _, lexical_type = name.partition("@")
        spelling[entry.lower()] = entry
        if lexical_type:
            spelling[lexical_type.lower()] = lexical_type
            types[entry.lower()] = lexical_type.lower()
    return Names(spelling, types)


def names_of(treebank: Treebank) -> Names:
    sentences = treebank.results(treebank.ambiguous)
    names = read_names(unescape(r.derivation) for _, results in sentences for r in results)
    names.spelling.update(treebank.spelling)
    for types in treebank.types.values():
        names.spelling.update({kind.lower(): kind for kind in types.values()})
        names.types.update({entry: kind.lower() for entry, kind in types.items()})
    return names
