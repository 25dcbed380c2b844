"""`your-candidates.ipynb` on language models' answers to word problems (Cobbe et al., 2021).

The input is `grade_school_math/data/example_model_solutions.jsonl` of openai/grade-school-math at
commit 3101c7d. The features were fixed before any result was seen. None reads `ground_truth`.
"""

import argparse
import json
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from alhelpers import Study
from alhelpers.site.execution import execute
from alhelpers.study import statistics
from alhelpers.support import paths

WRITERS = ["6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification"]
NUMBER = re.compile(r"\d+(?:\.\d+)?")


def final_answer(solution: str) -> str:
    return solution.rpartition("A:")[2].replace(",", "").strip() if "A:" in solution else ""


def candidates(problems: pd.DataFrame) -> Iterator[dict]:
    for item, problem in problems.iterrows():
        finals = Counter(final_answer(problem[writer]["solution"]) for writer in WRITERS)
        given = set(NUMBER.findall(problem["question"]))
        for writer in WRITERS:
            solution = problem[writer]["solution"]
            final = final_answer(solution)
            features = {
                "writer": {writer: 1},
                "agreement": {"others with this answer": finals[final] - 1 if final else 0},
                "form": {
                    "characters": len(solution),
                    "lines": solution.count("\n"),
                    "calculations": solution.count("<<"),
                    "a whole number": final.isdecimal(),
                    "given numbers not used": len(given - set(NUMBER.findall(solution))),
                },
                "words": dict.fromkeys(re.findall("[a-z]+", solution.lower()), 1),
            }
            row = {"item": item, "candidate": writer, "right": problem[writer]["is_correct"]}
            yield row | {
                "text": problem["question"],
                "candidate_text": solution,
                "features": features,
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("solutions", type=Path, help="that file, plain or gzipped")
    parser.add_argument("--out", type=Path, help="keep the table and the executed notebook here")
    parser.add_argument("--csv", help="also write the results here")
    arguments = parser.parse_args()
    problems = pd.read_json(arguments.solutions, lines=True)
    with tempfile.TemporaryDirectory() as scratch:
        out = (arguments.out or Path(scratch)).resolve()
        table = out / "word_problems.jsonl"
        table.write_text("".join(json.dumps(row) + "\n" for row in candidates(problems)))
        notebook = paths.find("notebooks/your-candidates.ipynb")
        execute(notebook, out / notebook.name, table=str(table), preset="paper", out=str(out))
        study = Study(table, out=out)
        scores = study.results["accuracy"].pivot(index="fold", columns="model", values="accuracy")
        right = 100 * problems[WRITERS].map(lambda answer: answer["is_correct"])
        folds, strongest = study.data.folds(study.seed), right.mean().idxmax()
        scores["the strongest writer"] = right[strongest].groupby(folds).mean()
        scores["any right answer"] = right.max(axis=1).groupby(folds).mean()
        rows = [("accuracy", name, *statistics.mean(scores[name])) for name in scores]
        gains = scores.sub(scores["the strongest writer"], axis=0)
        rows += [("gain", name, *statistics.paired(gains[name])) for name in scores]
        costs = study.costs(study.results["curves"])
        for curve in costs.curves:
            rows.append(("saving", curve, *costs.reduction(curve, "rand-product")))
            for level in ("low", "middle", "top"):
                rows.append((f"cost {level}", curve, *costs.cost(curve, level)))
    results = pd.DataFrame(rows, columns=["quantity", "of", "value", "low", "high"]).round(4)
    print(results.to_string(index=False))
    if arguments.csv:
        results.to_csv(arguments.csv, index=False)


if __name__ == "__main__":
    main()
