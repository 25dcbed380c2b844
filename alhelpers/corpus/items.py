"""One section's items: how many parses each has, which is preferred, and what that cost."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from alhelpers.corpus.annotations import REJECTED, Annotation, current_parses, read_annotations
from alhelpers.corpus.parses import MRSS, TREES, Result, stream_results
from alhelpers.corpus.profile import RESTORE, Profile
from alhelpers.corpus.trees import MAX_DEPTH, too_deep
from alhelpers.errors import AlhelpersError

MAX_PARSES = 500
MAX_PREDICATIONS = 500  # the features of an MRS grow with the square of this
USABLE, OPEN = "usable", "not annotated"
REASONS = ("no parse", "one parse", f"over {MAX_PARSES}", "rejected", OPEN, "several preferred")
REPARSE = (
    "Recover the competing parses by parsing again: "
    "`make corpus GOLD=<this profile> GRAMMAR=<ACE image>`."
)
_TYPES = "lexical types"


class Section(NamedTuple):
    items: list[dict[str, Any]]  # the rows of `Treebank.items`
    digest: str  # of its parses
    missing: set[str]
    cut: int  # N, if the parser stored only its best N results, and else 0


@dataclass
class _Scan:
    ids: dict[int, set[int]] = field(default_factory=dict)
    missing: set[str] = field(default_factory=lambda: {_TYPES, TREES, MRSS})
    digest: Any = field(default_factory=hashlib.sha256)


def read_section(profile: Profile) -> Section:
    items = _by_id(profile, "item", "i-id", "i-input", "i-length")
    parses = (
        _by_id(profile, "parse", "parse-id", "i-id", "readings") if profile.has("parse") else {}
    )
    if items and not parses and not (profile.has("result") and any(profile.records("result"))):
        raise AlhelpersError(
            f"{profile.path}: this section is a skeleton: it has items, but no `parse` or `result` "
            "records. Parse it, or move it out of the corpus."
        )
    scan, annotations = _scan_results(profile), read_annotations(profile)
    for table, orphans in (
        ("item", {item for item, _ in parses.values()} - items.keys()),
        ("parse", (scan.ids.keys() | annotations.keys()) - parses.keys()),
    ):
        if orphans:
            raise AlhelpersError(
                f"{profile.file(table)}: other tables refer to {table} {min(orphans)}, which is "
                f"not here, so the table is truncated or missing. {RESTORE}"
            )
    readings = {parse_id: count for parse_id, (_, count) in parses.items()}
    _check_not_thinned(profile, scan, readings, annotations)
    cut = _check_complete(profile, scan, readings, annotations)
    latest = current_parses({p: item for p, (item, _) in parses.items()}, annotations)
    rows = list(_rows(profile.name, items, latest, {} if cut else readings, scan, annotations))
    missing = scan.missing if scan.ids else set()
    if max((row["cost"] for row in rows), default=0) == 1:
        missing.add("decisions")
    return Section(rows, scan.digest.hexdigest(), missing, cut)


def _by_id(profile: Profile, table: str, key: str, *columns: str) -> dict[int, list[Any]]:
    rows: dict[int, list[Any]] = {}
    for number, *values in profile.rows(table, key, *columns):
        if number in rows:
            raise AlhelpersError(
                f"{profile.file(table)}: the {key} {number} stands twice. Remove one of the two, "
                "or give it a number of its own."
            )
        rows[number] = values
    return rows


def _scan_results(profile: Profile) -> _Scan:
    scan = _Scan()
    for parse_id, result in stream_results(profile):
        ids = scan.ids.setdefault(parse_id, set())
        if fault := _fault(result, ids):
            raise AlhelpersError(
                f"{profile.file('result')}: result {result.id} of parse {parse_id}: {fault}. "
                "Remove that item, or restore the file."
            )
        ids.add(result.id)
        scan.digest.update(f"{parse_id}@{result.id}@{'@'.join(result[1:])}\n".encode())
        if scan.missing:
            # An `@` in a quoted word, as in an email address, is no lexical type.
            names = result.derivation.partition('"')[0]
            fields = {_TYPES: "\\s" in names, TREES: result.tree, MRSS: result.mrs}
            scan.missing -= {name for name, there in fields.items() if there}
    return scan


def _fault(result: Result, earlier: set[int]) -> str:
    if result.id in earlier:
        return "it stands twice"
    if too_deep(result.derivation) or too_deep(result.tree):
        return f"its tree is over the depth limit of {MAX_DEPTH}"
    if len(result.mrs) > 10 * MAX_PREDICATIONS and result.mrs.count("LBL:") > MAX_PREDICATIONS:
        return f"its MRS is over the limit of {MAX_PREDICATIONS} predications"
    return ""


def _rows(
    section: str,
    items: dict[int, list[Any]],
    latest: dict[int, int],
    readings: dict[int, int],
    scan: _Scan,
    annotations: dict[int, Annotation],
) -> Iterator[dict[str, Any]]:
    for item, (text, length) in items.items():
        parse_id = latest.get(item, -1)
        ids = sorted(scan.ids.get(parse_id, ()))
        annotation = annotations.get(parse_id, Annotation())
        count = max(len(ids), readings.get(parse_id, 0))
        status = _status(count, annotation)
        usable = status == USABLE
        yield {
            "id": item,
            "section": section,
            "text": text,
            "length": length if length >= 0 else len(text.split()),
            "parses": count,
            "gold": annotation.preferred[0] if usable else -1,
            "cost": annotation.decisions + 1 if usable else 0,
            "status": status,
            "gold_rank": ids.index(annotation.preferred[0]) if usable else -1,
            "parse_id": parse_id,
            "stored": len(ids),
        }


def _status(parses: int, annotation: Annotation) -> str:
    if annotation.active == REJECTED:
        return "rejected"
    if parses < 2:
        return "one parse" if parses == 1 else "no parse"
    if parses > MAX_PARSES:
        return f"over {MAX_PARSES}"
    if annotation.active > 1 or len(annotation.preferred) > 1:
        return "several preferred"
    return USABLE if annotation.preferred else OPEN


def _check_not_thinned(
    profile: Profile, scan: _Scan, readings: dict[int, int], annotations: dict[int, Annotation]
) -> None:
    ambiguous = any(len(ids) > 1 for ids in scan.ids.values())
    if not ambiguous and profile.has("edge") and next(profile.records("edge"), None):
        raise AlhelpersError(
            f"{profile.file('edge')}: the profile holds a packed forest and no enumerated "
            f"parses. {REPARSE}"
        )
    chosen = {p: set(note.preferred) for p, note in annotations.items() if note.preferred}
    only_preferred = all(ids <= chosen[p] for p, ids in scan.ids.items() if p in chosen)
    # FFTB rewrites `readings` to 1, so there the decisions alone show that rivals existed.
    had_rivals = any(
        readings[p] > len(ids) or (not ambiguous and annotations[p].decisions)
        for p, ids in chosen.items()
        if p in scan.ids
    )
    if only_preferred and had_rivals:
        raise AlhelpersError(
            f"{profile.file('result')}: the profile is thinned: it keeps only the preferred "
            f"parses. {REPARSE}"
        )


def _check_complete(
    profile: Profile, scan: _Scan, readings: dict[int, int], annotations: dict[int, Annotation]
) -> int:
    """Refuse a `result` table that has lost parses. Returns N if its lists were all cut at N."""
    file, longest = profile.file("result"), max(map(len, scan.ids.values()), default=0)
    stored = {
        parse_id: scan.ids.get(parse_id, set())
        for parse_id in readings
        if annotations.get(parse_id, Annotation()).active != REJECTED
    }
    short = [p for p, ids in stored.items() if len(ids) < readings[p] <= MAX_PARSES]
    # If only the table's last list is short, the table has lost its end.
    is_cut = longest > 1 and short not in ([], list(scan.ids)[-1:])
    for parse_id in short:
        if not is_cut or len(stored[parse_id]) != longest:
            raise AlhelpersError(
                f"{file}: it holds {len(stored[parse_id])} of the {readings[parse_id]} readings of "
                f"parse {parse_id}, so it is truncated or partly thinned. {RESTORE} Or: {REPARSE}"
            )
    for parse_id, ids in stored.items():
        absent = set(annotations.get(parse_id, Annotation()).preferred) - ids
        if absent and (is_cut or readings[parse_id] <= MAX_PARSES):
            raise AlhelpersError(
                f"{profile.file('preference')}: parse {parse_id} prefers result {min(absent)}, "
                f"which is missing from {file.name}. Annotate that item again, or restore both "
                "tables from one run."
            )
    return longest if is_cut else 0
