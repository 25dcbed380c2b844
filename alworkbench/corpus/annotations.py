"""What a profile's `tree`, `preference` and `decision` tables say about each sentence."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from alhelpers.errors import AlhelpersError
from alhelpers.parses.parse import RESTORE
from alworkbench.corpus.profile import Profile

YES, NO, INFERRED_YES, INFERRED_NO = 1, 2, 3, 4  # values of d-state; inferred ones are free
REJECTED, NOT_ANNOTATED = 0, -1  # values of t-active


class Annotation(NamedTuple):
    """The latest save of one sentence."""

    version: int = 0
    active: int = NOT_ANNOTATED
    preferred: tuple[int, ...] = ()
    decisions: int = 0


class Decision(NamedTuple):
    state: int
    kind: int
    key: str
    start: int
    end: int

    @property
    def yes(self) -> bool:
        return self.state in (YES, INFERRED_YES)

    def row(self) -> dict[str, Any]:
        """Its columns in the `decision` table."""
        return dict(zip(("d-state", "d-type", "d-key", "d-start", "d-end"), self, strict=True))


def current_parses(
    item_of: Mapping[int, int], annotations: Mapping[int, Annotation]
) -> dict[int, int]:
    """Each item's `parse-id`. Of several runs, the annotated one counts, or else the last."""
    return {item_of[p]: p for p in sorted(item_of, key=lambda p: (p in annotations, p))}


def read_annotations(profile: Profile) -> dict[int, Annotation]:
    """Each annotated or visited sentence's latest save, by `parse-id`."""

    def rows(table: str, column: str) -> Iterator[list[Any]]:
        if profile.has(table):
            yield from profile.rows(table, "parse-id", "t-version", column)

    saves: dict[int, dict[int, int]] = defaultdict(dict)
    for parse_id, version, active in rows("tree", "t-active"):
        saves[parse_id][version] = active
    preferred: dict[tuple[int, int], set[int]] = defaultdict(set)
    for parse_id, version, result_id in rows("preference", "result-id"):
        preferred[parse_id, version].add(result_id)
    if not saves:  # some tools write preferences alone
        for (parse_id, version), results in preferred.items():
            saves[parse_id][version] = len(results)
    decisions: dict[tuple[int, int], int] = defaultdict(int)
    for parse_id, version, state in rows("decision", "d-state"):
        # FFTB leaves the version at -1 here, and writes 1 in the other two tables.
        decisions[parse_id, 1 if version == -1 else version] += state in (YES, NO)

    for parse_id, version in preferred:
        if parse_id not in saves or version > max(saves[parse_id]):
            raise AlhelpersError(
                f"{profile.file('tree')}: parse {parse_id} has a preference but no record here, "
                f"so the table is truncated. {RESTORE}"
            )
    annotations = {}
    for parse_id, versions in saves.items():
        version = max(versions)
        active = versions[version]
        chosen = tuple(sorted(preferred[parse_id, version])) if active > 0 else ()
        if active == 1 and not chosen:
            raise AlhelpersError(
                f"{profile.file('preference')}: parse {parse_id} has one tree left but no "
                f"preference, so the table is truncated or missing. {RESTORE}"
            )
        count = decisions[parse_id, 1 if version == -1 else version]
        annotations[parse_id] = Annotation(version, active, chosen, count)
    return annotations
