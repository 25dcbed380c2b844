"""What a grammar's TDL says about its rules, types and entries."""

import hashlib
import re
import tempfile
import warnings
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from delphin import tdl
from delphin.exceptions import PyDelphinException

from alhelpers.errors import AlhelpersError
from alworkbench import cache
from alworkbench.cache import cached

_CONFIGURATIONS = ("ace/config.tdl", "config.tdl")
_ENTRIES = ("lex-entry", "generic-lex-entry")  # the statuses of a lexicon
_COMMENT = r"#\|.*?\|#|;[^\n]*"
_STRING = r'"(?:[^"\\]|\\.)*"'
_SETTING = re.compile(r"^\s*([\w-]+)\s*:=\s*(.*?)\.\s*$", re.M | re.S)
_LEXICON = re.compile(r"^\s*:begin\s+:instance\s+:status\s+lex-entry", re.M)
# An old docstring is a plain string before the first bracket. All else with a quote is passed over.
_OLD_DOCSTRING = re.compile(
    rf'{_COMMENT}|""".*?"""|^%[^\n]*|\^[^\n]*?\$|({_STRING})(?=\s*(?:;[^\n]*\s*)*\[)|{_STRING}',
    re.M | re.S,
)


class Definition(NamedTuple):
    name: str  # in the grammar's own case
    above: tuple[str, ...]  # its supertypes. An addendum has none
    docstring: str
    words: str  # that an entry stands for
    affixes: tuple[str, ...]  # that a lexical rule adds


class _Include(NamedTuple):
    name: str


@dataclass(frozen=True)
class Grammar:
    """The keys are in lower case, as in a `Tree`. An entry may have the name of a rule or type."""

    entries: dict[str, Definition] = field(default_factory=dict)
    others: dict[str, Definition] = field(default_factory=dict)  # types, rules and root symbols
    files: list[Path] = field(default_factory=list)  # the top one first

    @cached_property
    def lexical_types(self) -> dict[str, str]:
        return {name: self.spelt(entry.above[0]) for name, entry in self.entries.items()}

    def spelt(self, name: str) -> str:
        """A rule or a type, as its definition writes it."""
        return self.others[name.lower()].name if name.lower() in self.others else name

    def documentation(self, name: str) -> str:
        """A rule or an entry seldom has a docstring of its own, and then its type's serves."""
        return next((own.docstring for own in self._with_types(name) if own.docstring), "")

    def description(self, name: str) -> str:
        """What its definition shows."""
        if words := self._words_of(name):
            return words
        if not (definitions := self._with_types(name)):
            return ""
        own = definitions[0]
        if own.affixes:
            return f"Adds an affix, such as {', '.join(own.affixes[:4])}."
        # A rule's own type mostly repeats its name.
        is_rule = name not in self.entries and len(definitions) == 2
        return f"A kind of {', '.join(definitions[is_rule].above[:3])}."

    def _with_types(self, name: str) -> list[Definition]:
        if not (own := self.others.get(name) or self.entries.get(name)):
            return []
        return [own, *filter(None, (self.others.get(kind.lower()) for kind in own.above))]

    def _words_of(self, lexical_type: str) -> str:
        """The first in the lexicon, which is where a grammarian tends to put the plain ones."""
        words = list(dict.fromkeys(self._by_type.get(lexical_type, ())))
        return f"The type of {', '.join(f'“{word}”' for word in words[:4])}." if words else ""

    @cached_property
    def _by_type(self) -> dict[str, list[str]]:
        words: dict[str, list[str]] = defaultdict(list)
        for entry in self.entries.values():
            words[entry.above[0].lower()] += [entry.words] if entry.words else []
        return words


def read_grammar(path: str | Path) -> Grammar:
    """From a TDL file with all that it includes, ACE's configuration, or the grammar's folder."""
    path = Path(path).expanduser().resolve()
    if configuration := configuration_of(path):
        tops = named_files(configuration)["grammar-top"]
    elif path.is_dir():
        files = sorted(path.rglob("[!.]*.tdl"))
        tops = [file for file in files if _LEXICON.search(_bare(file))] or files
    else:
        tops = [path] if path.suffix == ".tdl" else []
    if not tops:
        raise AlhelpersError(
            f"{path}: there is no TDL here. Give the grammar's folder, or its top .tdl file."
        )
    whole = Grammar()
    for top in tops:
        _include(part := Grammar(), top, "")
        for name in sorted(part.entries.keys() & whole.entries.keys()):
            if part.entries[name].above != whole.entries[name].above:
                raise AlhelpersError(
                    f"{path}: {name} has one type in {top.name} and another elsewhere, and there "
                    "is no configuration to say which counts. Give the grammar's top .tdl file."
                )
        whole = Grammar(
            whole.entries | part.entries, whole.others | part.others, whole.files + part.files
        )
    return whole


