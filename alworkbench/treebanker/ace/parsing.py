"""From sentences to a profile of forests."""

import gzip
import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from delphin import tsdb

from alhelpers.errors import AlhelpersError
from alworkbench import cache
from alworkbench.cache import cached
from alworkbench.corpus import writing
from alworkbench.corpus.forests import ENTRY, MAX_EDGES, Edge, Forest
from alworkbench.corpus.items import by_id
from alworkbench.corpus.profile import EDGE, Profile, declare
from alworkbench.corpus.sections import find_profiles
from alworkbench.files import replacing, scratch_in
from alworkbench.treebanker.ace import process
from alworkbench.treebanker.ace.process import Parser, ParserFailure
from alworkbench.treebanker.ace.setup import Setup

MAX_SENTENCE = 5_000  # characters
NO_PARSE = "no parse"
_FORESTS = ("--tsdb-stdout", "--tsdb-notes", "--itsdb-forest", "--disable-generalization")
_COMMONEST = 10
# In full, since FFTB and PyDelphin ask for columns that we leave empty.
_TABLES = {
    "run": "*run-id $run-comment $platform protocol $tsdb $application $environment $grammar avms "
    "sorts templates lexicon lrules rules $user $host $os ~start ~end items $status",
    "parse": "*parse-id *run-id *i-id ninputs $p-input ntokens $p-tokens readings first total tcpu "
    "tgc treal words l-stasks p-ctasks p-ftasks p-etasks p-stasks aedges pedges raedges rpedges "
    "tedges eedges ledges sedges redges unifications copies conses symbols others gcs i-load "
    "a-load ~date $error $comment",
    "result": "*parse-id result-id time r-ctasks r-ftasks r-etasks r-stasks size r-aedges r-pedges "
    "$derivation $surface $tree $mrs $flags",
    "edge": EDGE,
}
_SCHEMA = {**writing.SCHEMA} | {table: declare(columns) for table, columns in _TABLES.items()}


@dataclass(frozen=True)
class Coverage:
    """What `parse` returns."""

    path: Path
    parsed: int
    causes: Counter[str]  # of the items with no parse
    unknown: Counter[str]  # words. ACE names a sentence's first

    @classmethod
    def of(cls, path: Path) -> "Coverage":
        errors = [error for p in find_profiles(path) for (error,) in p.rows("parse", "error")]
        failures = [error.partition(": ") for error in errors if error]
        causes = Counter(cause for cause, _, _ in failures)
        unknown = Counter(word for _, _, word in failures if word)
        return cls(path, errors.count(""), causes, unknown)

    def __str__(self) -> str:
        total = self.parsed + self.causes.total()
        lines = [f"Coverage: {self.parsed:,} of {total:,} items ({self.parsed / total:.1%})"]
        lines += (f"  {cause}: {count:,}" for cause, count in self.causes.most_common())
        if words := [f"{word} ({n:,})" for word, n in self.unknown.most_common(_COMMONEST)]:
            lines.append(f"The commonest unknown words: {', '.join(words)}")
        return "\n".join([*lines, f"The forests are in {self.path}"])


class _Outcome(NamedTuple):
    error: str
    tokens: dict[str, str] = {}  # columns of `parse`
    edges: dict[int, Edge] = {}


def parse(
    corpus: str | Path,
    grammar: str | Path,
    out: str | Path,
    *,
    ace: str = "ace",
    ace_options: str = "",
    timeout: int = 60,
    jobs: int = -1,
) -> Coverage:
    """Write at `out` the forests of a text with a sentence on each line, or of any profile's items.

    `grammar` is a folder with `ace/config.tdl`. Each sentence is cached, so a second run resumes.
    """
    source, out = Path(corpus).expanduser(), Path(out).expanduser()
    with scratch_in(cache.folder()) as scratch:
        profiles = [_skeleton(source, scratch)] if source.is_file() else find_profiles(source)
        setup = Setup.new(grammar, ace, ace_options, timeout)
        items = {profile: inputs_of(profile, setup.options) for profile in profiles}
        if not (texts := list(dict.fromkeys(t for own in items.values() for t in own.values()))):
            raise AlhelpersError(f"{source}: there is no sentence here.")
        if _is_done(out, setup, items):
            return Coverage.of(out)
        writing.check_destination(out, profiles)
        parser, types = setup.parser(_FORESTS), setup.grammar().lexical_types
        run = {"run-id": 1, "protocol": 2, "run-comment": f"grammar {setup.version}"}
        run |= {"application": process.ace_version(ace), "grammar": parser.check()}
        run |= {"environment": shlex.join([*_FORESTS[2:], *setup.options])}
        failures = process.for_each(_try, [(text,) for text in texts], parser, jobs)
        outcome = partial(_outcome, parser, dict(zip(texts, failures, strict=True)))
        with replacing(out) as draft:
            for profile, own in items.items():
                place = writing.place(draft, profile, profiles)
                entries = _write(profile, ((item, outcome(own[item])) for item in own), run, place)
                writing.write_types(place, {e: types[e] for e in sorted(entries) if e in types})
                setup.write(place)
    return Coverage.of(out)


