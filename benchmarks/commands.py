"""The wait for each command that takes a corpus, beside a commit's.

Cold is a first use, with no compiled kernel and an empty cache. Warm is the same command again.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from watching import copy_of

PANEL = "import alhelpers, sys; alhelpers.Annotator(*sys.argv[1:]).close()"


def commands(corpus: Path, out: Path) -> dict[str, list[str]]:
    def command(name: str, *options: str) -> list[str]:
        return ["-m", "alhelpers", name, *options, f"--out={out / name}"]

    given = f"--corpus={corpus}"
    return {
        "suggest": command("suggest", given),
        "train": command("train", given),
        "rank": command("rank", given, f"--ranker={out.parent / 'ranker'}"),
        "audit": command("audit", given),
        "mem": command("mem", given),
        "open the panel": ["-c", PANEL, str(corpus), str(out / "copy")],
        "merge": command("merge", f"--source={corpus}", f"--annotated={out.parent / 'copy'}"),
    }


def measure(folder: Path, corpus: Path, name: str) -> Iterator[float]:
    """Cold, and warm."""
    caches, out = folder / "caches", folder / "out"
    places = {"ALHELPERS_CACHE": str(caches / "ours"), "NUMBA_CACHE_DIR": str(caches / "numba")}
    shutil.rmtree(caches, ignore_errors=True)
    for _ in range(2):
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        command, start = [sys.executable, *commands(corpus, out)[name]], time.perf_counter()
        done = subprocess.run(command, cwd=folder, env=os.environ | places, capture_output=True)
        if done.returncode:
            sys.exit(f"{name} failed: {done.stderr.decode()}")
        yield time.perf_counter() - start
    for made, needed in ("train", "ranker"), ("copy", "copy"):  # by the commands that follow
        if (out / made).exists():
            shutil.rmtree(folder / needed, ignore_errors=True)
            (out / made).replace(folder / needed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--against", required=True, help="the commit that is the baseline")
    parser.add_argument("--csv", help="also write the measurements here")
    arguments, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        folders = {c: copy_of(c, Path(scratch, c)) for c in (arguments.against, "HEAD")}
        for corpus in arguments.corpora:
            for name in commands(corpus, Path()):
                for commit, folder in folders.items():  # in turn, as the machine's speed drifts
                    rows.append(
                        (corpus.name, name, commit, *measure(folder, corpus.resolve(), name))
                    )
                    print(*rows[-1], flush=True)
    table = pd.DataFrame(rows, columns=["corpus", "command", "commit", "cold_s", "warm_s"]).round(1)
    if arguments.csv:
        table.to_csv(arguments.csv, index=False)


if __name__ == "__main__":
    main()
