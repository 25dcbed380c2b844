"""Recovering the competing parses of a thinned treebank, by parsing its sentences again."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

import joblib
from delphin import tsdb
from tqdm import tqdm

from alhelpers import cache
from alhelpers.corpus import reparsing, writing
from alhelpers.corpus.annotations import REJECTED, Annotation, current_parses, read_annotations
from alhelpers.corpus.items import MAX_PARSES
from alhelpers.corpus.parses import stream_results
from alhelpers.corpus.profile import RESTORE, Profile, unescape
from alhelpers.corpus.reparsing import Parser, ParserFailure
from alhelpers.corpus.sections import find_profiles
from alhelpers.corpus.trees import Tree, read_derivation, too_deep
from alhelpers.errors import AlhelpersError

KEPT, KEPT_OPEN = "kept", "kept, not yet annotated"
_RECORD = "recovery.json"


class _Item(NamedTuple):
    id: int
    parse_id: int
    text: str
    annotation: Annotation
    published: Tree | None


class _Outcome(NamedTuple):
    reason: str
    entry: Path = Path()  # where the parses are cached
    parses: int = 0
    gold: int = -1


def recover(
    gold: str | Path,
    grammar: str | Path,
    out: str | Path,
    *,
    ace: str = "ace",
    timeout: int = 60,
    jobs: int = -1,
) -> Counter[str]:
    """Write `gold` again at `out` with all its parses. Returns how many items met which end."""
    reparsing.find_ace(ace)
    profiles, grammar, out = find_profiles(gold), Path(grammar).expanduser(), Path(out).expanduser()
    if not grammar.is_file():
        raise AlhelpersError(f"{grammar}: no such file. Give a grammar image compiled by ACE.")
    with grammar.open("rb") as image:
        version = hashlib.file_digest(image, "sha256").hexdigest()
    sections = {profile: list(_read_gold(profile)) for profile in profiles}
    inputs = joblib.hash(repr((version, list(sections.values()))))
    if (out / _RECORD).is_file():
        record = json.loads((out / _RECORD).read_bytes())
        if record["inputs"] == inputs:
            return Counter(record["items"])
    writing.check_destination(out, profiles)

    items = [item for section in sections.values() for item in section]
    outcomes = _parse_all(items, version, [(grammar, ace, timeout)] * joblib.effective_n_jobs(jobs))
    tally = Counter(outcome.reason for outcome in outcomes)
    if not tally[KEPT] + tally[KEPT_OPEN]:
        raise AlhelpersError(
            f"{gold}: no item was recovered ({summary(tally)}). Use the release of the grammar "
            "that the treebank was made with."
        )
    with cache.replacing(out) as draft:
        remaining = iter(outcomes)
        for profile, section in sections.items():
            kept = [pair for pair in zip(section, remaining, strict=False) if pair[1].parses]
            _write(profile, kept, writing.place(draft, profile, profiles))
        record = {"format": 1, "inputs": inputs, "items": tally}
        (draft / _RECORD).write_text(json.dumps(record, indent=1))
    return tally


def summary(tally: Counter[str]) -> str:
    return "; ".join(f"{reason}: {count:,}" for reason, count in tally.most_common() if count)


def _read_gold(profile: Profile) -> Iterator[_Item]:
    annotations = read_annotations(profile)
    published = {}
    for parse_id, result in stream_results(profile):
        if annotations.get(parse_id, Annotation()).preferred == (result.id,):
            try:
                published[parse_id] = _read(unescape(result.derivation))
            except (ValueError, tsdb.TSDBError) as error:
                raise AlhelpersError(
                    f"{profile.file('result')}: parse {parse_id}: {error}. {RESTORE}"
                ) from None
    item_of = {row[0]: row[1] for row in profile.rows("parse", "parse-id", "i-id")}
    latest = current_parses(item_of, annotations)
    spare = max(item_of, default=0)  # for items that were never parsed
    for item, text in profile.rows("item", "i-id", "i-input"):
        parse_id = latest[item] if item in latest else (spare := spare + 1)
        annotation = annotations.get(parse_id, Annotation())
        yield _Item(item, parse_id, text, annotation, published.get(parse_id))


def _read(derivation: str) -> Tree:
    if too_deep(derivation):
        raise ValueError("its derivation is over the depth limit")
    return read_derivation(derivation)


def _parse_all(items: list[_Item], version: str, workers: list[tuple]) -> list[_Outcome]:
    idle: SimpleQueue[Parser] = SimpleQueue()

    def work(item: _Item) -> _Outcome:
        parser = idle.get()
        try:
            return _recover(item, version, parser)
        finally:
            idle.put(parser)

    with ExitStack() as stack:
        parsers = [stack.enter_context(closing(Parser(*worker))) for worker in workers]
        parsers[0].check()
        for parser in parsers:
            idle.put(parser)
        threads = joblib.Parallel(len(workers), backend="threading", return_as="generator")
        return list(
            tqdm(threads(map(joblib.delayed(work), items)), "parsing", len(items), unit="item")
        )


def _recover(item: _Item, version: str, parser: Parser) -> _Outcome:
    annotation = item.annotation
    if annotation.active == REJECTED:
        return _Outcome("rejected")
    if annotation.active > 1 or len(annotation.preferred) > 1:
        return _Outcome("several preferred")
    if annotation.preferred and item.published is None:
        return _Outcome("published derivation missing")
    # Failures are not cached, so a second run tries them again.
    entry = cache.entry("parses", cache.code_version(reparsing), version, item.text)
    try:
        if (results := cache.load(entry)) is None:
            cache.save(entry, results := parser.parse(item.text))
        if not 0 < len(results) <= MAX_PARSES:
            return _Outcome(f"over {MAX_PARSES} parses" if results else "no parse")
        trees = [_read(result["derivation"]) for result in results]
    except ParserFailure as failure:
        return _Outcome(str(failure))
    except ValueError:
        return _Outcome("parser output unreadable")
    if item.published is None:
        return _Outcome(KEPT_OPEN, entry, len(trees))
    wanted = _skeleton(item.published)
    matches = [k for k, tree in enumerate(trees) if _skeleton(tree) == wanted]
    if not matches:
        return _Outcome("published derivation not recovered")
    root = item.published.label
    return _Outcome(KEPT, entry, len(trees), min(matches, key=lambda k: trees[k].label != root))


def _skeleton(tree: Tree) -> list[tuple[str, int, int, int]]:
    """Rules, entries and spans. The root symbol, types, ids, scores and tokens do not count."""
    nodes = list(tree.nodes())[tree.start < 0 and bool(tree.children) :]
    return [(node.entry or node.label, node.start, node.end, len(node.children)) for node in nodes]


def _write(gold: Profile, kept: list[tuple[_Item, _Outcome]], path: Path) -> None:
    writing.copy_items(gold, {item.id for item, _ in kept}, path, ["item"])
    for table in filter(gold.has, ("tree", "decision")):
        records = writing.matching(gold, table, "parse-id", {item.parse_id for item, _ in kept})
        writing.write_records(path / table, records)
    tables: dict[str, Iterable[writing.Row]] = {
        "run": [{"run-id": 1, "application": "ACE", "items": len(kept)}],
        "parse": (
            {"parse-id": item.parse_id, "run-id": 1, "i-id": item.id, "readings": outcome.parses}
            for item, outcome in kept
        ),
        "result": (
            {"parse-id": item.parse_id, "result-id": number} | result
            for item, outcome in kept
            for number, result in enumerate(cache.load(outcome.entry))
        ),
        "preference": (
            {
                "parse-id": item.parse_id,
                "t-version": item.annotation.version,
                "result-id": outcome.gold,
            }
            for item, outcome in kept
            if outcome.gold >= 0
        ),
    }
    writing.write_tables(
        path, {t: rows for t, rows in tables.items() if t in gold.schema}, gold.schema
    )
