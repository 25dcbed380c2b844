"""The wait for `make reproduce` from an empty cache, and for `make report`, beside a commit's.

Each side is a copy of a commit, and has compiled its kernels before it is timed.
"""

import argparse
import os
import resource
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from watching import watch

from alhelpers.corpus.demo import write_demo


def processor_seconds() -> float:
    """Of all the processes that this one has waited for, and of theirs."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(commit: str, corpus: Path, folder: Path) -> Iterator[tuple]:
    def run(cache: str, *arguments: str) -> None:
        environment = os.environ | {"ALHELPERS_CACHE": str(folder / cache)}
        environment["PYTHONPATH"] = str(folder)  # for the notebooks' kernel
        command = [sys.executable, "-m", "alhelpers", *arguments, f"--out={folder / cache}-out"]
        subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)

    archive = folder / "commit.tar"
    subprocess.run(["git", "archive", "-o", archive, commit], check=True)
    with tarfile.open(archive) as files:
        files.extractall(folder)
    demo = write_demo(folder / "small", items=260)
    run("warm", "reproduce", f"--corpus={demo}", "--preset=quick", "--folds=2")
    targets = {
        f"reproduce {corpus.name}": ["reproduce", f"--corpus={corpus}"],
        "report": ["report"],
    }
    for target, arguments in targets.items():
        before = processor_seconds()
        _, seconds, gb = watch(lambda given=arguments: run(given[0], *given))
        yield target, commit, seconds, processor_seconds() - before, gb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", required=True, type=Path)
    parser.add_argument("--against", required=True, help="the commit that is the baseline")
    parser.add_argument("--csv", help="also write the measurements here")
    arguments, rows = parser.parse_args(), []
    for commit in arguments.against, "HEAD":
        with tempfile.TemporaryDirectory() as scratch:
            rows += measure(commit, arguments.corpus.resolve(), Path(scratch))
    table = pd.DataFrame(rows, columns=["target", "commit", "seconds", "cpu_s", "gb"]).round(1)
    print(table.sort_values("target", kind="stable").to_string(index=False))
    if arguments.csv:
        table.to_csv(arguments.csv, index=False)


if __name__ == "__main__":
    main()
