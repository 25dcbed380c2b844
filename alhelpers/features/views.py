"""The paper's three feature sets: three views of one parse (section 3)."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache

from delphin import tsdb

from alhelpers.corpus.dependencies import dependencies
from alhelpers.corpus.parses import MRSS, TREES, Parse
from alhelpers.corpus.profile import unescape
from alhelpers.corpus.semantics import read_semantics
from alhelpers.features import templates
from alhelpers.features.lexical import lexical

# A name counts once each time that it is given. A mapping gives each name's value.
FeatureSet = Callable[[Parse], Iterable[str] | Mapping[str, float]]


def config(parse: Parse) -> list[str]:
    return templates.config(parse.derivation)


def ngram(parse: Parse) -> list[str]:
    return templates.ngrams(parse.derivation)


def conglom(parse: Parse) -> list[str]:
    """Phrase structure, the MRS and its dependencies, or as many of them as the parse has.

    Where it has none, as in a forest, the `lexical` view stands in.
    """
    if not parse.result.tree and not parse.result.mrs:
        return lexical(parse.derivation)
    names, whole = _semantic_features(parse.result.mrs)
    if not whole:
        parse.unreadable.add(MRSS)
    return templates.ngrams(parse.tree, "tree: ") + names if parse.tree else names


@lru_cache(512)  # parses of one sentence often share their MRS
def _semantic_features(field: str) -> tuple[list[str], bool]:
    """The features that could be had, and whether that was all of them."""
    names: list[str] = []
    try:
        if field:
            semantics = read_semantics(unescape(field))
            names += templates.predications(semantics)
            names += templates.dependencies(dependencies(semantics))
    except (ValueError, tsdb.TSDBError):
        return names, False
    return names, True


VIEWS: dict[str, FeatureSet] = {"config": config, "ngram": ngram, "conglom": conglom}
STAND_IN = "lexical"  # what conglom is called where that view takes its place


def third_view(missing: Collection[str]) -> str:
    """The honest name of the third view, on a treebank that is `missing` these fields."""
    return STAND_IN if {TREES, MRSS} <= set(missing) else "conglom"
