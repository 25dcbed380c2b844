"""One parse: as the `result` table holds it, and as a feature set sees it."""

from collections.abc import Container, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from delphin import mrs, tsdb

from alhelpers.corpus import semantics
from alhelpers.corpus.annotations import Annotation
from alhelpers.corpus.profile import RESTORE, Profile, unescape
from alhelpers.corpus.trees import Tree, as_udf, read_derivation, read_phrase_structure, too_deep
from alhelpers.support.errors import AlhelpersError

TREES, MRSS = "labelled trees", "MRSs"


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


def stream_results(
    profile: Profile, wanted: Container[int] | None = None
) -> Iterator[tuple[int, Result]]:
    """Each (parse-id, result), or at least those `wanted`. Old schemas may lack `tree` or `mrs`."""
    if not profile.has("result") and profile.has("edge"):  # a forest that nobody has annotated
        return
    optional = [name for name in ("tree", "mrs") if name in profile.columns("result")]
    for row in profile.rows(
        "result", "parse-id", "result-id", "derivation", *optional, escaped=True, parses=wanted
    ):
        tree = row[3] if "tree" in optional else ""
        yield row[0], Result(row[1], row[2], tree, row[-1] if "mrs" in optional else "")


def preferred_derivations(
    profile: Profile, annotations: Mapping[int, Annotation]
) -> dict[int, Tree]:
    """By parse-id, where exactly one result is preferred and stored."""
    derivations = {}
    for parse_id, result in stream_results(profile):
        if annotations.get(parse_id, Annotation()).preferred == (result.id,):
            try:
                if too_deep(result.derivation):
                    raise AlhelpersError(f"its derivation is over the depth limit. {RESTORE}")
                derivations[parse_id] = Parse(result).derivation
            except AlhelpersError as error:
                raise AlhelpersError(
                    f"{profile.file('result')}: parse {parse_id}: {error}"
                ) from None
    return derivations
