"""How time and memory grow with a table of candidates, in two shapes.

The tables are generated: each candidate has ten of 5,000 words and three measurements, and nine
items in ten are labelled. Each is measured in a new process, on one core. Parsing the file's JSON,
and keeping nothing, is the baseline.
"""

import argparse
import json
import multiprocessing
import os
import tempfile
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from watching import watch

import alhelpers


def write(file: Path, candidates: int, per_item: int) -> Path:
    rng = np.random.default_rng(0)
    worth, items = rng.normal(0, 0.3, 5000), candidates // per_item
    with file.open("w") as stream:
        for item in range(items):
            words, sizes = rng.integers(5000, size=(per_item, 10)), rng.normal(size=(per_item, 3))
            merit = worth[words].sum(axis=1) + sizes[:, 0] + rng.normal(0, 0.5, per_item)
            right = (merit > merit.max() - 0.3).tolist() if item % 10 else [None] * per_item
            for k, (own, size) in enumerate(
                zip(words.tolist(), sizes * [100, 1, 0.01], strict=True)
            ):
                features = {
                    "words": dict.fromkeys(own, 1),
                    "form": dict(zip("xyz", size, strict=True)),
                }
                row = {"item": item, "candidate": k, "right": right[k], "features": features}
                stream.write(json.dumps(row) + "\n")
    return file


def measure(file: Path) -> dict[str, float]:
    os.environ["ALHELPERS_CACHE"] = str(file.with_suffix(".cache"))
    alhelpers.suggest(write(file.with_name("warm.jsonl"), 400, 4), jobs=1)  # loads the kernels
    row = {"json_s": watch(lambda: deque(map(json.loads, file.open()), 0))[1]}
    table, row["read_s"], read = watch(lambda: alhelpers.read_candidates(file))
    ranker, row["train_s"], trained = watch(lambda: alhelpers.train(table))
    _, row["rank_s"], ranked = watch(lambda: ranker.rank(table))
    _, row["suggest_s"], suggested = watch(lambda: alhelpers.suggest(table, jobs=1))
    return row | {"gb": max(read, trained, ranked, suggested)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--csv", help="also write the measurements here")
    arguments, rows = parser.parse_args(), []
    for per_item in (4, 500):
        for size in arguments.sizes:
            with (
                tempfile.TemporaryDirectory() as scratch,
                ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
            ):
                file = write(Path(scratch, "table.jsonl"), size, per_item)
                row = process.submit(measure, file).result()
            rows.append({"per_item": per_item, "candidates": size} | row)
            print(rows[-1], flush=True)
    if arguments.csv:
        pd.DataFrame(rows).round(2).to_csv(arguments.csv, index=False)


if __name__ == "__main__":
    main()
