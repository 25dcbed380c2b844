"""A ranker's scores for a corpus's parses, candidates or forests, as a table."""

import warnings
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

import joblib
import numpy as np
import pandas as pd

from alhelpers.corpus import Candidates, Corpus, Treebank
from alhelpers.corpus.parses import Result
from alhelpers.corpus.trees import as_udf
from alhelpers.features import Features, extraction
from alhelpers.features.counts import Counts
from alhelpers.features.matrices import (
    FeatureSets,
    features_of,
    has_large,
)
from alhelpers.models.distribution import Distribution
from alhelpers.models.forests import ensemble_of
from alhelpers.selection.benefit import believe

if TYPE_CHECKING:
    from alhelpers.desk.ranker import Ranker

BEST = 10  # trees of a large forest that a ranking lists
_TIE = 1e-9  # equal scores may differ in the last digits


def of_lists(ranker: "Ranker", corpus: Corpus, jobs: int) -> pd.DataFrame:
    if isinstance(corpus, Treebank):
        scored, known = _score_parses(ranker, corpus, jobs)
    else:
        assert isinstance(corpus, Candidates)
        scored, known = _score_candidates(ranker, corpus)
    if ranker.expert:
        rivalled = scored["item"].duplicated(keep=False)
        items = corpus.items.loc[scored["item"][rivalled].unique()]
        scored.loc[rivalled, "score"] += _scores(ranker, ranker.encoded(corpus, items, jobs))
    table = _ranking(corpus.items, scored, ranker.power)
    table.attrs["known"] = known
    return table


def of_forests(ranker: "Ranker", treebank: Treebank, jobs: int) -> pd.DataFrame:
    items, rows = treebank.ambiguous, []
    features = ranker.features_for(treebank, items, jobs)
    ensemble = ensemble_of(features.matrices, models=ranker.members(features))
    belief: Any = believe(ensemble, np.arange(len(items)), ranker.power)
    beliefs = dict(zip(items.index, belief.each(), strict=True))
    for label, results in treebank.results(treebank.items.query("stored > 0 or packed")):
        own = beliefs.get(label)
        if not results and own:
            for k, (log_p, path) in enumerate(islice(own.best_first(), BEST)):
                rows.append((label, k, log_p, as_udf(own.forests[0].tree(path))))
        else:  # a sentence with one parse has no belief, nor has a list of over 500
            log_ps = own.log_p if own else np.full(len(results), -np.log(len(results)))
            rows += ((label, r.id, p, "") for r, p in zip(results, log_ps, strict=True))
    scored = pd.DataFrame(rows, columns=["item", "result", "log_p", "derivation"])
    scored = scored.sort_values("item", kind="stable")
    table = _ranking(treebank.items, scored.assign(score=scored["log_p"] / ranker.power), 1)
    table.attrs["known"] = ranker.known(features)
    return table if has_large(treebank) else table.drop(columns="derivation")


def _scores(ranker: "Ranker", features: Features) -> Any:
    """Of every parse, by those of the feature sets that the ranker knows."""
    scores = 0.0
    for name, make in ranker.members(features).items():
        matrix = features.matrices[name]
        model: Any = make(matrix)
        scores += model.weight * model.predict(matrix.rows, matrix).log_p
    return scores


def _score_candidates(ranker: "Ranker", table: Candidates) -> tuple[pd.DataFrame, float]:
    features = features_of(table, table.items)
    if differing := sorted(ranker.weights.keys() ^ features.matrices.keys()):
        warnings.warn(
            f"{table.path}: only one of it and the ranker has the feature sets "
            f"{', '.join(differing)}, so those are not used.",
            stacklevel=4,
        )
    item = np.repeat(table.items.index, table.items["parses"])
    scored = table.candidates[["result"]].assign(item=item, score=_scores(ranker, features))
    return scored, ranker.known(features)


def _score_parses(ranker: "Ranker", treebank: Treebank, jobs: int) -> tuple[pd.DataFrame, float]:
    """Sentence by sentence, so that a list may have any length."""
    rows: list[tuple] = []
    known = met = 0
    for label, ids, counts in _counts(treebank, ranker.feature_sets, jobs):
        scores = np.zeros(len(ids))
        for view, own in counts.items():
            weights = [ranker.weights[view].get(str(name), 0.0) for name in own.names]
            scores += np.sum(own.patterns * np.bincount(own.pattern, weights), axis=1)
        rows += ((label, *pair) for pair in zip(ids, scores, strict=True))
        known += sum(name in ranker.weights["config"] for name in counts["config"].names)
        met += len(counts["config"].names)
    scored = pd.DataFrame(rows, columns=["item", "result", "score"]).astype({"score": float})
    return scored.sort_values("item", kind="stable"), known / met if met else 1.0


def _ranking(items: pd.DataFrame, scored: pd.DataFrame, power: float) -> pd.DataFrame:
    """`scored` has each parse's `item` (a row label), `result` and `score`, item after item."""
    parses = scored.groupby("item").size().to_numpy()
    scores, item = scored["score"].to_numpy(float), scored["item"].to_numpy(int)
    belief = Distribution.of_scores(power * scores, parses)
    order, first = np.lexsort((-scores, item)), belief.per_parse(belief.starts)
    places = np.arange(len(order))
    leads = (places == first) | (np.diff(scores[order], prepend=0) < -_TIE)
    ranks = np.empty(len(order), int)
    ranks[order] = 1 + np.maximum.accumulate(np.where(leads, places, 0)) - first
    table = items.loc[item, ["section", "id"]].assign(
        result=scored["result"].array,
        probability=belief.p,
        rank=ranks,
        score=scores - belief.per_parse(belief.max(scores)),
    )
    if "log_p" in scored:  # which need not sum to 1
        table["probability"] = np.exp(scored["log_p"].to_numpy())
        table["derivation"] = scored["derivation"].array
    return table.iloc[np.lexsort((ranks, item))].reset_index(drop=True)


def _counts(
    treebank: Treebank, feature_sets: FeatureSets, jobs: int
) -> Iterator[tuple[int, list[int], dict[str, Counts]]]:
    items = treebank.items[treebank.items["stored"] > 0]
    places = extraction.places_of(treebank, items)
    tasks = (
        joblib.delayed(_count)([(label, places[label], own) for label, own in chunk], feature_sets)
        for chunk in extraction.chunks(treebank.results(items))
    )
    for chunk in joblib.Parallel(jobs, backend="loky", return_as="generator")(tasks):
        yield from chunk


@extraction.without_collection()
def _count(
    chunk: list[tuple[int, str, list[Result]]], feature_sets: FeatureSets
) -> list[tuple[int, list[int], dict[str, Counts]]]:
    return [
        (label, [r.id for r in results], extraction.count_at(place, results, feature_sets)[0])
        for label, place, results in chunk
    ]
