"""How many of the audit's top rows are errors, when 5% of the preferences are changed at random."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from alhelpers import Treebank, audit, read_treebank
from alworkbench.corpus import saves, writing

SHARE = 0.05


def with_errors(treebank: Treebank, path: Path, seed: int) -> set[tuple[str, int]]:
    """Write a copy in which some sentences prefer any other parse, and return those."""
    rng, usable = np.random.default_rng(seed), treebank.having("usable")
    errors = usable.loc[rng.choice(usable.index, round(SHARE * len(usable)), replace=False)]
    wrong = {}
    for label, results in treebank.results(errors):
        item = errors.loc[label]
        others = [result.id for result in results if result.id != item["gold"]]
        wrong[item["section"], str(item["parse_id"])] = {"result-id": str(rng.choice(others))}
    for name, profile in treebank.profiles.items():
        copy = saves.copy_for_saving(profile, False, path / name)
        rows = [r | wrong.get((name, r["parse-id"]), {}) for r in saves.records(copy, "preference")]
        fields = saves.as_fields(rows, copy.schema["preference"])
        writing.write_records(copy.path / "preference", fields)
    return set(zip(errors["section"], errors["id"], strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", help="with listed parses")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--csv", help="also write the table here")
    arguments, rows = parser.parse_args(), []
    for treebank in map(read_treebank, arguments.corpora):
        for seed in range(arguments.seeds):
            with tempfile.TemporaryDirectory() as scratch:
                changed = with_errors(treebank, Path(scratch), seed)
                top = audit(scratch).table[: len(changed)]
            found = len(changed & set(zip(top["section"], top["id"], strict=True)))
            rows.append((treebank.path.name, seed, len(changed), found))
    table = pd.DataFrame(rows, columns=["corpus", "seed", "changed", "found"])
    print(table.assign(percent=(100 * table["found"] / table["changed"]).round(1)))
    if arguments.csv:
        table.to_csv(arguments.csv, index=False)


if __name__ == "__main__":
    main()
