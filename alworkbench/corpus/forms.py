"""A profile with new saves, in the forms that classic [incr tsdb()] and FFTB read."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from alhelpers.parses.trees import untyped
from alworkbench.corpus import saves, writing
from alworkbench.corpus.annotations import read_annotations
from alworkbench.corpus.discriminants import CHAIN, RULE, confirmations
from alworkbench.corpus.profile import Profile
from alworkbench.corpus.results import preferred_derivations
from alworkbench.corpus.saves import Record, Save

FORMS = ("versions", "latest", "fftb")


def write(
    profile: Profile, forest: bool, added: Mapping[int, list[Save]], form: str, path: Path
) -> None:
    """Copy `profile` to `path`, and add these saves by parse-id, each one's latest last."""
    also = {"result": writing.SCHEMA["result"]} if form == "fftb" else {}
    copy = saves.copy_for_saving(profile, forest, path, **also)
    if form == "versions" and not forest:
        highest = saves.highest_versions(copy, added)
        new = [s.at(p, highest[p] + k) for p in added for k, s in enumerate(added[p], 1)]
        replaced = set()
    else:  # FFTB takes the first row that it finds for a sentence, whatever its version
        held = saves.read_saves(copy, forest)
        latest = {p: history for p, history in held.items() if len(history) > 1}
        latest |= {p: held.get(p, []) + later for p, later in added.items()}
        saves.keep_replaced(copy, {p: history[:-1] for p, history in latest.items()})
        new, replaced = [history[-1].at(p, 1) for p, history in latest.items()], set(latest)
    for table in Save._fields if forest else saves.TABLES:
        kept = [
            r for r in saves.records(copy, table) if saves.number(r, "parse-id") not in replaced
        ]
        saves.rewrite(copy, table, kept + [_classic(r) for s in new for r in getattr(s, table)])
    if forest:
        latest_saves = {p: history[-1] for p, history in saves.read_saves(copy, True).items()}
        saves.rewrite(copy, "parse", saves.with_readings(copy, latest_saves))
    if form == "fftb":
        if not forest:
            saves.rewrite(
                copy, "decision", [*saves.records(copy, "decision"), *_confirmations(copy)]
            )
        place = copy.columns("result").index("derivation")
        results = (fields for _, fields in copy.records("result"))
        writing.write_records(
            path / "result",
            ([*f[:place], untyped(f[place]), *f[place + 1 :]] for f in results),
        )


def _classic(record: Record) -> Record:
    """Classic [incr tsdb()] compares a rule's name in upper case. FFTB ignores case."""
    if saves.number(record, "d-type") == RULE and "\\" not in record["d-key"]:
        return record | {"d-key": record["d-key"].upper()}
    return record


def _confirmations(profile: Profile) -> Iterator[Record]:
    """An update in FFTB replays the decisions, and an accepted tree may have needed none."""
    annotations = read_annotations(profile)
    rows = profile.rows("decision", "parse-id", "d-type")
    from_fftb = {parse_id for parse_id, kind in rows if kind == CHAIN}
    for parse_id, tree in preferred_derivations(profile, annotations).items():
        key = {"parse-id": parse_id, "t-version": annotations[parse_id].version}
        for row in confirmations(tree) if parse_id not in from_fftb else ():
            yield saves.as_record({**key, **row}, profile.schema["decision"])
