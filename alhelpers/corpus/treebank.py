"""A treebank: the sentences of some profiles, with their parses, preferences and costs."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from alhelpers.corpus.annotations import REJECTED, Annotation, current_parses, read_annotations
from alhelpers.corpus.profile import RESTORE, Profile, find_profiles
from alhelpers.corpus.trees import MAX_DEPTH, too_deep
from alhelpers.errors import AlhelpersError

MAX_PARSES = 500
USABLE, OPEN = "usable", "not annotated"
REASONS = ("no parse", "one parse", f"over {MAX_PARSES}", "rejected", OPEN, "several preferred")
_COLUMNS = ["id", "section", "text", "length", "parses", "gold", "cost"]
_REPARSE = (
    "Recover the competing parses by parsing again: "
    "`make corpus GOLD=<this profile> GRAMMAR=<ACE image>`."
)


class Result(NamedTuple):
    """One parse, with its fields still escaped as in the table."""

    id: int
    derivation: str
    tree: str
    mrs: str


@dataclass(frozen=True, eq=False, repr=False)
class Treebank:
    """What `read_treebank` returns. Parses stay on disk, and `results` streams them."""

    path: Path
    profiles: dict[str, Profile]
    items: pd.DataFrame  # every item in corpus order, with its `status`
    missing: tuple[str, ...]  # what the study could use, but some section lacks
    parses_digest: str

    @property
    def sentences(self) -> pd.DataFrame:
        """The usable items: id, section, text, length, parses, gold (a result-id) and cost."""
        return self.having(USABLE)[_COLUMNS].reset_index(drop=True)

    @property
    def left_out(self) -> pd.Series:
        """How many items are not usable, by reason."""
        return self.items["status"].value_counts().reindex(REASONS, fill_value=0)

    @property
    def fingerprint(self) -> str:
        """Changes with any parse, preference or cost, but not with how the files were saved."""
        table = self.sentences.drop(columns="section").to_csv(lineterminator="\n")
        return hashlib.sha256((self.parses_digest + table).encode()).hexdigest()[:16]

    @property
    def ambiguous(self) -> pd.DataFrame:
        """The items with parses to choose from, whatever their annotation."""
        return self.items.query(f"2 <= stored <= parses <= {MAX_PARSES}")

    def having(self, *statuses: str) -> pd.DataFrame:
        return self.items[self.items["status"].isin(statuses)]

    def results(self, items: pd.DataFrame) -> Iterator[tuple[int, list[Result]]]:
        """Stream the parses of some rows of `self.items`, as (row label, results by id)."""
        for section, rows in items.groupby("section", sort=False):
            wanted = dict(zip(rows["parse_id"], rows.index, strict=True))
            sizes = dict(zip(rows["parse_id"], rows["stored"], strict=True))
            pending: dict[int, list[Result]] = defaultdict(list)
            for parse_id, result in stream_results(self.profiles[str(section)]):
                if parse_id in wanted:
                    pending[parse_id].append(result)
                    if len(pending[parse_id]) == sizes[parse_id]:
                        yield wanted.pop(parse_id), sorted(pending.pop(parse_id))
                        if not wanted:
                            break

    def __repr__(self) -> str:
        left_out = ", ".join(f"{n:,} {why}" for why, n in self.left_out.items() if n)
        usable = len(self.having(USABLE))
        return f"<Treebank {self.path.name}: {usable:,} sentences; left out: {left_out or 'none'}>"


def read_treebank(path: str | Path) -> Treebank:
    """Read a profile, a folder of profiles, or a virtual profile. Nothing is written."""
    profiles = find_profiles(path)
    rows, missing, digests = [], set(), []
    for profile in profiles:
        scan = _scan_results(profile)
        items = list(_read_items(profile, scan))
        rows += items
        digests.append(scan.digest.hexdigest())
        if scan.ids:
            missing |= {"lexical types", "labelled trees", "MRSs"} - scan.found
        costs = [item["cost"] for item in items if item["status"] == USABLE]
        if costs and max(costs) == 1:
            missing.add("decisions")
    if not any(row["stored"] > 1 for row in rows):
        raise AlhelpersError(
            f"{profiles[0].file('result')}: no item has more than one parse, so the profile is "
            f"thinned or was never parsed. {_REPARSE}"
        )
    table = pd.DataFrame(rows).sort_values(["id", "section"], ignore_index=True)
    return Treebank(
        Path(path).expanduser().resolve(),
        {profile.name: profile for profile in profiles},
        table,
        tuple(sorted(missing)),
        hashlib.sha256("".join(sorted(digests)).encode()).hexdigest(),
    )


def stream_results(profile: Profile) -> Iterator[tuple[int, Result]]:
    """Each (parse-id, result) of a profile. Old schemas may lack `tree` or `mrs`."""
    tree, mrs = ([name] * (name in profile.columns("result")) for name in ("tree", "mrs"))
    columns = ["parse-id", "result-id", "derivation", *tree, *mrs]
    for row in profile.rows("result", *columns, escaped=True):
        yield row[0], Result(row[1], row[2], row[3] if tree else "", row[-1] if mrs else "")


@dataclass
class _Scan:
    ids: dict[int, set[int]] = field(default_factory=dict)
    found: set[str] = field(default_factory=set)
    digest: Any = field(default_factory=hashlib.sha256)


def _scan_results(profile: Profile) -> _Scan:
    scan = _Scan()
    for parse_id, result in stream_results(profile):
        ids = scan.ids.setdefault(parse_id, set())
        fault = ""
        if result.id in ids:
            fault = "it stands twice"
        elif too_deep(result.derivation) or too_deep(result.tree):
            fault = f"its tree is over the depth limit of {MAX_DEPTH}"
        if fault:
            raise AlhelpersError(
                f"{profile.file('result')}: result {result.id} of parse {parse_id}: {fault}. "
                "Remove that item, or restore the file."
            )
        ids.add(result.id)
        scan.digest.update(f"{parse_id}@{result.id}@{'@'.join(result[1:])}\n".encode())
        if len(scan.found) < 3:
            # An `@` in a quoted word, as in an email address, is no lexical type.
            names = result.derivation.partition('"')[0]
            views = {"lexical types": "\\s" in names, "labelled trees": result.tree}
            scan.found |= {view for view, there in (views | {"MRSs": result.mrs}).items() if there}
    return scan


def _read_items(profile: Profile, scan: _Scan) -> Iterator[dict[str, Any]]:
    items = {row[0]: row[1:] for row in profile.rows("item", "i-id", "i-input", "i-length")}
    parses = {row[0]: row[1:] for row in profile.rows("parse", "parse-id", "i-id", "readings")}
    annotations = read_annotations(profile)
    for table, orphans in (
        ("item", {item for item, _ in parses.values()} - items.keys()),
        ("parse", (scan.ids.keys() | annotations.keys()) - parses.keys()),
    ):
        if orphans:
            raise AlhelpersError(
                f"{profile.file(table)}: other tables refer to {table} {min(orphans)}, which is "
                f"not here, so the table is truncated. {RESTORE}"
            )
    _check_enumerated(profile, scan, {p: row[1] for p, row in parses.items()}, annotations)

    latest = current_parses({p: row[0] for p, row in parses.items()}, annotations)
    for item, (text, length) in items.items():
        parse_id = latest.get(item, -1)
        ids = sorted(scan.ids.get(parse_id, ()))
        annotation = annotations.get(parse_id, Annotation())
        count = max(len(ids), parses[parse_id][1] if item in latest else 0)
        status = _status(count, annotation)
        usable = status == USABLE
        yield {
            "id": item,
            "section": profile.name,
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


def _check_enumerated(
    profile: Profile, scan: _Scan, readings: dict[int, int], annotations: dict[int, Annotation]
) -> None:
    """Refuse a profile whose `result` table does not hold the competing parses."""
    file = profile.file("result")
    ambiguous = any(len(ids) > 1 for ids in scan.ids.values())
    if not ambiguous and profile.has("edge") and next(profile.records("edge"), None):
        raise AlhelpersError(
            f"{profile.file('edge')}: the profile holds a packed forest and no enumerated "
            f"parses. {_REPARSE}"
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
            f"{file}: the profile is thinned: it keeps only the preferred parses. {_REPARSE}"
        )
    for parse_id, count in readings.items():
        ids = scan.ids.get(parse_id, set())
        if count > MAX_PARSES or annotations.get(parse_id, Annotation()).active == REJECTED:
            continue
        if len(ids) < count:
            raise AlhelpersError(
                f"{file}: it holds {len(ids)} of the {count} readings of parse {parse_id}, so it "
                f"is truncated or partly thinned. {RESTORE} Or: {_REPARSE}"
            )
        if absent := chosen.get(parse_id, set()) - ids:
            raise AlhelpersError(
                f"{profile.file('preference')}: parse {parse_id} prefers result {min(absent)}, "
                f"which is missing from {file.name}. Annotate that item again, or restore both "
                "tables from one run."
            )
