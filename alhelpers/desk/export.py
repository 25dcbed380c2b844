"""A model for ACE, trained on just the features that ACE can score."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from alhelpers.corpus import Corpus, demo
from alhelpers.corpus.forests import ENTRY
from alhelpers.corpus.inventory import TYPES
from alhelpers.corpus.names import names_of
from alhelpers.corpus.treebank import Treebank, as_treebank
from alhelpers.desk.ace_features import ace, ace_of_hyperedge
from alhelpers.forests.counting import Forests
from alhelpers.models import Ensemble
from alhelpers.packed.extraction import extract
from alhelpers.packed.vocabulary import Named
from alhelpers.simulation import FOLDS, Protocol
from alhelpers.study.accuracy import cross_validate
from alhelpers.study.experts import features_of
from alhelpers.study.recipe import Recipe
from alhelpers.support.errors import AlhelpersError
from alhelpers.support.estimate import Estimate
from alhelpers.support.files import replacing


@dataclass(frozen=True, eq=False)
class Export:
    treebank: Treebank
    weights: int
    accuracy: Estimate | None  # in tenfold cross-validation, in percent
    product_accuracy: Estimate | None  # on the same folds

    def __str__(self) -> str:
        lines = [repr(self.treebank), f"The model for ACE has {self.weights:,} weights."]
        if self.accuracy:
            lines.append(f"Its cross-validated accuracy: {self.accuracy} percent")
            lines.append(f"The product's, which ACE cannot use: {self.product_accuracy} percent")
        else:
            lines.append(f"Its cross-validated accuracy needs {FOLDS} annotated sentences.")
        if demo.is_demo(self.treebank):
            lines.insert(0, demo.NOTE)
        return "\n".join(lines)


def export_mem(corpus: str | Path | Corpus, file: str | Path, *, jobs: int = -1) -> Export:
    """Train on every annotated sentence of `corpus`, and write a file for ACE's `--maxent=`."""
    treebank, file = as_treebank(corpus), Path(file).expanduser()
    treebank.check_outside(file)
    if TYPES in treebank.missing:
        raise AlhelpersError(
            f"{treebank.path}: its derivations name entries but no lexical types, and ACE scores a "
            "word by its type. For forests, give GRAMMAR=<the folder with its TDL>, or put a "
            "lexical-types.tsv in the corpus. Or parse it again with the types: `make corpus "
            "GOLD=<this profile> GRAMMAR=<ACE image>`. `make train` needs no types."
        )
    usable = treebank.annotated("train on")
    matrix, vocabulary = _features(treebank, usable, jobs)
    trained = Ensemble({"ace": matrix}).learn(np.arange(len(usable)), usable["gold_rank"])
    spelling = names_of(treebank).spelling
    for name in treebank.forests if treebank.has_large else ():
        rows = treebank.profiles[name].rows("edge", "e-label", "e-type")
        spelling |= {label.lower(): label for label, kind in rows if kind > ENTRY}
    weights = {
        _spelt(feature, spelling): weight
        for feature, weight in vocabulary.by_name(trained.model("ace").weights).items()
    }
    source = "the generated demo treebank" if demo.is_demo(treebank) else treebank.path.name
    _write_mem(weights, file, f"Trained by alhelpers on {len(usable):,} sentences of {source}.")
    ours, product = (
        cross_validate(Recipe().dataset(usable, matrices), Protocol(), jobs)
        for matrices in ({"ace": matrix}, features_of(treebank, jobs=jobs).matrices)
    )
    return Export(treebank, len(weights), ours, product)


def _features(treebank: Treebank, usable: pd.DataFrame, jobs: int) -> Named:
    if not treebank.has_large:
        return extract(treebank, usable, {"ace": ace}, jobs)[0]["ace"]
    whole = treebank.covering(usable)
    matrix, vocabulary = Forests.of(treebank, whole, jobs).by_configuration(ace_of_hyperedge)
    return matrix.take(whole.index.get_indexer(usable.index)), vocabulary


def _spelt(feature: str, spelling: Mapping[str, str]) -> str:
    """The feature with its names in the grammar's own case. Its words were never folded."""
    names, quote, words = feature.partition(' "')
    return " ".join(spelling.get(name, name) for name in names.split(" ")) + quote + words


def _write_mem(weights: Mapping[str, float], file: Path, comment: str) -> None:
    with replacing(file) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        stream.write(f";; {' '.join(comment.split())}\n")
        for number, (feature, weight) in enumerate(sorted(weights.items())):
            stream.write(f"({number}) [1 {feature}] {weight:.8g} {{0 0 0 0}} [0 1]\n")
