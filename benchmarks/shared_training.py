"""How much it matters that the folds share their training data.

A corpus is dealt into ten small ones that share nothing, and each is studied by itself. If
the folds were independent, the studies would differ by as much as each one's standard error says.
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd

from alhelpers import Study, selection
from alhelpers.simulation import FOLDS, Dataset, Protocol
from alworkbench.experts.cross_validation import score_fold
from alworkbench.experts.tasks import run_all
from alworkbench.study import statistics
from alworkbench.study.runs import run_once

PARTS, BUDGET = 10, 600


def per_fold(data: Dataset) -> Iterator[tuple[str, np.ndarray]]:
    scores = pd.concat(
        t for t, _ in run_all(score_fold, data, [(k, Protocol()) for k in range(FOLDS)])
    )
    accuracy = scores.pivot(index="fold", columns="model", values="accuracy")
    yield "The product's accuracy", accuracy["product"].to_numpy()
    yield "Its gain over config", (accuracy["product"] - accuracy["config"]).to_numpy()
    protocol, heights = Protocol(sentences=0, discriminants=BUDGET), []
    for method in (selection.entropy, selection.random):
        runs = run_all(run_once, data, [(method, fold, protocol) for fold in range(FOLDS)])
        curves = (run.curve.query("model == 'product'") for run in runs)
        grid = np.linspace(BUDGET / 2, BUDGET)
        heights.append([np.interp(grid, c["discriminants"], c["accuracy"]).mean() for c in curves])
    yield "The gap between the curves of us-product and rand-product", np.subtract(*heights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", required=True)
    parser.add_argument("--deals", type=int, default=4)
    parser.add_argument("--csv", help="also write the table here")
    arguments = parser.parse_args()
    data, rows = Study(arguments.corpus).data, []
    for deal in range(arguments.deals):
        part = np.random.default_rng(deal).permutation(len(data)) % PARTS
        for k in range(PARTS):
            for quantity, values in per_fold(data.take(np.flatnonzero(part == k))):
                rows.append((quantity, deal, *statistics.mean(values), values.var(ddof=1) / FOLDS))
    studies = pd.DataFrame(rows, columns=["quantity", "deal", "value", "low", "high", "claimed"])
    summary = []
    for quantity, own in studies.groupby("quantity", sort=False):
        ratio = (own.groupby("deal")["value"].var().mean() / own["claimed"].mean()) ** 0.5
        covered = own["low"].le(own["value"].mean()) & own["high"].ge(own["value"].mean())
        summary.append((quantity, len(own), ratio, 100 * covered.mean()))
    table = pd.DataFrame(summary, columns=["quantity", "studies", "ratio", "coverage"]).round(2)
    print(table.to_string(index=False))
    if arguments.csv:
        table.to_csv(arguments.csv, index=False)


if __name__ == "__main__":
    main()
