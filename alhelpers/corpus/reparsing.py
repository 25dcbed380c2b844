"""Parsing a sentence again with ACE, so that a crash or a hang costs that sentence alone."""

import re
import shutil
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from delphin import ace

from alhelpers.corpus.items import MAX_PARSES
from alhelpers.errors import AlhelpersError

CRASHED, TIMED_OUT, LIMIT = "parser crashed", "parser timed out", "parser limit reached"
_COMPLAINTS = {
    TIMED_OUT: r"\btimed? ?out\b",
    LIMIT: r"\b(ram|memory|edge) limit|out of (ram|memory)|too much ram",
}
_LAST_BREATH = 0.5  # seconds
_GRACE = 2  # ACE gets its own time limit, and is killed at this many times that


class ParserFailure(Exception):
    """The parser gave no complete answer for one sentence."""


def find_ace(executable: str = "ace") -> str:
    if not (found := shutil.which(executable)):
        raise AlhelpersError(
            f"{executable}: the ACE parser is not installed, or not on the PATH. Get it from "
            "https://sweaglesw.org/linguistics/ace/, or give its path as ACE=<file>."
        )
    return found


def _kill(process: subprocess.Popen) -> None:
    # `ace` is often a wrapper script, whose child would keep the pipe open.
    if process.poll() is None:
        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
        process.kill()


class Parser:
    """An ACE process that is started when needed, and again after it dies."""

    def __init__(self, grammar: Path, executable: str, timeout: int):
        self.grammar, self.executable, self.timeout = grammar, find_ace(executable), timeout
        self._ace: Any = None
        self._log = tempfile.TemporaryFile("a+", errors="replace")  # noqa: SIM115 (see `close`)

    def parse(self, text: str) -> list[dict[str, str]]:
        """The `derivation`, `tree` and `mrs` of up to one parse more than the study keeps."""
        if self._ace is None or self._ace._p.poll() is not None:
            self._stop()
            self._ace = self._start()
        process, killed = self._ace._p, threading.Event()  # PyDelphin has no public handle on it

        def kill() -> None:
            killed.set()
            _kill(process)

        watchdog = threading.Timer(_GRACE * self.timeout, kill)
        watchdog.start()
        try:
            response = self._ace.interact(" ".join(text.split()))  # a line feed would end it
        except (ace.ACEProcessError, OSError, ValueError, AssertionError, TypeError):
            response = None  # PyDelphin fails in many ways on output that breaks off
        finally:
            watchdog.cancel()
        stderr = self._stderr()
        if response is not None and not response["results"]:
            # A dying process closes its output just before it can be seen to have died, and
            # PyDelphin takes that silence for a sentence with no parse.
            with suppress(subprocess.TimeoutExpired):
                process.wait(_LAST_BREATH)
        if response is None or killed.is_set() or process.poll() is not None:
            self._stop()
            raise ParserFailure(TIMED_OUT if killed.is_set() else CRASHED)
        # A search that was cut short may lack rivals, which would make the sentence look easy.
        said = [str(response.get("error", "")), *response["ERRORS"], *response["NOTES"], stderr]
        for reason, pattern in _COMPLAINTS.items():
            if re.search(pattern, "\n".join(said), re.IGNORECASE):
                raise ParserFailure(reason)
        return [
            {field: str(result.get(field, "")) for field in ("derivation", "tree", "mrs")}
            for result in response["results"]
        ]

    def check(self) -> None:
        """Fail now if ACE cannot load the grammar, and not once for every sentence."""
        try:
            failed = self._start().close()
        except (ace.ACEProcessError, subprocess.CalledProcessError, OSError):
            failed = True
        # ACE's closing note shows that it ran, whatever its status says of parsing nothing.
        if failed and "NOTE: parsed" not in (said := self._stderr()):
            raise AlhelpersError(
                f"{self.grammar}: {self.executable} cannot load this grammar "
                f"({said.strip()[-200:]}). Give an unpacked image that was compiled "
                "by this version of ACE."
            )

    def _stderr(self) -> str:
        """What ACE has written there since the last call."""
        self._log.seek(0)
        text = self._log.read()
        self._log.truncate(0)
        return text

    def _start(self) -> ace.ACEParser:
        # One parse more than is kept tells exactly 500 from over 500.
        options = ["--udx", "--rooted-derivations", "-n", str(MAX_PARSES + 1)]
        options += ["--timeout", str(self.timeout)]
        return ace.ACEParser(self.grammar, options, self.executable, stderr=self._log)

    def _stop(self) -> None:
        if self._ace:
            _kill(self._ace._p)
            with suppress(OSError, ValueError):
                self._ace.close()
        self._ace = None

    def close(self) -> None:
        self._stop()
        self._log.close()
