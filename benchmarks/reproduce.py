"""The wait for `make reproduce` from an empty cache, and for `make report`, beside a commit's.

Each side is a copy of a commit, and has compiled its kernels before it is timed.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from watching import copy_of, watch

from alworkbench.corpus.demo import write_demo


def processor_seconds() -> float:
    """Of all the processes that this one has waited for, and of theirs."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(commit: str, files: Path, folder: Path) -> Iterator[tuple]:
    def run(cache: str, *arguments: str) -> tuple[float, ...]:
        """The seconds after which it said that the verdicts can be read, if it did."""
        environment = os.environ | {"ALHELPERS_CACHE": str(folder / cache)}
        environment["PYTHONPATH"] = str(folder)  # for the notebooks' kernel
        command = [sys.executable, "-m", "alhelpers", *arguments, f"--out={folder / cache}-out"]
        start, pipe = time.perf_counter(), {"stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=folder, env=environment, **pipe) as process:
            said = [time.perf_counter() for line in process.stdout if line.startswith("You can")]
        if process.returncode:
            sys.exit(f"{commit}: {' '.join(arguments)} failed")
        return tuple(moment - start for moment in said)

    copy_of(commit, folder)
    demo = write_demo(folder / "small", items=260)
    run("warm", "reproduce", f"--corpus={demo}", "--preset=quick", "--folds=2")
    for target, arguments in {"reproduce": [f"--files={files}"], "report": []}.items():
        before = processor_seconds()
        verdicts, seconds, gb = watch(partial(run, target, target, *arguments))
        yield target, commit, seconds, processor_seconds() - before, gb
        yield from (("… until its verdicts", commit, wait, None, None) for wait in verdicts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", required=True, type=Path, help="the published corpora")
    parser.add_argument("--against", required=True, help="the commit that is the baseline")
    parser.add_argument("--csv", help="also write the measurements here")
    arguments, rows = parser.parse_args(), []
    for commit in arguments.against, "HEAD":
        with tempfile.TemporaryDirectory() as scratch:
            rows += measure(commit, arguments.files.resolve(), Path(scratch))
    table = pd.DataFrame(rows, columns=["target", "commit", "seconds", "cpu_s", "gb"]).round(1)
    print(table.to_string(index=False))
    if arguments.csv:
        table.to_csv(arguments.csv, index=False)


if __name__ == "__main__":
    main()
