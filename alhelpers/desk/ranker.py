"""A ranker to keep: the product's weights by feature name, for any corpus with such features."""

import gzip
import json
import math
import warnings
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alhelpers.cache import replacing
from alhelpers.corpus import Corpus, Treebank, demo
from alhelpers.corpus.inventory import TYPES
from alhelpers.corpus.names import names_of
from alhelpers.corpus.parses import Parse
from alhelpers.corpus.reading import Source, as_corpus
from alhelpers.corpus.trees import retyped
from alhelpers.desk import ranking
from alhelpers.desk.expert import Expert
from alhelpers.errors import AlhelpersError
from alhelpers.features import VIEWS, Features, FeatureSet
from alhelpers.features.encoded import EXPERT
from alhelpers.features.encoder import Encoder
from alhelpers.features.forests import BY_SITE
from alhelpers.features.local import Local
from alhelpers.features.matrices import (
    FeatureSets,
    check_telling,
    encoded_features,
    features_of,
    forest_features,
    has_large,
)
from alhelpers.features.views import STAND_IN, third_view
from alhelpers.models import contextual, loglinear
from alhelpers.models.distribution import Distribution
from alhelpers.models.ensemble import Model
from alhelpers.models.exact import Exact, ExactContextual
from alhelpers.models.forests import ensemble_of

FORMAT = 4
FEW = 0.2  # a share of known features
_STORED = {
    "weights": dict,
    "types": dict,
    "third_view": str,
    "power": float | int,
    "corpus": str,
    "sentences": int,
    "demo": bool,
    "own": list,
}


