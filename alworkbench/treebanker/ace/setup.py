"""A grammar, ACE and its options: what made a profile's forests, and so can check their trees."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import platformdirs

from alhelpers.errors import AlhelpersError
from alworkbench import cache
from alworkbench.cache import cached
from alworkbench.corpus.grammar import Grammar, configuration_of, named_files, read_grammar
from alworkbench.corpus.profile import PARSER_FILE, Profile
from alworkbench.files import digest_of, replacing
from alworkbench.treebanker.ace import process
from alworkbench.treebanker.ace.process import Parser

FORMAT = 1
_IMAGES = 5  # that the cache keeps, as each change of a grammar makes another


@dataclass(frozen=True)
class Setup:
    configuration: str  # the path of the grammar's, for ACE
    version: str  # a digest of the grammar's files
    ace: str
    options: tuple[str, ...]
    timeout: int

    @classmethod
    def new(cls, grammar: str | Path, ace: str, options: str, timeout: int) -> "Setup":
        program, folder = process.find_ace(ace), Path(grammar).expanduser().resolve()
        if not (configuration := configuration_of(folder)):
            raise AlhelpersError(
                f"{folder}: there is no ace/config.tdl here. Give the grammar's folder, or its "
                "configuration for ACE. An image will not do, since it hides the lexical types."
            )
        _trust_in(program).parent.mkdir(parents=True, exist_ok=True)
        _trust_in(program).touch()
        given = tuple(process.split_options(options))
        return cls(str(configuration), _version(configuration), program, given, timeout)

    @classmethod
    def of(cls, profile: Profile, ace: str = "", grammar: str | Path = "") -> "Setup | None":
        """As `make parse` noted it. `ace` and `grammar` say where those are, if they have moved."""
        if not (file := profile.path / PARSER_FILE).is_file():
            return None
        try:
            noted = json.loads(file.read_bytes())
            if noted["format"] > FORMAT:
                raise AlhelpersError(f"{file}: a later release wrote it. Upgrade alhelpers.")
            path, version, program = (str(noted[k]) for k in ("configuration", "version", "ace"))
            options = tuple(map(str, noted["options"]))
            setup = cls(path, version, program, options, int(noted["timeout"]))
        except (ValueError, LookupError, TypeError):
            raise AlhelpersError(
                f"{file}: it is damaged. Delete it, and trees are saved unchecked."
            ) from None
        if grammar and not Path(setup.configuration).is_file():
            moved = configuration_of(Path(grammar).expanduser().resolve())
            setup = replace(setup, configuration=str(moved or setup.configuration))
        if ace:
            return replace(setup, ace=process.find_ace(ace))
        # A profile may come from anyone, so it cannot choose a program that its user never ran.
        is_usable = _trust_in(program).exists() and shutil.which(program)
        return setup if is_usable else replace(setup, ace="ace")

    def write(self, profile: Path) -> None:
        (profile / PARSER_FILE).write_text(json.dumps({"format": FORMAT} | asdict(self), indent=1))

    def grammar(self) -> Grammar:
        """As it was then. Once its files have changed, only the cache has that."""
        key = "grammars", cache.code_version(__name__), "whole", self.version
        return cached(key, lambda: read_grammar(self._unchanged()))

    def parser(self, mode: Sequence[str]) -> Parser:
        return Parser(self._image(), self.ace, self.timeout, self.options, mode)

    def _image(self) -> Path:
        """Compiled once for each state of the grammar and each build of ACE."""
        build = process.ace_version(self.ace), digest_of(Path(process.find_ace(self.ace)))
        name = hashlib.sha256(ascii((self.version, build)).encode()).hexdigest()[:40]
        image = cache.folder().absolute() / "images" / f"{name}.dat"
        if not image.is_file():
            with replacing(image) as draft:
                self._compile(draft)
        os.utime(image)
        for old in sorted(image.parent.glob("*.dat"), key=os.path.getmtime)[:-_IMAGES]:
            old.unlink(missing_ok=True)
        return image

    def _compile(self, image: Path) -> None:
        command = [process.find_ace(self.ace), "-g", str(self._unchanged()), "-G", str(image)]
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=process.environment(),
            check=False,
        )
        if done.returncode or not image.is_file():
            said = re.sub(r"\x1b\[[\d;]*m", "", done.stdout.decode(errors="replace"))
            raise AlhelpersError(
                f"{self.configuration}: ACE cannot compile this grammar "
                f"({' '.join(' '.join(said.splitlines()[-3:]).split())[-400:]})."
            )

    def _unchanged(self) -> Path:
        configuration = Path(self.configuration)
        if not configuration.is_file() or _version(configuration) != self.version:
            raise AlhelpersError(
                f"{configuration}: this grammar has changed or gone since the forests were made. "
                "Run `make parse` again, and merge into that."
            )
        return configuration


def _trust_in(program: str) -> Path:
    """This file says that the user has given the program to `make parse`."""
    name = hashlib.sha256(os.fsencode(program)).hexdigest()[:40]
    return platformdirs.user_state_path("alhelpers") / "programs" / name


def _version(configuration: Path) -> str:
    """Of the TDL, and of what else the configuration names."""
    settings = named_files(configuration)
    named = {file for files in settings.values() for file in files if file.is_file()}
    # Files of these kinds include their neighbours.
    beside = (f.parent.glob(f"*{f.suffix}") for f in named if f.suffix in (".rpp", ".smi"))
    files = {configuration, *read_grammar(configuration).files}.union(named, *beside)
    digests = sorted((file.name, digest_of(file)) for file in files)
    return hashlib.sha256(ascii(digests).encode()).hexdigest()[:16]
