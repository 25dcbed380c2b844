"""`make reproduce` on some corpora in turn, each from an empty cache: wall time and peak memory."""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from watching import watch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--out", default=".", help="where results, figures and reports go")
    parser.add_argument("--csv", required=True, type=Path, help="its other corpora's rows are kept")
    parser.add_argument("--cache", type=Path, help="keep the caches here, so that a run can resume")
    arguments = parser.parse_args()
    for corpus in arguments.corpora:
        with tempfile.TemporaryDirectory() as scratch:
            cache = (arguments.cache or Path(scratch)) / corpus.name
            row = {"corpus": corpus.name, "resumed": cache.exists()}
            command = [
                "-m",
                "alhelpers",
                "reproduce",
                f"--corpus={corpus}",
                f"--out={arguments.out}",
            ]
            environment = os.environ | {"ALHELPERS_CACHE": str(cache)}
            run = partial(subprocess.run, [sys.executable, *command], env=environment, check=True)
            _, row["seconds"], row["gb"] = watch(run)
        earlier = [pd.read_csv(arguments.csv)] if arguments.csv.exists() else []
        table = pd.concat([*earlier, pd.DataFrame([row])]).drop_duplicates("corpus", keep="last")
        table.round(2).to_csv(arguments.csv, index=False)


if __name__ == "__main__":
    main()
