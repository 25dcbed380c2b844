"""A ranker to keep: the product's weights by feature name, for any profile of the same grammar."""

import gzip
import json
import warnings
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from alhelpers.cache import replacing
from alhelpers.corpus import demo
from alhelpers.corpus.inventory import TYPES
from alhelpers.corpus.items import USABLE
from alhelpers.corpus.names import names_of, retyped
from alhelpers.corpus.parses import Parse, Result
from alhelpers.corpus.treebank import Treebank, as_treebank
from alhelpers.errors import AlhelpersError
from alhelpers.features import VIEWS, FeatureSet, Packed, extract_features, extraction
from alhelpers.features.counts import Counts
from alhelpers.features.matrices import Features
from alhelpers.features.views import STAND_IN, third_view
from alhelpers.models import loglinear
from alhelpers.models.distribution import CALIBRATED, Distribution
from alhelpers.models.ensemble import Ensemble, Model

FORMAT = 1
FEW = 0.2  # a share of known features


@dataclass(frozen=True, repr=False)
class Ranker:
    weights: dict[str, dict[str, float]]  # by feature set, and then by feature
    types: dict[str, str]  # each entry's lexical type; empty if the corpus named none
    third_view: str
    power: float  # of the product, which leaves the order as it is
    corpus: str
    sentences: int
    demo: bool

    def __repr__(self) -> str:
        corpus = "the generated demo treebank" if self.demo else self.corpus
        count = sum(map(len, self.weights.values()))
        return f"<Ranker: {count:,} weights, from {self.sentences:,} sentences of {corpus}>"

    def save(self, file: str | Path) -> None:
        """Write gzipped JSON, as docs/formats.md describes it."""
        content = json.dumps({"format": FORMAT} | vars(self), ensure_ascii=False)
        with replacing(Path(file).expanduser()) as draft:
            draft.write_bytes(gzip.compress(content.encode(), compresslevel=3, mtime=0))

    @classmethod
    def load(cls, file: str | Path) -> "Ranker":
        try:
            stored = json.loads(gzip.decompress(Path(file).expanduser().read_bytes()))
            if stored["format"] > FORMAT:
                raise AlhelpersError(f"{file}: a later release wrote it. Upgrade alhelpers.")
            weights = {
                view: {name: float(weight) for name, weight in stored["weights"][view].items()}
                for view in VIEWS
            }
            return cls(weights, *(stored[field.name] for field in fields(cls)[1:]))
        except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError) as error:
            cause = getattr(error, "strerror", None) or "it is damaged, or another kind of file"
            raise AlhelpersError(
                f"{file}: cannot read a ranker here ({cause}). `make train` writes one."
            ) from None

    @property
    def feature_sets(self) -> dict[str, FeatureSet]:
        """The three views, of a parse that is made to look like those that were trained on."""
        bare = self.third_view == STAND_IN
        return {name: partial(_as_trained, view, self.types, bare) for name, view in VIEWS.items()}

    def feature_sets_for(self, treebank: Treebank) -> Mapping[str, FeatureSet]:
        """The plain views where they give the same, since those are cached."""
        typed, third = TYPES not in treebank.missing, third_view(treebank.missing)
        return VIEWS if (typed, third) == (bool(self.types), self.third_view) else self.feature_sets

    def models_for(self, treebank: Treebank, features: Features) -> dict[str, Model]:
        """Members for an `Ensemble` that keep these weights, whatever they are taught."""
        names = features.vocabularies["config"].names
        known = np.array([name in self.weights["config"] for name in names], bool)
        met = features.vocabularies["config"].column
        uses = np.bincount(features.matrices["config"].column, minlength=len(met))[met]
        self.check(treebank, float(uses[known].sum() / max(uses.sum(), 1)))
        return {
            view: partial(_Fixed, vocabulary.by_column(self.weights[view]))
            for view, vocabulary in features.vocabularies.items()
        }

    def rank(self, corpus: str | Path | Treebank, *, jobs: int = -1) -> pd.DataFrame:
        """A row for each parse: section, id, result, probability, rank and score. Best first.

        Each sentence is scored alone. `attrs["known"]` is the share of the features of the
        derivations that have a weight, and a warning says if that is small.
        """
        treebank, rows, known, met = as_treebank(corpus), {}, 0, 0
        for label, ids, counts in self._counts(treebank, jobs):
            scores = np.sum([self._scores(view, own) for view, own in counts.items()], axis=0)
            p = Distribution.of_scores(self.power * scores, np.array([len(ids)])).p
            # Parses that tie share a rank, though their sums may differ in the last digits.
            ranks = 1 + np.sum(scores[None, :] > scores[:, None] + 1e-9, axis=1)
            item = treebank.items.at[label, "section"], treebank.items.at[label, "id"]
            order = np.argsort(ranks, kind="stable")
            rows[label] = [(*item, ids[k], p[k], ranks[k], scores[k] - scores.max()) for k in order]
            known += sum(name in self.weights["config"] for name in counts["config"].names)
            met += len(counts["config"].names)
        columns = ["section", "id", "result", "probability", "rank", "score"]
        table = pd.DataFrame([row for label in sorted(rows) for row in rows[label]], None, columns)
        table.attrs["known"] = known / met if met else 1.0
        self.check(treebank, table.attrs["known"])
        return table

    def check(self, treebank: Treebank, known: float) -> None:
        if known < FEW:
            warnings.warn(
                f"{treebank.path}: the ranker knows only {known:.0%} of the features of these "
                "derivations, so its ranking may be no better than chance. Is this the grammar of "
                f"{self.corpus}, in the same version?",
                stacklevel=3,
            )

    def _scores(self, view: str, counts: Counts) -> np.ndarray:
        weights = [self.weights[view].get(name, 0.0) for name in counts.names]
        return np.sum(counts.patterns * np.bincount(counts.pattern, weights), axis=1)

    def _counts(
        self, treebank: Treebank, jobs: int
    ) -> Iterator[tuple[int, list[int], dict[str, Counts]]]:
        items = treebank.items[treebank.items["stored"] > 0]
        places, sets = extraction.places_of(treebank, items), self.feature_sets
        tasks = (
            joblib.delayed(_count)([(label, places[label], own) for label, own in chunk], sets)
            for chunk in extraction.chunks(treebank.results(items))
        )
        for chunk in joblib.Parallel(jobs, backend="loky", return_as="generator")(tasks):
            yield from chunk


