"""Generated tables of candidates for the tests."""

import json

import numpy as np


def rows(items=120, seed=0, unit=1.0, labelled=1.0, margin=0.4):
    """Each item has 2 to 5 candidates. Those within `margin` of the best are right."""
    rng = np.random.default_rng(seed)
    worth = np.random.default_rng(0).normal(size=12)
    for item in range(items):
        count = rng.integers(2, 6)
        words, size = rng.integers(12, size=count), rng.normal(size=count)
        merit = worth[words] + size + rng.normal(0, 0.3, count)
        for k in range(count):
            yield {
                "item": f"q{item}",
                "candidate": k,
                "right": bool(merit[k] >= merit.max() - margin)
                if item < labelled * items
                else None,
                "features": {"words": {f"w{words[k]}": 1}, "form": {"size": unit * size[k]}},
            }


def write(file, table):
    file.write_text("".join(json.dumps(row) + "\n" for row in table), "utf-8")
    return file
