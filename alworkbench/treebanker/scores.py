"""A ranking, written down: as a CSV file, and in the `score` table of a copy of the profile."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import pandas as pd
from delphin import tsdb

from alhelpers.parses import trees
from alhelpers.parses.parse import unescape
from alworkbench.corpus import Corpus, saves, writing
from alworkbench.corpus.forests import stream_forests
from alworkbench.corpus.inventory import LEARNER, MAX_PARSES
from alworkbench.corpus.profile import Profile, declare
from alworkbench.corpus.sections import OUTPUT
from alworkbench.corpus.treebank import Treebank
from alworkbench.files import replacing, write_csv

_SCORE = "*parse-id result-id score-start score-end score-id $learner rank $score"


def write_ranking(corpus: Corpus, ranking: pd.DataFrame, out: Path) -> None:
    """Write `ranking.csv`, and a treebank's `profile`, in the new folder `out`."""
    corpus.check_new(out)
    with replacing(out) as draft:
        if isinstance(corpus, Treebank):
            _write_profiles(corpus, ranking, draft / "profile")
        write_csv(ranking, draft / "ranking.csv")
        (draft / OUTPUT).touch()


def _write_profiles(treebank: Treebank, ranking: pd.DataFrame, out: Path) -> None:
    profiles = treebank.profiles.values()
    rows = ranking.merge(treebank.items[["section", "id", "parse_id"]])
    for profile in profiles:
        path, forest = writing.place(out, profile, profiles), profile.name in treebank.forests
        copy = saves.copy_for_saving(profile, forest, path, score=declare(_SCORE))
        ranked = rows[rows["section"] == profile.name]
        if forest:
            _list_trees(copy, ranked)
        earlier = saves.records(copy, "score")
        number = 1 + max([0, *(saves.number(record, "score-id") for record in earlier)])
        new = (saves.as_record(row, copy.schema["score"]) for row in _scores(ranked, number))
        saves.rewrite(copy, "score", [*earlier, *new])


def _scores(rows: pd.DataFrame, number: int) -> Iterator[writing.Row]:
    for row in rows.itertuples():
        key = {"parse-id": row.parse_id, "result-id": row.result, "score-id": number}
        yield key | {"learner": LEARNER, "rank": row.rank, "score": f"{row.score:.6f}"}


def _list_trees(copy: Profile, ranked: pd.DataFrame) -> None:
    """A score belongs to a result. So a forest's ranked trees join those that are stored already.

    Those keep their records, under the numbers that the ranking gives them.
    """
    stored = defaultdict(list)
    for record in saves.records(copy, "result"):
        stored[saves.number(record, "parse-id")].append(record)
    results, numbers, by_parse = list[saves.Record](), {}, dict(list(ranked.groupby("parse_id")))
    for parse_id, forest in stream_forests(copy, by_parse):
        if forest.count <= MAX_PARSES:
            texts = forest.derivations(tokens=True)
        else:
            best = by_parse[parse_id].sort_values("result")["derivation"]
            texts = [forest.find(trees.read_derivation(text), tokens=True) for text in best]
        records = [{"derivation": tsdb.escape(text)} for text in texts]
        for old, place in _places(stored.pop(parse_id, []), texts):
            numbers[old["parse-id"], old["result-id"]] = str(place)
            records[place : place + 1] = [old]
        results += (
            r | {"parse-id": str(parse_id), "result-id": str(k)} for k, r in enumerate(records)
        )
    saves.rewrite(copy, "result", results + [record for rest in stored.values() for record in rest])
    for table in "preference", "score":
        renumbered = [
            r | {"result-id": numbers.get((r["parse-id"], r["result-id"]), r["result-id"])}
            for r in saves.records(copy, table)
        ]
        saves.rewrite(copy, table, renumbered)


def _places(stored: list[saves.Record], texts: list[str]) -> Iterator[tuple[saves.Record, int]]:
    """Each record's place among the `texts`, or else after them."""
    derivations = list(map(trees.read_derivation, texts)) if stored else []
    place_of, taken, spare = (
        {tree: k for k, tree in enumerate(derivations)},
        set(),
        count(len(texts)),
    )
    for record in stored:
        tree = trees.read_derivation(unescape(record["derivation"]))
        place = place_of[tree] if tree in place_of else trees.find(tree, derivations)
        place = next(spare) if place is None or place in taken else place
        taken.add(place)
        yield record, place
