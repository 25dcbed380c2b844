"""How the time and memory of reading, extraction and one fit grow with the corpus.

Each size is measured in a new process with an empty cache. Memory is the peak, during the stage,
of the summed resident size of that process and its workers.
"""

import argparse
import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from joblib.externals.loky import get_reusable_executor
from watching import watch

from alhelpers import read_treebank
from alhelpers.packed.dual import DualLogLinear
from alworkbench.corpus import writing
from alworkbench.corpus.demo import write_demo
from alworkbench.corpus.downloads import default_corpus
from alworkbench.experts.extraction import features_of
from alworkbench.experts.settings import ExpertSettings


def measure(corpus: Path, cache: Path) -> dict[str, float]:
    os.environ["ALHELPERS_CACHE"] = str(cache)
    row: dict[str, float] = {}
    treebank, row["read_s"], row["read_gb"] = watch(lambda: read_treebank(corpus))
    features, row["extract_s"], row["extract_gb"] = watch(lambda: features_of(treebank))
    _, row["cached_s"], _ = watch(lambda: features_of(treebank))
    data = ExpertSettings().dataset(treebank.annotated("fit"), features.matrices)
    matrix, rows = data.matrices["config"], np.arange(len(data))
    DualLogLinear(matrix).learn(rows[:2], data.gold[:2])  # loads the compiled kernels
    _, row["fit_s"], row["fit_gb"] = watch(lambda: DualLogLinear(matrix).learn(rows, data.gold))
    get_reusable_executor().shutdown()  # or this process waits for its idle workers
    return {"sentences": len(data), "parses": data.sentences["parses"].sum()} | row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", default="")
    parser.add_argument("--csv", help="also write the measurements here")
    arguments = parser.parse_args()
    treebank, rows = read_treebank(arguments.corpus or default_corpus()), []
    with tempfile.TemporaryDirectory() as scratch:
        corpora = {"a tenth": (tenth := Path(scratch, "tenth"))}
        for name, items in treebank.items[::10].groupby("section"):
            writing.copy_items(treebank.profiles[name], set(items["id"]), tenth / name)
        corpora["all"] = treebank.path
        # About two in three of these sentences are ambiguous, with up to 30 parses.
        corpora["demo, ten times the sentences"] = demo = Path(scratch, "demo")
        size = round(len(treebank.sentences) / 0.66)
        Parallel(-1)(delayed(write_demo)(demo / str(seed), size, seed, 1, 30) for seed in range(10))
        get_reusable_executor().shutdown()
        for label, corpus in corpora.items():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                row = process.submit(measure, corpus, Path(scratch, f"cache {label}")).result()
            rows.append({"corpus": label} | row)
            print(rows[-1], flush=True)
    table = pd.DataFrame(rows).round(2)
    print(table.to_string(index=False))
    if arguments.csv:
        table.to_csv(arguments.csv, index=False)


if __name__ == "__main__":
    main()
