"""One parse: as the `result` table holds it, and as a feature set sees it."""

from functools import cached_property
from typing import NamedTuple

from delphin import mrs, tsdb

from alhelpers.errors import AlhelpersError
from alhelpers.parses import semantics
from alhelpers.parses.trees import Tree, as_udf, read_derivation, read_phrase_structure

TREES, MRSS = "labelled trees", "MRSs"
RESTORE = "Restore the file from its source."


class Result(NamedTuple):
    """One parse, with its fields still escaped as in the table."""

    id: int
    derivation: str
    tree: str
    mrs: str

    @classmethod
    def of(cls, derivation: str, number: int = 0) -> "Result":
        return cls(number, tsdb.escape(derivation), "", "")

    @property
    def typed(self) -> bool:
        """Whether it names lexical types. An `@` in a quoted word, as in an address, is none."""
        return "\\s" in self.derivation.partition('"')[0]


class Parse:
    """What a feature set is given. Each field is read when it is first asked for.

    `tree` and `mrs` are None where the profile has none, or one that cannot be read.
    """

    def __init__(self, result: Result):
        self.result = result
        self.unreadable: set[str] = set()

    @classmethod
    def of(cls, derivation: Tree, number: int = 0) -> "Parse":
        parse = cls(Result.of(as_udf(derivation), number))
        parse.derivation = derivation
        return parse

    @cached_property
    def derivation(self) -> Tree:
        try:
            return read_derivation(unescape(self.result.derivation))
        except tsdb.TSDBError as error:
            raise AlhelpersError(f"its derivation has an {str(error)[:80]}. {RESTORE}") from None
        except ValueError as error:
            raise AlhelpersError(f"{error}. {RESTORE}") from None

    @cached_property
    def tree(self) -> Tree | None:
        """The labelled phrase structure."""
        try:
            return read_phrase_structure(unescape(self.result.tree)) if self.result.tree else None
        except (ValueError, tsdb.TSDBError):
            self.unreadable.add(TREES)
            return None

    @cached_property
    def mrs(self) -> mrs.MRS | None:
        try:
            return semantics.decode(unescape(self.result.mrs)) if self.result.mrs else None
        except (ValueError, tsdb.TSDBError):
            self.unreadable.add(MRSS)
            return None


def unescape(text: str) -> str:
    # PyDelphin's loop over characters is slow, and most fields hold no escape but that for `@`.
    plain = text.replace("\\s", "@")
    if "\\" not in plain:
        return plain
    parts = [part.replace("\\s", "@") for part in text.split("\\\\")]
    if any("\\" in part for part in parts):
        return tsdb.unescape(text)
    return "\\".join(parts)
