"""Generated tables of candidates for the tests."""

import json

import numpy as np
import pandas as pd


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


def scored(items=120, labelled=60, seed=0, noise=0.7):
    """A flat table. Of each item's four candidates, one is right."""
    rng, item = np.random.default_rng(seed), np.repeat(range(items), 4)
    lm, fit, luck = rng.normal(size=(3, len(item)))
    merit = pd.Series(lm + 0.3 * fit + noise * luck)
    right = (merit == merit.groupby(item).transform("max")).astype(float).where(item < labelled)
    columns = {"item": item, "candidate": np.tile(range(4), items), "right": right}
    return pd.DataFrame(columns | {"lm": (3 * lm - 12).round(2), "fit": fit.round(2)})
