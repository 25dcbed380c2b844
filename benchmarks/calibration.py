"""Are the stated probabilities true of held-out trees? Each is judged by the other nine folds."""

import argparse

import numpy as np
import pandas as pd

from alhelpers import audit, read_treebank
from alhelpers.simulation import FOLDS
from alworkbench.experts.cross_validation import held_out
from alworkbench.experts.extraction import features_of
from alworkbench.experts.settings import ExpertSettings
from alworkbench.experts.tasks import run_all


def measure(path: str) -> tuple:
    treebank = read_treebank(path).uncapped
    usable = treebank.annotated("judge")
    data = ExpertSettings().dataset(usable, features_of(treebank, usable).matrices)
    stated, right = [], []
    for fold in run_all(held_out, data, [(fold,) for fold in range(FOLDS)], -1):
        for row, judged in fold.items():
            stated.append(judged.p.max())
            right.append(judged.parses[judged.p.argmax()] == data.gold[row])
    sure, doubts = np.array(stated) >= 0.5, audit(treebank).table["doubt"]
    shares = (np.mean(np.array(x)[part]) for part in (~sure, sure) for x in (stated, right))
    return treebank.name, len(usable), *(round(100 * s, 1) for s in shares), (doubts >= 0.9).sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--csv", help="also write the table here")
    arguments = parser.parse_args()
    columns = ["corpus", "sentences", "unsure", "unsure_right", "sure", "sure_right", "doubted"]
    table = pd.DataFrame(map(measure, arguments.corpora), columns=columns)
    print(table.to_string(index=False))
    if arguments.csv:
        table.to_csv(arguments.csv, index=False)


if __name__ == "__main__":
    main()