@dataclass(frozen=True)
class _Fixed:
    weights: np.ndarray
    matrix: Packed

    def learn(self, sentences: np.ndarray, gold: np.ndarray) -> None:
        pass

    def predict(self, sentences: np.ndarray, matrix: Packed) -> Distribution:
        return loglinear.predict(matrix, sentences, self.weights)


@extraction.without_collection()
def _count(
    chunk: list[tuple[int, str, list[Result]]], feature_sets: Mapping[str, FeatureSet]
) -> list[tuple[int, list[int], dict[str, Counts]]]:
    return [
        (label, [r.id for r in results], extraction.count_at(place, results, feature_sets)[0])
        for label, place, results in chunk
    ]


def _as_trained(view: FeatureSet, types: Mapping[str, str], bare: bool, parse: Parse) -> Any:
    """A forest names entries where a listed parse names types, and has no tree or MRS."""
    alike = parse
    if parse.result.typed != bool(types) or bare:
        alike = Parse(parse.result._replace(tree="", mrs="") if bare else parse.result)
        alike.derivation = parse.derivation
        if parse.result.typed != bool(types):
            alike.derivation = retyped(parse.derivation, types)
    return view(alike)


def train(corpus: str | Path | Treebank, *, jobs: int = -1) -> Ranker:
    """The product of the three models, trained on every annotated sentence of `corpus`."""
    treebank = as_treebank(corpus)
    usable = treebank.having(USABLE)
    if usable.empty:
        raise AlhelpersError(
            f"{treebank.path}: no ambiguous sentence is annotated, so there is nothing to train on."
        )
    features = extract_features(treebank, jobs=jobs)
    ensemble = Ensemble(features.matrices).learn(np.arange(len(usable)), usable["gold_rank"])
    return Ranker(
        {
            view: v.by_name(ensemble.model(view).weights)
            for view, v in features.vocabularies.items()
        },
        {} if TYPES in treebank.missing else names_of(treebank).types,
        third_view(treebank.missing),
        CALIBRATED,
        treebank.path.name,
        len(usable),
        demo.is_demo(treebank),
    )