@dataclass(frozen=True, repr=False)
class Ranker:
    weights: dict[str, dict[str, float]]  # by feature set, and then by feature
    types: dict[str, str]  # each entry's lexical type; empty if the corpus named none
    third_view: str  # empty if the corpus was a table of candidates
    power: float  # of the product, which leaves the order as it is
    corpus: str
    sentences: int
    demo: bool
    own: list[str] = field(default_factory=list)  # the sets that a user's functions or table gave
    functions: FeatureSets = field(default_factory=dict)  # those functions, which are not saved
    expert: Expert | None = None  # the encoder's

    def __repr__(self) -> str:
        corpus = "the generated demo treebank" if self.demo else self.corpus
        count = sum(map(len, self.weights.values()))
        encoder = f" and the encoder {self.expert.encoder.name}" if self.expert else ""
        return (
            f"<Ranker: {count:,} weights{encoder}, from {self.sentences:,} sentences of {corpus}>"
        )

    def save(self, file: str | Path) -> None:
        """Write gzipped JSON, as docs/formats.md describes it."""
        # A release that knows only an earlier format would leave out an expert without a word.
        stored = {"format": 2 if self.own else 1} | {k: getattr(self, k) for k in _STORED}
        if self.expert:
            stored |= {"format": 3, "encoder": self.expert.stored()}
        if self._from_forests:
            stored["format"] = 4
        with replacing(Path(file).expanduser()) as draft:
            draft.write_bytes(gzip.compress(json.dumps(stored).encode(), compresslevel=3, mtime=0))

    @classmethod
    def load(cls, file: str | Path, feature_sets: FeatureSets | None = None) -> "Ranker":
        """One that was trained with your own `feature_sets` needs them again."""
        try:
            stored = {"own": []} | json.loads(gzip.decompress(Path(file).expanduser().read_bytes()))
            if stored["format"] > FORMAT:
                raise AlhelpersError(f"{file}: a later release wrote it. Upgrade alhelpers.")
            cause = _fault(stored)
            encoded = stored["format"] == 3 or "encoder" in stored
            expert = Expert.restored(stored["encoder"]) if encoded else None
        except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError) as error:
            cause = getattr(error, "strerror", None) or "it is damaged, or another kind of file"
        if cause:
            raise AlhelpersError(
                f"{file}: cannot read a ranker here ({cause}). `make train` writes one."
            )
        given, needed = feature_sets or {}, stored["own"] if stored["third_view"] else []
        if lacking := [name for name in needed if name not in given]:
            raise AlhelpersError(
                f"{file}: it was trained with your own feature sets, and a file cannot hold their "
                f"functions. Give `Ranker.load(file, feature_sets={{{lacking[0]!r}: ...}})`."
            )
        functions = {name: given[name] for name in needed}
        return cls(**{k: stored[k] for k in _STORED}, functions=functions, expert=expert)

    @property
    def _from_forests(self) -> bool:
        """Whether it has the experts that join where a corpus has large forests."""
        return bool(self.third_view) and BY_SITE.keys() <= self.weights.keys() - set(self.own)

    @property
    def feature_sets(self) -> dict[str, FeatureSet]:
        """Each of a parse that is made to look like those that were trained on."""
        bare, sets = self.third_view == STAND_IN, VIEWS | dict(self.functions)
        return {name: partial(_as_trained, view, self.types, bare) for name, view in sets.items()}

    def feature_sets_for(self, treebank: Treebank) -> FeatureSets:
        """What to use beside or for the plain views, which are cached, and serve if they can."""
        self._check_kind(treebank)
        typed, third = TYPES not in treebank.missing, third_view(treebank.missing)
        alike = (typed, third) == (bool(self.types), self.third_view)
        return self.functions if alike else self.feature_sets

    def features_for(self, treebank: Treebank, items: pd.DataFrame, jobs: int) -> Features:
        own = dict(self.feature_sets_for(treebank))
        if not self._needs_forests(treebank):
            features = features_of(treebank, items, jobs, own)
            return features | self.encoded(treebank, items, jobs) if self.expert else features
        if "config" not in self.functions:
            own.pop("config", None)
        found = forest_features(
            treebank, items, jobs, own, self._encoder, self._types_for(treebank)
        )
        known = {n: m for n, m in found.matrices.items() if n in self.weights or n == EXPERT}
        return replace(found, matrices=known)

    def _needs_forests(self, treebank: Treebank) -> bool:
        return has_large(treebank) or (self._from_forests and not treebank.ambiguous.empty)

    @property
    def _encoder(self) -> Encoder | None:
        if not self.expert:
            return None
        return Encoder.named(self.expert.encoder.name, self.expert.encoder.revision)

    def _types_for(self, corpus: Corpus) -> dict[str, str] | None:
        """If its leaves must be labelled otherwise, to look like those that were trained on."""
        differs = isinstance(corpus, Treebank) and (TYPES not in corpus.missing) != bool(self.types)
        return self.types if differs else None

    def encoded(self, corpus: Corpus, items: pd.DataFrame, jobs: int) -> Features:
        encoder = self._encoder
        assert encoder
        return encoded_features(corpus, items, encoder, jobs, self._types_for(corpus))

    def models_for(self, treebank: Corpus, features: Features) -> dict[str, Model]:
        """The `members`, after a warning if it knows few of the features."""
        self.check(treebank, self.known(features))
        return self.members(features)

    def members(self, features: Features) -> dict[str, Model]:
        """For an `Ensemble`. They keep these weights, whatever they are taught."""
        models: dict[str, Model] = {}
        for name, matrix in features.matrices.items():
            words, exact = features.vocabularies[name], isinstance(matrix, Local)
            if self.expert and name == EXPERT:
                table, projection = self.expert.table(words.names), self.expert.projection
                fixed = partial(_Fixed, contextual.predict, (table, projection), self.expert.weight)
                kept: Any = partial(ExactContextual, variance=0, mean=table, projection=projection)
            elif name in self.weights:
                weights = words.by_column(self.weights[name])
                fixed = partial(_Fixed, loglinear.predict, (weights,), 1.0)
                kept = partial(Exact, variance=0, mean=weights)
            else:
                continue
            models[name] = kept if exact else fixed
        return models

    def rank(self, corpus: Source, *, jobs: int = -1) -> pd.DataFrame:
        """A row for each parse: section, id, result, probability, rank and score. Best first.

        Each sentence is scored alone. `attrs["known"]` is the share of the first set's features
        that have a weight, and a warning says if that is small. A forest of over 500 trees has
        rows for its best ten, each with its probability among all and its `derivation`.
        """
        read = as_corpus(corpus).uncapped
        self._check_kind(read)
        if isinstance(read, Treebank) and self._needs_forests(read):
            table = ranking.of_forests(self, read, jobs)
        else:
            table = ranking.of_lists(self, read, jobs)
        self.check(read, table.attrs["known"])
        return table

    def _check_kind(self, corpus: Corpus) -> None:
        if isinstance(corpus, Treebank) != bool(self.third_view):
            kind = "profiles" if self.third_view else "a table of candidates"
            raise AlhelpersError(
                f"{corpus.path}: the ranker was trained on {kind} ({self.corpus}), and ranks "
                "only that kind of corpus. Train one on this kind."
            )

    def check(self, treebank: Corpus, known: float) -> None:
        if known < FEW:
            warnings.warn(
                f"{treebank.path}: the ranker knows only {known:.0%} of the features here, so its "
                "ranking may be no better than chance. Are they made like those of "
                f"{self.corpus}{', by the same grammar' if self.third_view else ''}?",
                stacklevel=3,
            )

    def known(self, features: Features) -> float:
        """The share of the first set's features that have a weight."""
        if (first := next(iter(self.weights))) not in features.matrices:
            return 0.0
        words = features.vocabularies[first]
        known = np.array([name in self.weights[first] for name in words.names], bool)
        matrix = features.matrices[first]
        if isinstance(matrix, Local):  # in an average tree: most of a forest's are in hardly any
            shares = Exact(matrix).predict(matrix.rows).marginals
            parts = np.bincount(matrix.parts_of(matrix.rows), shares, matrix.counts.shape[0])
            uses = parts @ matrix.counts
        else:
            uses = np.bincount(matrix.column, minlength=len(known))[words.column]
        return float(uses[known].sum() / uses.sum()) if uses.any() else 1.0


