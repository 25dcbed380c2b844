"""Recovering the competing parses of a thinned treebank, by parsing its sentences again."""

import json
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import joblib
from tqdm import tqdm

from alhelpers.errors import AlhelpersError
from alhelpers.parses import trees
from alhelpers.parses.trees import Tree
from alworkbench import cache
from alworkbench.cache import cached
from alworkbench.corpus import writing
from alworkbench.corpus.annotations import REJECTED, Annotation, current_parses, read_annotations
from alworkbench.corpus.inventory import MAX_PARSES
from alworkbench.corpus.profile import Profile
from alworkbench.corpus.results import preferred_derivations
from alworkbench.corpus.sections import find_profiles
from alworkbench.files import digest_of, replacing
from alworkbench.treebanker.ace import process
from alworkbench.treebanker.ace.parsing import inputs_of
from alworkbench.treebanker.ace.process import Parser, ParserFailure

KEPT, KEPT_OPEN = "kept", "kept, not yet annotated"
RECORD = "recovery.json"


class _Item(NamedTuple):
    id: int
    parse_id: int
    text: str
    annotation: Annotation
    published: Tree | None


class _Outcome(NamedTuple):
    reason: str
    key: cache.Key = None  # where the parses are cached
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
    ace_options: str = "",
) -> Counter[str]:
    """Write `gold` again at `out` with all its parses. Returns how many items met which end."""
    application = process.ace_version(ace)
    profiles, grammar, out = find_profiles(gold), Path(grammar).expanduser(), Path(out).expanduser()
    if not grammar.is_file():
        raise AlhelpersError(f"{grammar}: no such file. Give a grammar image compiled by ACE.")
    options = process.split_options(ace_options)
    version = " ".join([digest_of(grammar), *options])
    sections = {profile: list(_read_gold(profile, tuple(options))) for profile in profiles}
    inputs = joblib.hash(repr((version, list(sections.values()))))
    if (out / RECORD).is_file():
        record = json.loads((out / RECORD).read_bytes())
        if record["inputs"] == inputs:
            return Counter(record["items"])
    writing.check_destination(out, profiles)

    parser = Parser(grammar.absolute(), ace, timeout, options)
    run = {
        "application": application,
        "grammar": parser.check(),
        "environment": shlex.join(options),
    }
    items = [item for section in sections.values() for item in section]
    outcomes = _parse_all(items, f"{application} {version}", parser, jobs)
    tally = Counter(outcome.reason for outcome in outcomes)
    if not tally[KEPT] and (not tally[KEPT_OPEN] or any(item.published for item in items)):
        raise AlhelpersError(f"{gold}: no item was recovered ({summary(tally)}). {_advice(items)}")
    if 2 * tally[KEPT] < sum(item.published is not None for item in items):
        tqdm.write(f"Under half of the preferred trees were recovered. {_advice(items)}")
    with replacing(out) as draft:
        remaining = iter(outcomes)
        for profile, section in sections.items():
            kept = [pair for pair in zip(section, remaining, strict=False) if pair[1].parses]
            _write(profile, kept, run, writing.place(draft, profile, profiles))
        record = {"format": 1, "inputs": inputs, "items": tally}
        (draft / RECORD).write_text(json.dumps(record, indent=1))
    return tally


def summary(tally: Counter[str]) -> str:
    return "; ".join(f"{reason}: {count:,}" for reason, count in tally.most_common() if count)


def _advice(items: list[_Item]) -> str:
    advice = "Use the release of the grammar that the treebank was made with, and its ACE_OPTIONS."
    tops = (item.published for item in items if item.published)
    if roots := sorted({tree.label for tree in tops if tree.start < 0}):
        advice += f" The preferred trees have these roots: ACE_OPTIONS=\"-r '{' '.join(roots)}'\""
    return advice


def _read_gold(profile: Profile, options: tuple[str, ...]) -> Iterator[_Item]:
    annotations = read_annotations(profile)
    published = preferred_derivations(profile, annotations)
    item_of = {row[0]: row[1] for row in profile.rows("parse", "parse-id", "i-id")}
    latest = current_parses(item_of, annotations)
    spare = max(item_of, default=0)  # for items that were never parsed
    for item, text in inputs_of(profile, options).items():
        parse_id = latest[item] if item in latest else (spare := spare + 1)
        annotation = annotations.get(parse_id, Annotation())
        yield _Item(item, parse_id, text, annotation, published.get(parse_id))


def _parse_all(items: list[_Item], version: str, parser: Parser, jobs: int) -> list[_Outcome]:
    code = cache.code_version(__name__)
    work = [(item, ("parses", code, version, item.text, item.published)) for item in items]
    return process.for_each(_recover, work, parser, jobs)


def _recover(parser: Parser, item: _Item, key: cache.Key) -> _Outcome:
    annotation = item.annotation
    if annotation.active == REJECTED:
        return _Outcome("rejected")
    if annotation.active > 1 or len(annotation.preferred) > 1:
        return _Outcome("several preferred")
    if annotation.preferred and item.published is None:
        return _Outcome("published derivation missing")
    try:
        reason, gold, results = cached(key, lambda: _judge(parser.parse(item.text), item.published))
    except ParserFailure as failure:  # not cached, so a second run tries it again
        return _Outcome(str(failure))
    return _Outcome(reason, key, len(results), gold)


def _judge(results: list[dict[str, str]], published: Tree | None) -> tuple[str, int, list]:
    """What becomes of an item, the place of its preferred parse, and the parses to keep."""
    if not 0 < len(results) <= MAX_PARSES:
        return f"over {MAX_PARSES} parses" if results else "no parse", -1, []
    try:
        if any(trees.too_deep(result["derivation"]) for result in results):
            raise ValueError
        derivations = [trees.read_derivation(result["derivation"]) for result in results]
    except ValueError:
        return process.UNREADABLE, -1, []
    if published is None:
        return KEPT_OPEN, -1, results
    if (gold := trees.find(published, derivations)) is None:
        return "published derivation not recovered", -1, []
    return KEPT, gold, results


def _write(
    gold: Profile, kept: list[tuple[_Item, _Outcome]], run: dict[str, str], path: Path
) -> None:
    writing.copy_items(gold, {item.id for item, _ in kept}, path, ["item"])
    for table in filter(gold.has, ("tree", "decision")):
        records = writing.matching(gold, table, "parse-id", {item.parse_id for item, _ in kept})
        writing.write_records(path / table, records)
    tables: dict[str, Iterable[writing.Row]] = {
        "run": [{"run-id": 1, "items": len(kept), **run}],
        "parse": (
            {"parse-id": item.parse_id, "run-id": 1, "i-id": item.id, "readings": outcome.parses}
            for item, outcome in kept
        ),
        "result": (
            {"parse-id": item.parse_id, "result-id": number} | result
            for item, outcome in kept
            for number, result in enumerate(cache.load(outcome.key)[-1])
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
