"""A ranking, written down: as a CSV file, and in the `score` table of a copy of the profile."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from alhelpers.corpus import Corpus, trees, writing
from alhelpers.corpus.annotations import read_annotations
from alhelpers.corpus.forests import stream_forests
from alhelpers.corpus.inventory import MAX_PARSES
from alhelpers.corpus.parses import preferred_derivations
from alhelpers.corpus.profile import Profile
from alhelpers.corpus.sections import OUTPUT
from alhelpers.corpus.treebank import Treebank
from alhelpers.support.files import replacing, write_csv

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
        path = writing.place(out, profile, profiles)
        plain = {"score": writing.declare(_SCORE)}
        if profile.name in treebank.forests:
            plain |= {t: writing.SCHEMA[t] for t in ("result", "preference", "parse")}
        schema = writing.copy_profile(profile, path, plain)
        scores = _scores(rows[rows["section"] == profile.name])
        writing.write_tables(path, {"score": scores}, schema)
        if profile.name in treebank.forests:
            _unpack(profile, Profile(path, profile.name), rows[rows["section"] == profile.name])


def _scores(rows: pd.DataFrame) -> Iterator[writing.Row]:
    for row in rows.itertuples():
        key = {"parse-id": row.parse_id, "result-id": row.result, "score-id": 1}
        yield key | {"learner": "alhelpers", "rank": row.rank, "score": f"{row.score:.6f}"}


def _unpack(source: Profile, copy: Profile, ranked: pd.DataFrame) -> None:
    """A score belongs to a result. So the copy lists a forest's ranked trees, in its place."""
    annotations = read_annotations(source)
    preferred = preferred_derivations(source, annotations)
    stored = {}
    if source.has("result"):
        rows = source.rows("result", "parse-id", "result-id", "derivation")
        stored = {(parse_id, result): text for parse_id, result, text in rows}
    results: list[writing.Row] = []
    readings, places = {}, {}
    for parse_id, forest in stream_forests(source):
        if forest.count <= MAX_PARSES:
            texts = forest.derivations(tokens=True)
        else:
            best = (
                ranked[ranked["parse_id"] == parse_id].sort_values("result").get("derivation", ())
            )
            texts = [forest.find(trees.read_derivation(text), tokens=True) for text in best]
        if parse_id in preferred:
            place = trees.find(preferred[parse_id], list(map(trees.read_derivation, texts)))
            places[parse_id] = len(texts) if place is None else place
            if place is None:
                texts.append(stored[parse_id, annotations[parse_id].preferred[0]])
        readings[parse_id] = min(max(forest.count, len(texts)), 2**31 - 1)
        results += (
            {"parse-id": parse_id, "result-id": k, "derivation": text}
            for k, text in enumerate(texts)
        )
    for file in copy.file("edge"), copy.file("result"):
        file.unlink()
    writing.write_tables(copy.path, {"result": results, "edge": []}, copy.schema)
    _set(copy, "parse", "readings", readings)
    _set(copy, "preference", "result-id", places)


def _set(profile: Profile, table: str, column: str, values: dict[int, int]) -> None:
    key, place = map(profile.columns(table).index, ("parse-id", column))
    records = [fields for _, fields in profile.records(table)]
    for fields in records:
        fields[place] = str(values.get(int(fields[key] or -1), fields[place]))
    writing.write_records(profile.path / table, records)
