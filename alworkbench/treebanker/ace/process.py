"""Running ACE, so that a crash or a hang costs that sentence alone.

`delphin.ace` will not do: it fails on import under a locale that is not installed, refuses options
that it does not know, hangs on some answers, and takes hours to decode a treebank's.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import joblib
import psutil

from alhelpers.errors import AlhelpersError
from alhelpers.parses.trees import without_root
from alworkbench.corpus.inventory import MAX_PARSES
from alworkbench.parallel import parallel_map
from alworkbench.progress import progress

CRASHED, TIMED_OUT, LIMIT = "parser crashed", "parser timed out", "parser limit reached"
UNKNOWN_WORD, UNDECODED = "unknown word", "parser could not read the text"
UNREADABLE = "parser output unreadable"
RESULTS = ("--udx", "--rooted-derivations", "--tsdb-notes", "--tsdb-stdout", "--report-labels")
# One more than is kept tells exactly 500 from over 500.
_LISTS = (*RESULTS, "-n", str(MAX_PARSES + 1))
_CHUNK = 40  # sentences for each start of ACE
_CAUSES = {"lexical gap": UNKNOWN_WORD, "time": TIMED_OUT}  # by a phrase in ACE's `:error`
_GRACE = 2  # ACE gets its own time limit, and is killed at this many times that
_LOCALE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
# A pair with a string or numbers for its value. Every string is matched, so none can pass for one.
_PAIR = re.compile(r'\(:([\w-]+) \. ?(?:"([^"\\]*+(?:\\.[^"\\]*+)*+)"|\(?([-\d. ]+))?')
_GAP = re.compile(r"lexemes do not span position \d+ `(.*)'!")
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


def split_options(options: str) -> list[str]:
    try:
        return shlex.split(options)
    except ValueError as error:
        raise AlhelpersError(f"ACE_OPTIONS: {error}. Write them as for a shell.") from None


def environment() -> dict[str, str]:
    return os.environ | {"LC_ALL": _LOCALE}


class Answer:
    """What ACE printed for one sentence, and its `notes` on standard error."""

    def __init__(self, line: str, notes: str = ""):
        self._pairs = [(key, _unquoted(text) or other) for key, text, other in _PAIR.findall(line)]
        self.facts, self.unknown_words = dict(self._pairs), _GAP.findall(notes)

    @property
    def failure(self) -> str:
        """Why its search was cut short, if it was."""
        error = self.facts.get("error", "")
        return error and next((why for key, why in _CAUSES.items() if key in error), LIMIT)

    def records(self, first: str) -> list[dict[str, str]]:
        """Its results or its edges, each of which begins with this key."""
        records: list[dict[str, str]] = [{}]
        for key, value in self._pairs:
            if key == first:
                records.append({})
            records[-1].setdefault(key, value)
        return records[1:]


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

    def __init__(
        self,
        grammar: Path,
        executable: str,
        timeout: int,
        given: Sequence[str] = (),
        mode: Sequence[str] = _LISTS,
    ):
        """`given` are the user's options, and `mode` ours."""
        self.grammar, self.executable, self.timeout = grammar, find_ace(executable), timeout
        self.given, self.mode = tuple(given), mode
        if writes := [option for option in given if re.match("-[a-zA-Z1]*G", option)]:
            raise AlhelpersError(f"ACE_OPTIONS: {writes[0]} would write an image. Leave it out.")
        self._process: subprocess.Popen | None = None
        self._notes: Any = None

    def in_mode(self, mode: Sequence[str]) -> "Parser":
        return Parser(self.grammar, self.executable, self.timeout, self.given, mode)

    def parse(self, text: str) -> list[dict[str, str]]:
        """The `derivation`, `tree` and `mrs` of up to one parse more than the study keeps.

        Ids, scores and token structures are dropped, and the results are sorted. Otherwise their
        order would carry the opinion of the grammar's own ranking model into ours.
        """
        if not text.strip():
            return []
        answer = self.ask(text)
        # A search that was cut short may lack rivals, which would make the sentence look easy.
        if answer.failure or "results" not in answer.facts:
            raise ParserFailure(answer.failure or UNDECODED)
        results = [
            {
                "derivation": _ID_AND_SCORE.sub(
                    r"(0 \1 0 ", _TOKEN.sub("", r.get("derivation", ""))
                ),
                "tree": without_root(r.get("tree", "")),
                "mrs": r.get("mrs", ""),
            }
            for r in answer.records("result-id")
        ]
        return sorted(results, key=lambda result: tuple(result.values()))

    def ask(self, text: str) -> Answer:
        if self._process is None or self._process.poll() is not None:
            self.close()
            self._start()
        process, killed, answer = self._process, threading.Event(), ""
        assert process and process.stdin and process.stdout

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
                    return Answer(answer, self._new_notes())
                if not line.startswith("NOTE:"):
                    answer += line.strip()
        finally:
            watchdog.cancel()
        self.close()
        raise ParserFailure(TIMED_OUT if killed.is_set() else CRASHED)

    def check(self) -> str:
        """The grammar's version. Fails now if ACE cannot start, and not for every sentence."""
        with closing(self):
            process = self._start()
            said, _ = process.communicate("")
            # At an option that it does not know, ACE prints its usage, and exits with 0.
            if process.returncode or "tsdb run" not in said:
                complaint = (self._new_notes() + said).strip().partition("\n")[0]
                raise AlhelpersError(
                    f"ACE does not start with ACE_OPTIONS={shlex.join(self.given)}: {complaint}"
                    if self.given and self._starts_plainly()
                    else f"{self.grammar}: {self.executable} cannot load this grammar "
                    f"({complaint}). Give an unpacked image that this version of ACE compiled."
                )
        return Answer(said).facts.get("grammar", self.grammar.name)

    def close(self) -> None:
        if self._process:
            with suppress(BrokenPipeError), self._notes, self._process:
                _kill(self._process)
        self._process = self._notes = None

    def _starts_plainly(self) -> bool:
        with suppress(AlhelpersError):
            return bool(Parser(self.grammar, self.executable, self.timeout).check())
        return False

    def _start(self) -> subprocess.Popen:
        options = [*self.given, "--timeout", str(self.timeout), *self.mode]
        self._notes = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115 (until `close`)
        self._process = subprocess.Popen(
            [self.executable, "-g", self.grammar, *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._notes,
            env=environment(),
            encoding="utf-8",
            errors="replace",
        )
        return self._process

    def _new_notes(self) -> str:
        self._notes.seek(0)
        notes = self._notes.read().decode(errors="replace")
        self._notes.truncate(0)
        return notes


def for_each(work: Callable, tasks: Sequence[tuple], parser: Parser, jobs: int) -> list[Any]:
    """`work(parser, *task)` for each sentence's task, in parallel."""
    size = max(1, min(_CHUNK, len(tasks) // (4 * joblib.effective_n_jobs(jobs))))
    chunks = ((work, tasks[k : k + size], parser) for k in range(0, len(tasks), size))
    outcomes = chain.from_iterable(parallel_map(_for_chunk, chunks, jobs))
    return list(progress(outcomes, "parsing", len(tasks), "item", delay=0))


def _for_chunk(work: Callable, tasks: Sequence[tuple], parser: Parser) -> list[Any]:
    with closing(parser):
        return [work(parser, *task) for task in tasks]