def configuration_of(path: Path) -> Path | None:
    """ACE's, if that is at `path` or in its usual place there."""
    files = [path / name for name in _CONFIGURATIONS] if path.is_dir() else [path]
    readable = (file for file in files if file.suffix == ".tdl" and file.is_file())
    return next((file for file in readable if "grammar-top" in named_files(file)), None)


def named_files(configuration: Path) -> dict[str, list[Path]]:
    """By setting, its values as paths. Not all of them are files."""
    text = _bare(configuration)
    settings = _SETTING.findall(text) if "grammar-top" in text else []
    return {
        key: [
            (configuration.parent / name.strip('"')).resolve()
            for name in re.findall(rf"{_STRING}|\S+", value)
        ]
        for key, value in settings
    }


def _include(grammar: Grammar, file: Path, status: str) -> None:
    """Add a file's definitions. With no `status` to go by, one may be an entry or not."""
    grammar.files.append(file)
    if status.endswith(("-mapping-rule", "-filtering-rule")):  # no derivation names those
        return
    statuses = [status]
    for statement in _statements(file):
        if statement is None:
            statuses.pop()
        elif isinstance(statement, str):
            statuses.append(statement)
        elif isinstance(statement, _Include):
            name = statement.name if ".tdl" in statement.name else f"{statement.name}.tdl"
            other = (file.parent / name).resolve()
            if other not in grammar.files and (other.exists() or statuses[-1] in ("", *_ENTRIES)):
                _include(grammar, other, statuses[-1])
        else:
            if statuses[-1] in ("", *_ENTRIES):
                _define(grammar.entries, statement)
            if statuses[-1] not in _ENTRIES:
                _define(grammar.others, statement)


def _define(known: dict[str, Definition], new: Definition) -> None:
    name = new.name.lower()
    if new.above:
        known[name] = new
    elif name in known and new.docstring:
        known[name] = known[name]._replace(docstring=new.docstring)


def _text(file: Path) -> str:
    try:  # old grammars have comments in other encodings, and their names are ASCII
        return file.read_text("utf-8-sig", "replace")
    except OSError as error:
        raise AlhelpersError(f"{file}: cannot read this as TDL ({error.strerror}).") from None


def _bare(file: Path) -> str:
    return re.sub(f"({_STRING})|{_COMMENT}", lambda match: match[1] or "", _text(file), flags=re.S)


def _statements(file: Path) -> list[Definition | _Include | str | None]:
    """A block begins with its status, and ends with None."""
    text = _OLD_DOCSTRING.sub(lambda m: f'""{m[1][:-1]} """' if m[1] else m[0], _text(file))
    digest = hashlib.sha256(text.encode()).hexdigest()
    try:  # a lexicon takes many seconds
        return cached(("grammars", cache.code_version(__name__), digest), lambda: _parse(text))
    except (PyDelphinException, AssertionError, IndexError) as error:
        cause = getattr(error, "message", None) or "it is not well-formed"
        line = f", line {error.lineno}" if getattr(error, "lineno", None) else ""  # type: ignore[union-attr]
        raise AlhelpersError(f"{file}{line}: cannot read this as TDL in UTF-8 ({cause}).") from None


def _parse(text: str) -> list[Definition | _Include | str | None]:
    statements: list[Definition | _Include | str | None] = []
    with (
        tempfile.NamedTemporaryFile("w", encoding="utf-8") as file,  # PyDelphin reads files alone
        warnings.catch_warnings(action="ignore", category=tdl.TDLWarning),
    ):
        print(text, file=file, flush=True)
        for event, statement, _ in tdl.iterparse(file.name):
            if event == "BeginEnvironment":
                statements.append(getattr(statement, "status", "type").lower())
            elif event == "EndEnvironment":
                statements.append(None)
            elif isinstance(statement, tdl.FileInclude):
                statements.append(_Include(statement.value))
            elif isinstance(statement, tdl.TypeDefinition):
                statements.append(_definition(statement))
    return statements


def _definition(statement: tdl.TypeDefinition) -> Definition:
    above = () if isinstance(statement, tdl.TypeAddendum) else tuple(map(str, statement.supertypes))
    spelling = (value for path, value in statement.features() if path.upper() in ("STEM", "ORTH"))
    words: list = next(
        (value.values() for value in spelling if isinstance(value, tdl.ConsList)), []
    )
    affixes = (added for _, added in getattr(statement, "patterns", ()))
    return Definition(
        statement.identifier,
        above,
        " ".join((statement.documentation() or "").split()),
        " ".join(str(word) for word in words if isinstance(word, tdl.String)),
        tuple(dict.fromkeys(f"“{re.sub('[!?].', '…', affix)}”" for affix in affixes)),
    )
