"""What a third view is worth on a corpus that is cut down to what a forest holds."""

import argparse
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from alhelpers import Study, read_treebank
from alworkbench.corpus import writing
from alworkbench.corpus.profile import Profile


def bare_results(profile: Profile) -> Iterator[list[str]]:
    """The `result` records with no lexical types, labelled trees or MRSs."""
    derivation, tree, mrs = map(profile.columns("result").index, ("derivation", "tree", "mrs"))
    for _, fields in profile.records("result"):
        fields[derivation] = re.sub(r"\\s\S+(?= \S+ \d+ \d+ \()", "", fields[derivation])
        fields[tree] = fields[mrs] = ""
        yield fields


def hide_fields(corpus: Path, out: Path) -> Path:
    treebank = read_treebank(corpus)
    for name, profile in treebank.profiles.items():
        tables = ["item", "parse", "tree", "decision", "preference"]
        writing.copy_items(profile, set(treebank.items["id"]), out / name, tables)
        writing.write_records(out / name / "result", bare_results(profile))
    return out


def no_features(parse: object) -> list[str]:
    return []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", required=True, type=Path)
    parser.add_argument("--csv", help="also write the accuracies here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bare = hide_fields(arguments.corpus, Path(scratch))
        studies = {
            "lexical": Study(bare),
            # Weights are given, since those of one's own feature sets would be fitted.
            "none": Study(bare, feature_sets={"conglom": no_features}, weights={"config": 1}),
        }
        table = pd.concat(s.cross_validate()[0].assign(third_view=k) for k, s in studies.items())
    print(table.pivot_table("accuracy", "model", "third_view").round(2))
    if arguments.csv:
        table.round(4).to_csv(arguments.csv, index=False)


if __name__ == "__main__":
    main()
