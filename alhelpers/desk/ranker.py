"""A ranker to keep: the product's weights by feature name, for any corpus with such features."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alhelpers.beyond.benefit import believe
from alhelpers.corpus import demo
from alhelpers.corpus.base import Corpus
from alhelpers.corpus.inventory import TYPES
from alhelpers.corpus.names import names_of
from alhelpers.corpus.parses import Parse
from alhelpers.corpus.reading import Source, as_corpus
from alhelpers.corpus.treebank import Treebank
from alhelpers.corpus.trees import retyped
from alhelpers.desk import ranker_file
from alhelpers.desk.kept_experts import EncoderExpert, TrainedModel, by_feature_name
from alhelpers.desk.ranking import ranking
from alhelpers.encoder import expert as contextual
from alhelpers.encoder.expert import ExactContextual
from alhelpers.encoder.matrices import EXPERT
from alhelpers.encoder.pretrained import Encoder
from alhelpers.features import FeatureSet
from alhelpers.forests.exact import Exact, OnLists
from alhelpers.forests.lexical import STAND_IN, VIEWS, third_view
from alhelpers.forests.matrices import Listed, Local
from alhelpers.forests.sites import BY_SITE
from alhelpers.models import VARIANCE, Distribution, Ensemble, Matrix, Model
from alhelpers.packed import dual
from alhelpers.packed.extraction import FeatureSets
from alhelpers.packed.matrix import Packed
from alhelpers.packed.vocabulary import Vocabulary
from alhelpers.study.experts import Features, check_telling, features_of
from alhelpers.study.recipe import Recipe
from alhelpers.support.calibration import power_of
from alhelpers.support.errors import AlhelpersError
from alhelpers.support.progress import progress

FEW = 0.2  # a share of known features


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
    experts: dict[str, float] = field(default_factory=dict)  # weights in the product, if not 1
    encoder: EncoderExpert | None = None
    # A file holds neither of these.
    functions: FeatureSets = field(default_factory=dict)
    models: dict[str, TrainedModel] = field(default_factory=dict)  # those that are not linear

    def __repr__(self) -> str:
        corpus = "the generated demo treebank" if self.demo else self.corpus
        count = sum(map(len, self.weights.values()))
        others = [f"the encoder {self.encoder.model.name}"] if self.encoder else []
        experts = " and ".join([f"{count:,} weights", *others, *self.models])
        items = "sentences" if self.third_view else "items"
        return f"<Ranker: {experts}, from {self.sentences:,} {items} of {corpus}>"

    def save(self, file: str | Path) -> None:
        """Write gzipped JSON, as docs/formats.md describes it."""
        if self.models:
            raise AlhelpersError(
                f"{file}: a ranker's file holds a weight for each feature, and the model "
                f"{min(self.models)!r} has no such `weights`. Rank with it here, or leave it out."
            )
        ranker_file.write(vars(self), self._from_forests, Path(file).expanduser())

    @classmethod
    def load(cls, file: str | Path, feature_sets: FeatureSets | None = None) -> "Ranker":
        """One that was trained with your own `feature_sets` needs them again."""
        stored, given = ranker_file.read(file), feature_sets or {}
        needed = stored["own"] if stored["third_view"] else []
        if lacking := [name for name in needed if name not in given]:
            raise AlhelpersError(
                f"{file}: it was trained with your own feature sets, and a file cannot hold their "
                f"functions. Give `Ranker.load(file, feature_sets={{{lacking[0]!r}: ...}})`."
            )
        return cls(**stored, functions={name: given[name] for name in needed})

    def rank(self, corpus: Source, *, jobs: int = -1) -> pd.DataFrame:
        """A row for each parse: section, id, result, probability, rank and score. Best first.

        Each sentence is scored alone. `attrs["known"]` is the share of the first set's features
        that have a weight, and a warning says if that is small. A forest of over 500 trees has
        rows for its best ten, each with its probability among all and its `derivation`.
        """
        read = as_corpus(corpus).uncapped
        items = read.parsed[read.parsed["parses"] > 1]
        features = self.features_for(read, items, jobs)
        known = self.check(read, features)
        ensemble = self.ensemble(self.matrices(features), features)
        beliefs = believe(ensemble, np.arange(len(items)), self.power).each() if len(items) else []
        table = ranking(read, dict(zip(items.index, beliefs, strict=True)), self.power)
        table.attrs["known"] = known
        return table

    def features_for(self, corpus: Corpus, items: pd.DataFrame, jobs: int) -> Features:
        """Those that it has experts for, of parses that are made to look like its training data."""
        if isinstance(corpus, Treebank) != bool(self.third_view):
            kind = "profiles" if self.third_view else "a table of candidates"
            raise AlhelpersError(
                f"{corpus.path}: the ranker was trained on {kind} ({self.corpus}), and ranks "
                "only that kind of corpus. Train one on this kind."
            )
        encoder = None
        if self.encoder:
            encoder = Encoder.named(self.encoder.model.name, self.encoder.model.revision)
        disguise = self._disguise(corpus, items) if isinstance(corpus, Treebank) else {}
        features = features_of(corpus, items, jobs, encoder=encoder, **disguise)
        known = {*self.weights, *([EXPERT] if encoder else [])}
        if not self.third_view and (differing := sorted(known ^ features.named.keys())):
            warnings.warn(
                f"{corpus.path}: only one of it and the ranker has the feature sets "
                f"{', '.join(differing)}, so those are not used.",
                stacklevel=3,
            )
        named = {name: both for name, both in features.named.items() if name in known}
        return replace(features, named=named or features.named)

    def matrices(self, features: Features) -> dict[str, Matrix]:
        """For `ensemble`."""
        return features.matrices | {name: m.matrix(features) for name, m in self.models.items()}

    def ensemble(self, matrices: Mapping[str, Matrix], features: Features) -> Ensemble:
        """One whose experts keep these weights, whatever they are taught."""
        weights = self.experts | ({EXPERT: self.encoder.weight} if self.encoder else {})
        return Ensemble(matrices, models=self.members(features), weights=weights)

    def members(self, features: Features) -> dict[str, Model]:
        models = {name: self._member(name, *named) for name, named in features.named.items()}
        return models | {
            name: partial(_Fixed, m.trained.predict) for name, m in self.models.items()
        }

    def check(self, corpus: Corpus, features: Features) -> float:
        """The share of the first set's features that have a weight, with a warning if it is low."""
        if (known := self._known(features)) < FEW:
            warnings.warn(
                f"{corpus.path}: the ranker knows only {known:.0%} of the features here, so its "
                "ranking may be no better than chance. Are they made like those of "
                f"{self.corpus}{', by the same grammar' if self.third_view else ''}?",
                stacklevel=3,
            )
        return known

    @property
    def _from_forests(self) -> bool:
        """Whether it has the experts that join where a corpus has large forests."""
        return bool(self.third_view) and BY_SITE.keys() <= self.weights.keys() - set(self.own)

    def _disguise(self, treebank: Treebank, items: pd.DataFrame) -> dict[str, Any]:
        """For `features_of`. A treebank like the training data keeps the features in its cache."""
        retype = (TYPES not in treebank.missing) != bool(self.types)
        as_forests = treebank.has_large or (self._from_forests and not items.empty)
        feature_sets = dict(self.functions)
        if retype or third_view(treebank.missing) != self.third_view:
            bare, views = self.third_view == STAND_IN, VIEWS | feature_sets
            feature_sets = {n: partial(_as_trained, v, self.types, bare) for n, v in views.items()}
        if as_forests and "config" not in self.functions:
            feature_sets.pop("config", None)  # which is exact there
        types = self.types if retype else None
        return {"feature_sets": feature_sets, "types": types, "as_forests": as_forests}

    def _member(self, name: str, matrix: Matrix, vocabulary: Vocabulary) -> Model:
        if self.encoder and name == EXPERT:
            table, projection = self.encoder.table(vocabulary.names), self.encoder.projection
            if isinstance(matrix, Local):
                return partial(ExactContextual, variance=0, mean=table, projection=projection)
            return partial(_Fixed, lambda rows, m: contextual.predict(m, rows, table, projection))
        weights = vocabulary.by_column(self.weights.get(name, {}))
        if isinstance(matrix, Local):
            return partial(Exact, variance=0, mean=weights)
        fixed = partial(_Fixed, partial(_predict, weights))
        return partial(OnLists, model=fixed) if isinstance(matrix, Listed) else fixed

    def _known(self, features: Features) -> float:
        if (first := next(iter(self.weights))) not in features.named:
            return 0.0
        matrix, vocabulary = features.named[first]
        met = self.models[first].names if first in self.models else self.weights[first]
        known = np.array([name in met for name in vocabulary.names], bool)
        if isinstance(matrix, Local):  # in an average tree: most of a forest's are in hardly any
            shares = Exact(matrix).predict(matrix.rows).marginals
            parts = np.bincount(matrix.parts_of(matrix.rows), shares, matrix.counts.shape[0])
            uses = parts @ matrix.counts
        else:
            uses = np.bincount(matrix.column, minlength=len(known))[vocabulary.column]
        return float(uses[known].sum() / uses.sum()) if uses.any() else 1.0


