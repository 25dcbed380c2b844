"""What a grammar's TDL says about its rules, types and entries."""

import hashlib
import re
import warnings
from dataclasses import dataclass, field
from pathlib import Path

from delphin import tdl
from delphin.exceptions import PyDelphinException

from alhelpers.support import cache
from alhelpers.support.cache import cached
from alhelpers.support.errors import AlhelpersError

_CONFIGURATIONS = ("ace/config.tdl", "config.tdl")
_TOP = re.compile(r'^\s*grammar-top\s*:=\s*"?([^"\s]+?)"?\s*\.\s*(?:;.*)?$', re.M)


@dataclass(frozen=True)
class Grammar:
    """The keys are in lower case, as in a `Tree`."""

    docstrings: dict[str, str] = field(default_factory=dict)
    types: dict[str, list[str]] = field(default_factory=dict)  # of each, directly above it

    @property
    def lexical_types(self) -> dict[str, str]:
        """By entry. A name that is no entry does no harm, since no leaf has it."""
        return {name: above[0] for name, above in self.types.items() if above}

    def documentation(self, name: str) -> str:
        """A rule or an entry seldom has a docstring of its own, and then its type's serves."""
        names = name, *self.types.get(name, ())
        return next((self.docstrings[n] for n in names if n in self.docstrings), "")


def read_grammar(path: str | Path) -> Grammar:
    """From a TDL file with all that it includes, ACE's configuration, or the grammar's folder."""
    path = Path(path).expanduser()
    files = [path]
    if path.is_dir():
        files = [path / name for name in _CONFIGURATIONS if (path / name).is_file()][:1]
        files = files or sorted(path.rglob("[!.]*.tdl"))
    if not files or files[0].suffix != ".tdl":
        raise AlhelpersError(
            f"{path}: there is no TDL here. Give the grammar's folder, or its top .tdl file."
        )
    grammar = Grammar()
    for file in files:  # the list grows as it is read
        part, included = _read(file)
        grammar.docstrings.update(part.docstrings)
        grammar.types.update(part.types)
        files += [other for other in included if other not in files]
    return grammar


def _read(file: Path) -> tuple[Grammar, list[Path]]:
    try:
        content = file.read_bytes()
        if top := _TOP.search(content.decode("utf-8-sig")):
            return Grammar(), [(file.parent / top[1]).resolve()]
        digest = hashlib.sha256(content).hexdigest()
        key = "grammars", cache.code_version("corpus/grammar"), file.resolve(), digest
        with warnings.catch_warnings(action="ignore", category=tdl.TDLWarning):
            return cached(key, lambda: _parse(file))  # a lexicon takes many seconds
    except (OSError, UnicodeError, PyDelphinException) as error:
        cause = getattr(error, "strerror", None) or getattr(error, "message", None) or error
        line = f", line {error.lineno}" if getattr(error, "lineno", None) else ""  # type: ignore[union-attr]
        raise AlhelpersError(f"{file}{line}: cannot read this as TDL in UTF-8 ({cause}).") from None


def _parse(file: Path) -> tuple[Grammar, list[Path]]:
    grammar, included = Grammar(), []
    for _, statement, _ in tdl.iterparse(file, "utf-8-sig"):
        if isinstance(statement, tdl.FileInclude):
            included.append(statement.path.resolve())
        elif isinstance(statement, tdl.TypeDefinition):
            name = statement.identifier.lower()
            if text := statement.documentation():
                grammar.docstrings[name] = " ".join(text.split())
            if not isinstance(statement, tdl.TypeAddendum):
                grammar.types[name] = [str(above).lower() for above in statement.supertypes]
    return grammar, included