def train(
    corpus: Source,
    *,
    jobs: int = -1,
    feature_sets: FeatureSets | None = None,
    encoder: str | Path = "",
) -> Ranker:
    """The product of a model for each feature set, trained on all that `corpus` has annotated.

    An `encoder`, by its name on the Hugging Face hub or its folder, adds one more expert.
    """
    read, functions = as_corpus(corpus).uncapped, dict(feature_sets or {})
    usable = read.annotated("train on")
    features = check_telling(read, features_of(read, usable, jobs, functions, encoder))
    ensemble = ensemble_of(features.matrices).learn(np.arange(len(usable)), usable["gold_rank"])
    if not ensemble.taught.any():
        raise AlhelpersError(
            f"{read.path}: no item has both a right and a wrong candidate, so there is nothing to "
            "train on."
        )
    counted, expert = dict(features.vocabularies), None
    if features.encoder:
        expert = Expert.of(features.encoder, ensemble.model(EXPERT), counted.pop(EXPERT).names)
    weights = {name: v.by_name(ensemble.model(name).weights) for name, v in counted.items()}
    types, third, own = {}, "", list(weights)
    if isinstance(read, Treebank):
        types = {} if TYPES in read.missing else names_of(read).types
        third, own = third_view(read.missing), list(functions)
    trained_on = read.name, len(usable), demo.is_demo(read)
    return Ranker(weights, types, third, ensemble.calibration, *trained_on, own, functions, expert)


def _fault(stored: dict[str, Any]) -> str:
    """What is wrong with the content of a ranker's file, if anything."""
    for key, kind in _STORED.items():
        if not isinstance(stored[key], kind):  # type: ignore[arg-type]
            return f"its `{key}` is {stored[key]!r:.30}"
    if not 0 < stored["power"] < math.inf:
        return f"its `power` is {stored['power']}, which is not above 0 and finite"
    if not all(isinstance(name, str) for name in (*stored["types"].values(), *stored["own"])):
        return "a name in its `types` or `own` is no text"
    views = [*VIEWS, *(BY_SITE if stored["format"] == 4 else ())] if stored["third_view"] else []
    if stored["weights"].keys() != {*stored["own"], *views}:
        return "its `weights` are not those of its feature sets"
    for view, weights in stored["weights"].items():
        if not isinstance(weights, dict):
            return f"its weights for {view} have no names"
        for name, weight in weights.items():
            if not (isinstance(weight, float | int) and abs(weight) < math.inf):
                return f"the weight of {name!r} is {weight!r:.30}"
    return ""


@dataclass(frozen=True)
class _Fixed:
    """A member for an `Ensemble` of lists, which keeps its weights whatever it is taught."""

    scorer: Callable[..., Distribution]
    weights: tuple  # as the scorer takes them
    weight: float  # in the product
    matrix: Any

    def learn(self, sentences: np.ndarray, gold: np.ndarray) -> None:
        pass

    def predict(self, sentences: np.ndarray, matrix: Any) -> Distribution:
        return self.scorer(matrix, sentences, *self.weights)


def _as_trained(view: FeatureSet, types: Mapping[str, str], bare: bool, parse: Parse) -> Any:
    """A forest names entries where a listed parse names types, and has no tree or MRS."""
    alike = parse
    if parse.result.typed != bool(types) or bare:
        alike = Parse(parse.result._replace(tree="", mrs="") if bare else parse.result)
        alike.derivation = parse.derivation
        if parse.result.typed != bool(types):
            alike.derivation = retyped(parse.derivation, types)
    return view(alike)