def train(
    corpus: Source,
    *,
    jobs: int = -1,
    feature_sets: FeatureSets | None = None,
    encoder: str | Path | None = "",
    models: Mapping[str, Model] | None = None,
    variance: float = VARIANCE,
    weights: Mapping[str, float] | None = None,
) -> Ranker:
    """The product of an expert for each feature set, trained on all that `corpus` has annotated.

    All but `jobs` is as `Study` takes it.
    """
    read, recipe = as_corpus(corpus).uncapped, Recipe(variance, models or {}, weights or {})
    usable, functions = read.annotated("train on"), dict(feature_sets or {})
    features = check_telling(read, features_of(read, usable, jobs, functions, encoder))
    ensemble = recipe.ensemble(recipe.matrices(features.matrices))
    if not ensemble.learn(np.arange(len(usable)), usable["gold_rank"]).taught.any():
        raise AlhelpersError(
            f"{read.path}: no item has both a right and a wrong candidate, so there is nothing to "
            "train on."
        )
    for name in progress(ensemble.matrices, "training", unit="expert"):
        ensemble.model(name)
    counted, expert = features.vocabularies, None
    if features.encoder:
        trained, roles = ensemble.model(EXPERT), counted.pop(EXPERT).names
        expert = EncoderExpert.of(features.encoder, trained, roles, ensemble.weights[EXPERT])
    by_name, in_product, others = by_feature_name(ensemble, counted, recipe.models)
    types, third, own = {}, "", list(by_name)
    if isinstance(read, Treebank):
        types = {} if TYPES in read.missing else names_of(read).types
        third, own = third_view(read.missing), list(functions)
    return Ranker(
        weights=by_name,
        types=types,
        third_view=third,
        power=power_of(ensemble),
        corpus=read.name,
        sentences=len(usable),
        demo=demo.is_demo(read),
        own=own,
        experts=in_product,
        encoder=expert,
        functions=functions,
        models=others,
    )


@dataclass(frozen=True)
class _Fixed:
    """An expert on lists that stays as it is, whatever it is taught."""

    predict: Callable[[np.ndarray, Matrix], Distribution]
    matrix: Matrix

    def learn(self, sentences: np.ndarray, gold: np.ndarray) -> None:
        pass


def _predict(weights: np.ndarray, sentences: np.ndarray, matrix: Packed) -> Distribution:
    return dual.predict(matrix, sentences, weights)


def _as_trained(view: FeatureSet, types: Mapping[str, str], bare: bool, parse: Parse) -> Any:
    """A forest names entries where a listed parse names types, and has no tree or MRS."""
    alike = parse
    if parse.result.typed != bool(types) or bare:
        alike = Parse(parse.result._replace(tree="", mrs="") if bare else parse.result)
        alike.derivation = parse.derivation
        if parse.result.typed != bool(types):
            alike.derivation = retyped(parse.derivation, types)
    return view(alike)
