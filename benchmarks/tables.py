"""The default ranker and the default method on tables of candidates, in tenfold cross-validation.

Both were developed on the word problems and the generated tables. The two others test them.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import sample_tables

from alhelpers import Study
from alhelpers.models import Distribution
from alhelpers.numerics.gold import grades_of
from alhelpers.simulation import FOLDS, Dataset, Protocol
from alworkbench.study import statistics

METHODS = ["soft", "thrift", "us-product"]
LABELLED = 400  # items, up to which curves are compared


def tables(data: Path) -> dict[str, list[dict]]:
    problems = list(
        sample_tables.word_problems(data / "candidates/example_model_solutions.jsonl.gz")
    )
    no_writer = [
        r | {"features": {k: v for k, v in r["features"].items() if k != "writer"}}
        for r in problems
    ]
    return {
        "word problems": problems,
        "… without the writer": no_writer,
        "… as text alone": [{k: v for k, v in r.items() if k != "features"} for r in problems],
        **{
            f"generated, {kind}": list(sample_tables.generated(kind))
            for kind in ("plain", "noise", "hopeless", "graded")
        },
        "lambdarank": list(sample_tables.lambdarank(data / "candidates/lambdarank")),
        "redwoods-2004": list(sample_tables.authors_rows(data / "redwoods-2004")),
    }


def stated(data: Dataset, fold: int) -> float:
    train, test = data.split(fold, 0)
    ensemble = train.ensemble(Protocol()).learn(np.arange(len(train)), train.gold)
    return 100 * ensemble.predict("product", np.arange(len(test)), test.matrices).top().mean()


def boosted(study: Study, fold: int) -> tuple[float, float]:
    """Its accuracy and its top candidate's grade, with its defaults, on the features as given."""
    table, items = study.treebank, study.treebank.annotated("rank")
    held, (values,) = study.data.folds(0) == fold, table.values.values()
    x, gold = values.matrix.toarray(), study.data.gold
    known = x[table.rows_of(items[~held])], grades_of(gold[~held])
    settings = {"objective": "lambdarank", "verbose": -1, "num_threads": 1}
    model = lightgbm.train(settings, lightgbm.Dataset(*known, group=items["parses"][~held]))
    scores = model.predict(x[table.rows_of(items[held])])
    guess = Distribution.of_scores(scores, items["parses"][held].to_numpy())
    return 100 * guess.credit(gold[held]).mean(), grades_of(gold[held])[
        guess.starts + guess.best()
    ].mean()


def measures(name: str, study: Study) -> Iterator[tuple]:
    accuracy = study.cross_validate()[0]
    scores = accuracy.pivot(index="fold", columns="model", values="accuracy")
    yield "product", *statistics.mean(scores["product"])
    yield "best expert", *statistics.mean(scores[scores[study.experts].mean().idxmax()])
    yield "stated", *statistics.mean(study.run_all(stated, [(fold,) for fold in range(FOLDS)]))
    runs = study.simulate(["random", *METHODS], FOLDS, sentences=LABELLED, discriminants=0)
    runs = runs.query("model == 'product' and sentences > 1")
    heights = runs.pivot_table("accuracy", "fold", "method")
    for method in METHODS:
        yield method, *statistics.paired(heights[method] - heights["random"])
    if name == "lambdarank":
        theirs, grade = np.transpose([boosted(study, fold) for fold in range(FOLDS)])
        yield "LightGBM", *statistics.mean(theirs)
        yield "over LightGBM", *statistics.paired(scores["product"] - theirs)
        yield "LightGBM quality", *statistics.mean(grade)
        for column in "quality", "quality_first", "quality_best":
            yield column, *statistics.mean(accuracy.query("model == 'product'")[column])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with candidates/ and redwoods-2004/")
    parser.add_argument("--csv", help="also write the results here")
    arguments, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        for name, table in tables(arguments.data).items():
            rows += [
                (name, *row) for row in measures(name, Study(pd.DataFrame(table), out=scratch))
            ]
    results = pd.DataFrame(rows, columns=["table", "quantity", "value", "low", "high"]).round(4)
    print(results.to_string(index=False))
    if arguments.csv:
        results.to_csv(arguments.csv, index=False)


if __name__ == "__main__":
    main()
