"""Why this parse? The top parses, each model's vote, and the features that decide."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from html import escape
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alhelpers.corpus import Parse, demo
from alhelpers.corpus.base import USABLE
from alhelpers.corpus.discriminants import differences, marks
from alhelpers.corpus.parses import Result
from alhelpers.corpus.treebank import Treebank, as_treebank
from alhelpers.corpus.trees import Tree, as_udf
from alhelpers.corpus.words import Words, brief
from alhelpers.desk.concerned import Concerned, concerned
from alhelpers.features import packing
from alhelpers.features.encoded import EXPERT, Encoded
from alhelpers.features.local import Listed, Local, Roles
from alhelpers.features.matrices import Features, features_of
from alhelpers.features.views import third_view
from alhelpers.models import Distribution, Ensemble
from alhelpers.models.belief import path_of
from alhelpers.models.forests import ForestEnsemble, ensemble_of
from alhelpers.plots.drawing import draw

_FEATURES_SHOWN = 12
_SHOWN = ["words", "model", "feature", "others_alike", "difference", "effect"]
_TIE = 0.005  # a smaller lead would print as 0.00


@dataclass(frozen=True, eq=False)
class Explanation:
    text: str
    parses: pd.DataFrame  # the top ones: result, preferred, each model's probability, votes
    features: pd.DataFrame  # all that separate the top two; `effect` sums to their log odds
    trees: list[Tree]  # the top two, and then the annotator's if that is another
    note: str
    against_preferred: pd.DataFrame | None = None  # as `features`, for the first and that third

    def _repr_html_(self) -> str:
        marked = marks(differences(self.trees)[0])
        drawn = self.parses[(self.parses.index < 2) | (self.parses["preferred"] == "yes")]
        names = [f"parse {result}" for result in drawn["result"]]
        whose = [" (the annotator's)" if preferred else "" for preferred in drawn["preferred"]]
        trees = "".join(
            f"<p><b>{name.capitalize()}{own}</b></p>{draw(tree, marked)}"
            for name, own, tree in zip(names, whose, self.trees, strict=True)
        )
        reasons = _reasons(names[0], names[1] + whose[1], self.features)
        if self.against_preferred is not None:
            reasons += _reasons(names[0], names[2] + whose[2], self.against_preferred)
        return (
            f'<div class="mathjax_ignore tex2jax_ignore"><h3>{escape(self.text)}</h3>'
            f"<p>{escape(self.note)}</p>{_html(self.parses)}{trees}{reasons}</div>"
        )


def _html(table: pd.DataFrame) -> str:
    return table.to_html(index=False, border=0, float_format="{:.3f}".format)


def _reasons(first: str, second: str, features: pd.DataFrame) -> str:
    odds, both = features["effect"].sum(), f"{first.capitalize()} and {second}"
    if features.empty:
        return f"<p>{both} tie: no feature tells them apart.</p>"
    verdict = f"{first.capitalize()} leads {second} by {odds:.2f} in log odds."
    if odds < _TIE:
        verdict = f"{both} tie, to within {_TIE} in log odds."
    return (
        f"<p>{verdict} These are the strongest of {len(features)} differences, and a positive "
        f"effect favours {first}.</p>{_html(features[_SHOWN].head(_FEATURES_SHOWN))}"
    )


def explain(
    corpus: str | Path | Treebank,
    item: int,
    section: str = "",
    *,
    top: int = 5,
    jobs: int = -1,
    encoder: str | Path = "",
) -> Explanation:
    """Rank the parses of the item with this id, by models trained on all other annotations."""
    treebank = as_treebank(corpus)
    target = treebank.items.loc[[treebank.find(item, section)]]
    others = treebank.having(USABLE).drop(target.index, errors="ignore")
    features = features_of(treebank, pd.concat([target, others]), jobs, encoder=encoder)
    ensemble = ensemble_of(features.matrices).learn(1 + np.arange(len(others)), others["gold_rank"])
    beliefs, gold = ensemble.predict_all(np.array([0])), target["gold_rank"].item()
    _, results = next(treebank.results(target, tokens=True))
    read, paths = [Parse(result) for result in results], list[tuple[int, ...]]()
    words = Words.of(read, target["text"].item())
    if isinstance(ensemble, ForestEnsemble):
        forest = ensemble.first.forests[0]
        words = forest.words
        paths, gold = _trees(beliefs, gold, ensemble.committee, top)
        for k, path in enumerate(paths if not forest.listed else ()):
            read.append(Parse(Result.of(as_udf(tree := forest.tree(path)), k)))
            read[-1].derivation = tree
        beliefs = {
            name: Distribution(own.log_p_of(paths), np.array([len(paths)]))  # type: ignore[attr-defined]
            for name, own in beliefs.items()
            if forest.listed or name in ("product", *ensemble.committee)
        }
    voters = ensemble.matrices if paths else ensemble.committee
    order = np.argsort(-beliefs["product"].log_p, kind="stable")
    votes = {name: beliefs[name].is_best() for name in beliefs if name in voters}
    # Each model's favourite and the annotator's are listed, however low the product puts them.
    wanted = {beliefs[name].best()[0] for name in votes} | {gold}
    listed = [k for rank, k in enumerate(order) if rank < max(top, 2) or k in wanted]
    parses = pd.DataFrame(
        {"result": read[k].result.id, "preferred": "yes" if k == gold else ""}
        | {name: beliefs[name].p[k] for name in ("product", *votes)}
        | {"votes": ", ".join(name for name, best in votes.items() if best[k])}
        for k in listed
    )
    honest = {"conglom": third_view(treebank.missing)}
    parses = parses.replace(honest, regex=True).rename(columns=honest)
    note = (
        f"Item {item} of {target['section'].item()}, with {target['parses'].item():,} parses. "
        f"Trained on {len(others):,} other annotated sentences."
    )
    if features.encoder:
        note += f" The encoder is {features.encoder.name}."
    drawn = [*order[:2]]
    if gold >= 0 and gold not in drawn:
        drawn.append(gold)
    places = {k: concerned(read[k], words, target["text"].item()) for k in drawn}
    second, *third = (
        _separating(features, ensemble, drawn[0], k, places, words, paths).replace(
            {"model": honest}
        )
        for k in drawn[1:]
    )
    return Explanation(
        target["text"].item(),
        parses,
        second,
        [words.put_in(read[k].derivation) for k in drawn],
        f"{demo.NOTE}. {note}" if demo.is_demo(treebank) else note,
        *third,
    )


def _trees(
    beliefs: Mapping[str, Any], gold: Any, exact: list[str], top: int
) -> tuple[list[tuple[int, ...]], int]:
    """The hyperedges of the trees to compare, and the place of the preferred one or else -1."""
    (forest,) = beliefs["product"].forests
    if forest.listed:
        return [(*path_of(forest, k),) for k in range(len(beliefs["product"].log_p))], gold
    paths = [path for _, path in islice(beliefs["product"].best_first(), max(top, 2))]
    paths += [next(beliefs[name].best_first())[1] for name in exact]
    preferred = [(*path_of(forest, gold).tolist(),)] if gold != -1 else []
    paths = list(dict.fromkeys(paths + preferred))
    return paths, paths.index(preferred[0]) if preferred else -1


def _separating(
    features: Features,
    ensemble: Ensemble,
    first: int,
    second: int,
    places: Mapping[int, Concerned],
    words: Words,
    paths: list[tuple[int, ...]],
) -> pd.DataFrame:
    """Features that always occur together share a row, under the shortest of their names."""
    rows: list[tuple] = []
    for model, matrix in features.matrices.items():
        if isinstance(matrix, Encoded):
            rows += _roles(features, ensemble, first, second, words)
            continue
        if isinstance(matrix, Local):
            rows += _local(features, ensemble, model, paths[first], paths[second])
            continue
        if isinstance(matrix, Listed):
            if not matrix.forests[0].listed:
                continue
            matrix = matrix.packed
        patterns, vocabulary = packing.unpack(matrix, 0), features.vocabularies[model]
        difference = (patterns[first] - patterns[second])[packing.part(matrix, "member_of", 0)]
        names, weights = vocabulary.names, ensemble.model(model).weights
        for column, count in zip(packing.part(matrix, "column", 0), difference, strict=True):
            if count:
                equal = [names[j] for j in np.flatnonzero(vocabulary.column == column)]
                name = min(equal, key=len)
                fewer, more = sorted(
                    (places[k][model, name] for k in (first, second)), key=Counter.total
                )
                where = "; ".join(more - fewer)
                rows.append((model, name, len(equal) - 1, count, count * weights[column], where))
    columns = ["model", "feature", "others_alike", "difference", "effect", "words"]
    table = pd.DataFrame(rows, columns=columns)
    return table.sort_values("effect", key=abs, ascending=False, ignore_index=True)


def _roles(
    features: Features, ensemble: Ensemble, first: int, second: int, words: Words
) -> Iterator[tuple]:
    """The encoder's rows: one for each role that a word has in only one of the two parses."""
    matrix, model = features.matrices[EXPERT], ensemble.model(EXPERT)
    patterns, vectors = packing.unpack(matrix.cells, 0), model.projection.words_of(matrix)
    difference = (patterns[first] - patterns[second])[packing.part(matrix.cells, "member_of", 0)]
    for k in np.flatnonzero(difference):
        column, place = matrix.column[k], int(matrix.word[k])
        effect = difference[k] * model.weight * float(model.weights[column] @ vectors[place])
        role, word = features.vocabularies[EXPERT].names[column], words.between(place, place + 1)
        yield EXPERT, role, 0, difference[k], effect, f"“{word}”"


def _local(
    features: Features, ensemble: Any, name: str, *paths: tuple[int, ...]
) -> Iterator[tuple]:
    """An exact expert's rows: what the hyperedges of one tree count, less those of the other."""
    matrix, model, names = (
        features.matrices[name],
        ensemble.model(name),
        features.vocabularies[name].names,
    )
    forest, parts = matrix.forests[0], matrix.parts[0]
    weights = model.weight * model.values(matrix, model.weights)
    if not forest.listed:
        weights *= ensemble.scale
    counted: dict[int, Counter[str]] = defaultdict(Counter)
    for sign, path in zip((1, -1), paths, strict=True):
        for edge in path:
            said = brief(forest.words.around(*forest.spans[forest.site[edge], 1:3])[1])
            for column in matrix.counts[[parts[edge]]].indices:
                counted[column][f"“{said}”"] += sign
    for column, where in counted.items():
        if (count := where.total()) and weights[column]:
            feature = names[matrix.role[column] if isinstance(matrix, Roles) else column]
            said = "; ".join(+where if count > 0 else -where)
            yield name, feature, 0, count, count * weights[column], said
