"""Parsing a sentence again with ACE, so that a crash or a hang costs that sentence alone.

`delphin.ace` will not do: it fails on import under a locale that is not installed, refuses options
that it does not know, hangs on some answers, and takes hours to decode a treebank's.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from alhelpers.corpus.inventory import MAX_PARSES
from alhelpers.corpus.trees import without_root
from alhelpers.support.errors import AlhelpersError

CRASHED, TIMED_OUT, LIMIT = "parser crashed", "parser timed out", "parser limit reached"
UNKNOWN_WORD, UNDECODED = "unknown word", "parser could not read the text"
_CAUSES = {"lexical gap": UNKNOWN_WORD, "time": TIMED_OUT}  # by a phrase in ACE's `:error`
_GRACE = 2  # ACE gets its own time limit, and is killed at this many times that
_LOCALE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
# A pair with a string for its value. Every string is matched, so none can pass for a pair.
_PAIR = re.compile(r'\(:([\w-]+) \. ?(?:"([^"\\]*+(?:\\.[^"\\]*+)*+)")?')
_TOKEN = re.compile(r' \d+ "token \[[^"\\]*+(?:\\.[^"\\]*+)*+"')
_ID_AND_SCORE = re.compile(r'\(\d+ ([^\s"]+) [^\s"]+ (?=\d+ \d+ \()')


class ParserFailure(Exception):
    """The parser gave no complete answer for one sentence."""


def find_ace(executable: str = "ace") -> str:
    if not (
        program := shutil.which(Path(executable).expanduser() if "~" in executable else executable)
    ):
        raise AlhelpersError(
            f"{executable}: the ACE parser is not installed, or not on the PATH. Get it from "
            "https://sweaglesw.org/linguistics/ace/, or give its path as ACE=<file>."
        )
    return str(Path(program).absolute())


def ace_version(executable: str = "ace") -> str:
    """Such as "ACE 0.9.34". This also shows that the program starts."""
    try:
        done = subprocess.run([find_ace(executable), "-V"], capture_output=True, check=False)
        said = (done.stdout + done.stderr).decode(errors="replace")
    except OSError as error:
        said = str(error)
    if not (version := re.search(r"ACE version ([\d.]+)", said)):
        raise AlhelpersError(
            f"{executable}: this does not start as ACE ({said.strip()[-200:]}). Give a build for "
            "this machine as ACE=<file>."
        )
    return f"ACE {version[1]}"


def decode(answer: str) -> list[dict[str, str]]:
    """The `derivation`, `tree` and `mrs` of each result in ACE's answer for one sentence.

    Ids, scores and token structures are dropped, and the results are sorted. Otherwise their order
    would carry the opinion of the grammar's own ranking model into ours.
    """
    pairs = [(key, _unquoted(value)) for key, value in _PAIR.findall(answer)]
    facts = dict(pairs)
    # A search that was cut short may lack rivals, which would make the sentence look easy.
    if error := facts.get("error"):
        raise ParserFailure(next((why for key, why in _CAUSES.items() if key in error), LIMIT))
    if "results" not in facts:
        raise ParserFailure(UNDECODED)
    results: list[dict[str, str]] = []
    for key, value in pairs:
        if key == "result-id":
            results.append({"derivation": "", "tree": "", "mrs": ""})
        elif key == "derivation":
            results[-1][key] = _ID_AND_SCORE.sub(r"(0 \1 0 ", _TOKEN.sub("", value))
        elif key in ("tree", "mrs"):
            results[-1][key] = without_root(value)
    return sorted(results, key=lambda result: tuple(result.values()))


def _unquoted(text: str) -> str:
    return "\\".join(part.replace('\\"', '"') for part in text.split("\\\\")).strip()


def _kill(process: subprocess.Popen) -> None:
    # `ace` is often a wrapper script, whose child would keep the pipe open.
    if process.poll() is None:
        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
        process.kill()


class Parser:
    """An ACE process that is started when needed, and again after it dies."""

    def __init__(self, grammar: Path, executable: str, timeout: int, options: Sequence[str] = ()):
        self.grammar, self.executable, self.timeout = grammar, find_ace(executable), timeout
        self.options = [
            *("--udx", "--rooted-derivations", "--tsdb-notes", "--tsdb-stdout", "--report-labels"),
            *("-n", str(MAX_PARSES + 1)),  # one more than is kept tells exactly 500 from over 500
            *("--timeout", str(timeout), *options),
        ]
        self._process: subprocess.Popen | None = None

    def parse(self, text: str) -> list[dict[str, str]]:
        """The `derivation`, `tree` and `mrs` of up to one parse more than the study keeps."""
        if not text.strip():
            return []
        if self._process is None or self._process.poll() is not None:
            self.close()
            self._process = self._start(subprocess.DEVNULL)
        process, killed, answer = self._process, threading.Event(), ""
        assert process.stdin and process.stdout

        def kill() -> None:
            killed.set()
            _kill(process)

        watchdog = threading.Timer(_GRACE * self.timeout, kill)
        watchdog.start()
        try:
            with suppress(BrokenPipeError):
                print(*text.split(), file=process.stdin, flush=True)  # a line feed would end it
            for line in process.stdout:
                if answer and line.isspace():  # one empty line follows, or two
                    return decode(answer)
                if not line.startswith("NOTE:"):
                    answer += line.strip()
        finally:
            watchdog.cancel()
        self.close()
        raise ParserFailure(TIMED_OUT if killed.is_set() else CRASHED)

    def check(self) -> str:
        """The grammar's version. Fails now if ACE cannot load it, and not for every sentence."""
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            process = self._start(log.fileno())
            note, _ = process.communicate("")
            log.seek(0)
            if process.returncode:
                raise AlhelpersError(
                    f"{self.grammar}: {self.executable} cannot load this grammar "
                    f"({log.read().strip()[-200:]}). Give an unpacked image that was compiled "
                    "by this version of ACE, and check ACE_OPTIONS."
                )
        return _unquoted(dict(_PAIR.findall(note)).get("grammar", self.grammar.name))

    def _start(self, stderr: int) -> subprocess.Popen:
        return subprocess.Popen(
            [self.executable, "-g", self.grammar, *self.options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env=os.environ | {"LC_ALL": _LOCALE},
            encoding="utf-8",
            errors="replace",
        )

    def close(self) -> None:
        if self._process:
            with suppress(BrokenPipeError), self._process:
                _kill(self._process)
        self._process = None
