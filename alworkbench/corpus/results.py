"""The parses in a profile's `result` table."""

from collections.abc import Container, Iterator, Mapping

from alhelpers.errors import AlhelpersError
from alhelpers.parses.parse import RESTORE, Parse, Result
from alhelpers.parses.trees import Tree, too_deep
from alworkbench.corpus.annotations import Annotation
from alworkbench.corpus.profile import Profile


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
