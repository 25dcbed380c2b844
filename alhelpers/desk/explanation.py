"""Why this parse? The top parses, each model's vote, and the features that decide."""

from dataclasses import dataclass
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd

from alhelpers.corpus import demo
from alhelpers.corpus.base import USABLE
from alhelpers.corpus.discriminants import differences, marks
from alhelpers.corpus.profile import unescape
from alhelpers.corpus.treebank import Treebank, as_treebank
from alhelpers.corpus.trees import Tree, read_derivation
from alhelpers.features import packing
from alhelpers.features.matrices import Features, extract_features
from alhelpers.features.views import third_view
from alhelpers.models import Ensemble
from alhelpers.plots.drawing import draw

_FEATURES_SHOWN = 12
_TIE = 0.005  # a smaller lead would print as 0.00


@dataclass(frozen=True, eq=False)
class Explanation:
    text: str
    parses: pd.DataFrame  # the top ones: result, preferred, each model's probability, votes
    features: pd.DataFrame  # all that separate the top two; `effect` sums to their log odds
    trees: list[Tree]  # the top two
    note: str

    def _repr_html_(self) -> str:
        marked = marks(differences(self.trees)[0])
        names = [f"Parse {result}" for result in self.parses["result"][:2]]
        trees = "".join(
            f"<p><b>{name}</b></p>{draw(tree, marked)}"
            for name, tree in zip(names, self.trees, strict=True)
        )
        parses, features = (
            table.to_html(index=False, border=0, float_format="{:.3f}".format)
            for table in (self.parses, self.features.head(_FEATURES_SHOWN))
        )
        odds, count = self.features["effect"].sum(), len(self.features)
        if not count:
            verdict, features = f"{' and '.join(names)} tie: no feature tells them apart.", ""
        elif odds < _TIE:
            verdict = f"{' and '.join(names)} tie, to within {_TIE} in log odds."
        else:
            verdict = f"{names[0]} leads by {odds:.2f} in log odds."
        if count:
            verdict += (
                f" These are the strongest of {count} differences, and a positive effect favours "
                f"{names[0].lower()}."
            )
        return (
            f'<div class="mathjax_ignore tex2jax_ignore"><h3>{escape(self.text)}</h3>'
            f"<p>{escape(self.note)}</p>{parses}{trees}<p>{verdict}</p>{features}</div>"
        )


def explain(
    corpus: str | Path | Treebank, item: int, section: str = "", *, top: int = 5, jobs: int = -1
) -> Explanation:
    """Rank the parses of the item with this id, by models trained on all other annotations."""
    treebank = as_treebank(corpus)
    target = treebank.items.loc[[treebank.find(item, section)]]
    others = treebank.having(USABLE).drop(target.index, errors="ignore")
    features = extract_features(treebank, pd.concat([target, others]), jobs)
    ensemble = Ensemble(features.matrices).learn(1 + np.arange(len(others)), others["gold_rank"])
    beliefs = ensemble.predict_all(np.array([0]))
    _, results = next(treebank.results(target))
    order = np.argsort(-beliefs["product"].log_p, kind="stable")
    votes = {name: beliefs[name].is_best() for name in ensemble.committee}
    # Each model's favourite and the annotator's are listed, however low the product puts them.
    gold = target["gold_rank"].item()
    wanted = {beliefs[name].best()[0] for name in votes} | {gold}
    listed = [k for rank, k in enumerate(order) if rank < max(top, 2) or k in wanted]
    parses = pd.DataFrame(
        {"result": results[k].id, "preferred": "yes" if k == gold else ""}
        | {name: beliefs[name].p[k] for name in ("product", *votes)}
        | {"votes": ", ".join(name for name, best in votes.items() if best[k])}
        for k in listed
    )
    honest = {"conglom": third_view(treebank.missing)}
    parses = parses.replace(honest, regex=True).rename(columns=honest)
    note = (
        f"Item {item} of {target['section'].item()}, with {len(results)} parses. Trained on "
        f"{len(others):,} other annotated sentences."
    )
    return Explanation(
        target["text"].item(),
        parses,
        _separating(features, ensemble, order[0], order[1]).replace({"model": honest}),
        [read_derivation(unescape(results[k].derivation)) for k in order[:2]],
        f"{demo.NOTE}. {note}" if demo.is_demo(treebank) else note,
    )


def _separating(features: Features, ensemble: Ensemble, first: int, second: int) -> pd.DataFrame:
    """Features that always occur together share a row, under the shortest of their names."""
    rows = []
    for model, matrix in features.matrices.items():
        patterns, vocabulary = packing.unpack(matrix, 0), features.vocabularies[model]
        difference = (patterns[first] - patterns[second])[packing.part(matrix, "member_of", 0)]
        names, weights = vocabulary.names, ensemble.model(model).weights
        for column, count in zip(packing.part(matrix, "column", 0), difference, strict=True):
            if count:
                equal = [names[j] for j in np.flatnonzero(vocabulary.column == column)]
                row = model, min(equal, key=len), len(equal) - 1, count, count * weights[column]
                rows.append(row)
    table = pd.DataFrame(rows, columns=["model", "feature", "others_alike", "difference", "effect"])
    return table.sort_values("effect", key=abs, ascending=False, ignore_index=True)
