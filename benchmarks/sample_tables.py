"""Tables of candidates for `tables.py`: generated ones, and three real ones."""

import gzip
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from alworkbench.corpus import tadm

WRITERS = ["6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification"]
NUMBER = re.compile(r"\d+(?:\.\d+)?")


def final_answer(solution: str) -> str:
    return solution.rpartition("A:")[2].replace(",", "").strip() if "A:" in solution else ""


def word_problems(file: Path) -> Iterator[dict]:
    """Language models' answers (Cobbe et al., 2021). No feature reads `ground_truth`.

    `file` is `example_model_solutions.jsonl` of openai/grade-school-math at commit 3101c7d.
    """
    for item, problem in pd.read_json(file, lines=True).iterrows():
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


def lambdarank(folder: Path) -> Iterator[dict]:
    """Graded search results: `examples/lambdarank` of microsoft/LightGBM, its data gzipped."""
    for part in "train", "test":
        sizes = np.loadtxt(folder / f"rank.{part}.query", int)
        lines = gzip.decompress((folder / f"rank.{part}.gz").read_bytes()).decode().splitlines()
        for query, line in zip(np.repeat(range(len(sizes)), sizes), lines, strict=True):
            grade, *pairs = line.split()
            values = {name: float(value) for name, value in (pair.split(":") for pair in pairs)}
            yield {"item": f"{part}{query}", "quality": int(grade), "features": {"all": values}}


def authors_rows(folder: Path) -> Iterator[dict]:
    """The published ngram features of `redwoods-2004`."""
    for item, (_, parses) in enumerate(tadm.sentences(folder)):
        for parse in parses:
            yield {"item": item, "right": parse.preferred, "features": {"ngram": parse.features}}


def generated(kind: str, items: int = 1000) -> Iterator[dict]:
    """A candidate's merit comes from its words, three measurements and luck.

    The right ones are near the best. With "hopeless", a third of the items have none, and look
    doubtful. With "noise", five sets say nothing. With "graded", the merit is the label.
    """
    rng = np.random.default_rng(list(kind.encode()))
    worth, often = rng.normal(0, 0.6, 600), 1 / np.arange(1, 601)
    for item in range(items):
        count, hopeless = rng.integers(2, 13), kind == "hopeless" and item % 3 == 0
        words = rng.choice(600, (count, 6), p=often / often.sum())
        sizes = rng.normal(size=(count, 3))
        if hopeless:
            words, sizes = rng.integers(600, size=(count, 6)), sizes / 5
        merit = worth[words].sum(axis=1) + sizes @ [1, 0.4, 0] + rng.normal(0, 0.7, count)
        for k in range(count):
            features = {
                "words": Counter(words[k].tolist()),
                "form": dict(zip("xyz", sizes[k] * [100, 1, 0.01], strict=True)),
            }
            for number in range(5 if kind == "noise" else 0):
                noise = rng.normal(size=4) if number % 2 else rng.integers(300, size=4)
                features[f"noise {number}"] = (
                    dict(enumerate(noise)) if number % 2 else Counter(noise)
                )
            label = {"right": not hopeless and merit[k] > merit.max() - 0.4}
            label = {"quality": merit[k]} if kind == "graded" else label
            yield {"item": item, "features": features} | label