def inputs_of(profile: Profile, options: tuple[str, ...]) -> dict[int, str]:
    """By item, what ACE is given. With its `-y`, that is the tagger's tokens."""
    tokenised = "-y" in options and "i-tokens" in profile.columns("item")
    rows = by_id(profile, "item", "i-id", "i-tokens" if tokenised else "i-input", "i-input")
    return {item: given or text for item, (given, text) in rows.items()}


def _skeleton(file: Path, scratch: Path) -> Profile:
    try:
        lines = file.read_text("utf-8-sig").split("\n")
    except UnicodeError:
        raise AlhelpersError(f"{file}: this is not text in UTF-8. Save it as that.") from None
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_SENTENCE or "\0" in line:
            raise AlhelpersError(
                f"{file}, line {number}: this is no sentence of up to {MAX_SENTENCE:,} characters. "
                "Give plain text in UTF-8, with one sentence on each line."
            )
    items = (
        {"i-id": number, "i-input": " ".join(words), "i-length": len(words), "i-wf": 1}
        for number, words in enumerate(filter(None, map(str.split, lines)), 1)
    )
    writing.write_profile(scratch / "text", {"item": items})
    return Profile(scratch / "text", file.stem)


def _is_done(out: Path, setup: Setup, items: dict[Profile, dict[int, str]]) -> bool:
    written = {p: Profile(writing.place(out, p, items), p.name) for p in items}
    return all(
        Setup.of(written[p]) == setup and inputs_of(written[p], setup.options) == own
        for p, own in items.items()
    )


def _key(parser: Parser, text: str) -> cache.Key:
    code = cache.code_version(__name__)
    return "parses", code, parser.grammar.name, parser.given, text


def _try(parser: Parser, text: str) -> str:
    """Why ACE gave up, if it did. That is not cached, so another run tries again."""
    try:
        cached(_key(parser, text), lambda: _forest(parser, text))
    except ParserFailure as failure:
        return str(failure)
    return ""


def _outcome(parser: Parser, failures: dict[str, str], text: str) -> _Outcome:
    return _Outcome(failures[text]) if failures[text] else cache.load(_key(parser, text))


def _forest(parser: Parser, text: str) -> _Outcome:
    if not text.strip():
        return _Outcome(NO_PARSE)
    answer = parser.ask(text)
    if answer.failure == process.UNKNOWN_WORD:
        return _Outcome(": ".join([answer.failure, *answer.unknown_words[:1]]))
    # A forest that was cut short may lack the right tree.
    if answer.failure or "p-input" not in answer.facts:
        raise ParserFailure(answer.failure or process.UNDECODED)
    if len(rows := answer.records("e-id")) > MAX_EDGES:
        return _Outcome(process.LIMIT)
    try:
        forest = Forest({int(row["e-id"]): _edge(row) for row in rows})
    except (ValueError, KeyError):
        return _Outcome(process.UNREADABLE)
    tokens = {key: answer.facts.get(key, "") for key in ("p-input", "p-tokens")}
    return _Outcome("", tokens, forest.edges) if forest.count else _Outcome(NO_PARSE, tokens)


def _edge(row: dict[str, str]) -> Edge:
    numbers = (int(row[f"e-{name}"]) for name in ("type", "status", "start", "end"))
    lists = (tuple(map(int, row[f"e-{name}"].split())) for name in ("daughters", "alternates"))
    return Edge._make((row["e-label"], *numbers, *lists))


def _write(
    source: Profile, outcomes: Iterator[tuple[int, _Outcome]], run: writing.Row, path: Path
) -> set[str]:
    """The source's items with their forests, and none of its annotations. Returns the entries."""
    schema = {**source.schema} | {t: fields for t, fields in _SCHEMA.items() if t != "item"}
    writing.write_profile(path, {}, schema)
    for table in filter(source.has, source.schema):
        if not {"parse-id", "run-id"} & set(source.columns(table)):
            writing.write_records(path / table, (fields for _, fields in source.records(table)))
    parses, entries = [], set()
    (path / "edge").unlink()
    with gzip.open(path / "edge.gz", "wt", 3, "utf-8", newline="") as stream:
        for item, (error, tokens, edges) in outcomes:
            row = {"parse-id": item, "run-id": 1, "i-id": item, "readings": 0, "error": error}
            parses.append(row | tokens)
            entries |= {edge.label.lower() for edge in edges.values() if edge.kind == ENTRY}
            stream.writelines(_line(key, item, edge) for key, edge in edges.items())
    writing.write_tables(path, {"run": [{**run, "items": len(parses)}], "parse": parses}, schema)
    return entries


def _line(key: int, parse_id: int, edge: Edge) -> str:
    below, others = (f"({' '.join(map(str, ids))})" if ids else "" for ids in edge[-2:])
    fields = key, parse_id, tsdb.escape(edge.label), *edge[1:5], "", below, "", others
    return "@".join(map(str, fields)) + "\n"
