"""A generated treebank, for trying the code. Results on it say nothing about real language."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random

import numpy as np
from filelock import FileLock

from alhelpers.errors import AlhelpersError
from alhelpers.parses.trees import Tree
from alworkbench import cache
from alworkbench.corpus import writing
from alworkbench.corpus.annotations import NO, NOT_ANNOTATED, REJECTED, YES
from alworkbench.corpus.base import DEMO_AUTHOR
from alworkbench.corpus.demo import grammar, semantics, speaker
from alworkbench.corpus.discriminants import discriminants
from alworkbench.corpus.writing import Row
from alworkbench.files import replacing

NOTE = "GENERATED DEMO TREEBANK: not real language, and not a reproduction"


def demo_profile() -> Path:
    """The standard demo treebank, written to the cache on first use."""
    version = cache.code_version(__name__)
    path = cache.folder() / "demo" / version / "demo"
    with FileLock(path.parent / ".lock"):  # two first commands may start at once
        return path if path.is_dir() else write_demo(path)


def write_demo(
    path: str | Path, items: int = 800, seed: int = 0, annotated: float = 0.9, most_parses: int = 80
) -> Path:
    """Write a profile of `items` generated sentences, with a share of them annotated."""
    path = Path(path)
    if path.exists():
        raise AlhelpersError(f"{path}: it exists already. Give a new path for the demo treebank.")
    rng = Random(seed)
    tables: dict[str, list[Row]] = defaultdict(list)
    tables["run"].append({"run-id": 1, "application": DEMO_AUTHOR, "items": items})
    forests = []
    for item, (parses, gold) in zip(
        range(1, items + 1), _sentences(rng, most_parses), strict=False
    ):
        words = [leaf.form for leaf in parses[0].leaves()]
        key = {"i-id": item, "parse-id": item, "run-id": 1, "t-version": 1}
        text = {"i-input": " ".join(words), "i-length": len(words), "i-author": DEMO_AUTHOR}
        tables["item"].append(key | text)
        tables["parse"].append(key | {"readings": len(parses)})
        forests.append(parses)
        active = NOT_ANNOTATED if rng.random() >= annotated else int(rng.random() >= 0.01)
        tables["tree"].append(key | {"t-active": active, "t-author": DEMO_AUTHOR})
        if active not in (NOT_ANNOTATED, REJECTED):
            tables["preference"].append(key | {"result-id": gold})
            tables["decision"] += [{**key, **row} for row in _decisions(parses, gold, rng)]
    results = (
        {
            "parse-id": item,
            "result-id": number,
            "derivation": grammar.derivation(tree),
            "tree": grammar.phrase_structure(tree),
            "mrs": semantics.compose(tree),
        }
        for item, parses in enumerate(forests, 1)
        for number, tree in enumerate(parses)
    )
    with replacing(path) as draft:
        writing.write_profile(draft, {**tables, "result": results})
    return path


def _sentences(rng: Random, most_parses: int) -> Iterator[tuple[list[Tree], int]]:
    """Each sentence's parses in a random order, and which of them was meant."""

    def shape(tree: Tree) -> list[str]:
        return [node.label for node in tree.nodes()]

    source = speaker.Speaker(rng)
    while True:
        meant = source.sentence()
        try:
            parses = grammar.parse([leaf.form for leaf in meant.leaves()], most_parses)
        except grammar.TooAmbiguous:
            continue
        rng.shuffle(parses)
        yield parses, [shape(tree) for tree in parses].index(shape(meant))


def _decisions(parses: list[Tree], gold: int, rng: Random) -> Iterator[Row]:
    """A simulated annotator, who mostly confirms what the intended parse has."""
    telling, holds = discriminants(parses)
    left = np.ones(len(parses), dtype=bool)
    while (undecided := np.flatnonzero((holds[left] != holds[gold]).any(axis=0))).size:
        (k,) = rng.choices(undecided.tolist(), np.where(holds[gold, undecided], 10, 1).tolist())
        left &= holds[:, k] == holds[gold, k]
        yield telling[k].row() | {"d-state": YES if holds[gold, k] else NO}
