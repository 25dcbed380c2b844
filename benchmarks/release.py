"""This checkout beside an earlier commit, in one run: from the demo to opening the panel.

Both sides run the same released calls in a new process, with this environment's libraries. Each
has an empty cache of its own and a copy of its code, so each pays for compiling its kernels.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from panel import partly_annotated
from watching import watch

from alhelpers import Study

ROOT = Path(__file__).parent.parent
EXTRACT = """
import sys, time
from alhelpers import features, read_treebank
treebank = read_treebank(sys.argv[1])
start = time.perf_counter()
features.extract_features(treebank)
print("seconds:", time.perf_counter() - start)
"""
# The first fold of every method of the paper preset.
PRESET = """
import sys
from alhelpers import Study, experiments, extensions
from alhelpers.frugal import ABLATIONS
study = Study(sys.argv[1], out=sys.argv[2])
study.runs(sorted({*experiments.PAPER_METHODS, *extensions.SELECTORS}), 1)
study.runs(ABLATIONS, 1, sentences=0, discriminants=7000)
"""
# Every committed corpus: the first release took a command for each of its two.
REPORT = """
import pathlib, subprocess, sys
command = [sys.executable, "-m", "alhelpers", "report"]
subprocess.run(command, check=True)
if not pathlib.Path("reports/ecommerce").exists():
    subprocess.run([*command, "--corpus=ecommerce"], check=True)
"""
# Timed in a second process, once the first has cached the features and compiled the kernels.
PANEL = """
import subprocess, sys, tempfile, time
from alhelpers import Annotator
from alhelpers.panel import Panel
if len(sys.argv) == 2:
    subprocess.run([*sys.orig_argv, "first"], check=True, capture_output=True)
with tempfile.TemporaryDirectory() as scratch:
    start = time.perf_counter()
    Panel(Annotator(sys.argv[1], f"{scratch}/copy"))
    print("seconds:", time.perf_counter() - start)
"""


def steps(corpus: str, out: Path) -> dict[str, list[str]]:
    return {
        "report": ["-c", REPORT],
        "demo": ["-m", "alhelpers", "reproduce", f"--out={out}"],
        "extraction": ["-c", EXTRACT, corpus],
        "runs": ["-c", PRESET, corpus, str(out)],
        "panel": ["-c", PANEL, str(out.parent / "partly")],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", required=True, type=Path)
    parser.add_argument("--commit", default="c6867b1")
    parser.add_argument("--steps", nargs="+", default=list(steps("", ROOT)))
    parser.add_argument("--csv", help="also write the measurements here, and keep its other steps")
    arguments, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        sides = {"before": Path(scratch, "before"), "now": Path(scratch, "now")}
        archive = Path(scratch, "before.tar")
        subprocess.run(["git", "archive", "-o", archive, arguments.commit], cwd=ROOT, check=True)
        shutil.unpack_archive(archive, sides["before"])
        for name in ("alhelpers", "notebooks", "data/results"):
            ignore = shutil.ignore_patterns("__pycache__")
            shutil.copytree(ROOT / name, sides["now"] / name, ignore=ignore)
        if "panel" in arguments.steps:
            partly_annotated(Study(arguments.corpus), 2000, Path(scratch, "partly"))
        for step in arguments.steps:
            row = {"step": step}
            for side, folder in sides.items():
                own = {"PYTHONPATH": str(folder), "ALHELPERS_CACHE": str(folder / "cache")}
                command = [sys.executable, *steps(str(arguments.corpus.resolve()), folder)[step]]
                quiet = {"capture_output": True, "check": True}
                run = partial(subprocess.run, command, cwd=folder, env=os.environ | own, **quiet)
                done, seconds, row[f"{side}_gb"] = watch(run)
                timed = re.search(rb"seconds: (.*)", done.stdout)
                row[f"{side}_s"] = float(timed[1]) if timed else seconds
            rows.append(row | {"speed_up": row["before_s"] / row["now_s"]})
            print(rows[-1], flush=True)
    table = pd.DataFrame(rows).round(2)
    print(table.to_string(index=False))
    if arguments.csv:
        earlier = [pd.read_csv(arguments.csv)] if Path(arguments.csv).exists() else []
        table = pd.concat([*earlier, table]).drop_duplicates("step", keep="last")
        table.to_csv(arguments.csv, index=False)


if __name__ == "__main__":
    main()
