"""Reading an MRS, as far as the features need it.

The one-line form that parsers write is read here directly, for speed. PyDelphin reads all others.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from delphin import mrs, predicate
from delphin.codecs import simplemrs

_VARIABLE = r"[a-z]\d+"
_PROPERTIES = r" \[ [a-z](?: [A-Z][A-Z.-]*: [\w+*-]+)* \]"
_ARGUMENT = re.compile(rf" ([A-Z][A-Z\d-]*): (?:({_VARIABLE})({_PROPERTIES})?|\"[^\"\\]*\")")
_EP = re.compile(
    r"(\"[^\"\\]+\"|_[^\W_][^\s_<>\[\]:\"]*_[a-z](?:_[\w+/-]+)?|[^\W_][\w+/-]*)(?:<-?\d+:-?\d+>)?"
    rf" LBL: (h\d+)((?:{_ARGUMENT.pattern})*)"
)
_MRS = re.compile(
    rf"\[ L?TOP: (h\d+) INDEX: ({_VARIABLE})({_PROPERTIES})? RELS: < \[ (.*) \] >"
    rf" HCONS: <((?: h\d+ qeq h\d+)*) >(?: ICONS: <(?: {_VARIABLE} [\w-]+ {_VARIABLE})* >)? \]"
)
_BETWEEN_EPS = re.compile(r" \] +\[ ")
_TENSED = re.compile(r" TENSE: (?!(?i:untensed) )")


class Predication(NamedTuple):
    predicate: str
    label: str
    args: dict[str, str]


class Qeq(NamedTuple):
    hi: str
    lo: str


class Semantics(NamedTuple):
    """An MRS under PyDelphin's names, without its constants and most variable properties."""

    top: str | None
    index_variable: str | None
    rels: list[Predication]
    hcons: list[Qeq]
    tensed: set[str]


def decode(text: str) -> mrs.MRS:
    try:
        # PyDelphin splits some predicates at a no-break space.
        return simplemrs.decode(text.replace("\xa0", "␣"))
    except Exception as error:  # an ill-formed MRS makes it raise errors of many types
        raise ValueError("its MRS is not well-formed") from error


def read_semantics(text: str) -> Semantics:
    if semantics := _read_plain(text):
        return semantics
    whole = decode(text)
    tenses = {name: values.get("TENSE", "") for name, values in whole.variables.items()}
    return Semantics(
        whole.top,
        whole.index,
        [Predication(ep.predicate, ep.label, _variables(ep.args.items())) for ep in whole.rels],
        [Qeq(constraint.hi, constraint.lo) for constraint in whole.hcons],
        {name for name, tense in tenses.items() if tense not in ("", "untensed")},
    )


def _variables(arguments: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {role: value for role, value in arguments if role != "CARG"}


def _read_plain(text: str) -> Semantics | None:
    """The MRS, or None if there is anything unusual in it."""
    match = _MRS.fullmatch(text)
    if match is None or "\xa0" in text:
        return None
    top, index, properties, body, constraints = match.groups("")
    rels, tensed = [], {index} if _TENSED.search(properties) else set()
    for read in map(_read_predication, _BETWEEN_EPS.split(body)):
        if read is None:
            return None
        rels.append(read[0])
        tensed.update(read[1])
    handles = constraints.split()
    return Semantics(top, index, rels, list(map(Qeq, handles[::3], handles[2::3])), tensed)


@lru_cache(4096)  # the parses of a sentence have most predications in common
def _read_predication(text: str) -> tuple[Predication, list[str]] | None:
    match = _EP.fullmatch(text)
    if match is None:
        return None
    arguments = _ARGUMENT.findall(match[3])
    if any((role == "CARG") == bool(value) for role, value, _ in arguments):
        return None
    args = _variables((role, value) for role, value, _ in arguments)
    tensed = [value for _, value, properties in arguments if _TENSED.search(properties)]
    return Predication(predicate.normalize(match[1]), match[2], args), tensed
