"""A model for ACE, trained on just the features that ACE can score."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from alhelpers.corpus import Corpus, demo
from alhelpers.corpus.forests import ENTRY
from alhelpers.corpus.inventory import TYPES
from alhelpers.corpus.names import names_of
from alhelpers.corpus.treebank import Treebank, as_treebank
from alhelpers.desk import mem
from alhelpers.errors import AlhelpersError
from alhelpers.features import extract_features, sites
from alhelpers.features.ace import ace
from alhelpers.features.encoded import Matrix
from alhelpers.features.forests import Forests
from alhelpers.features.matrices import Vocabulary, features_of, has_large
from alhelpers.models.forests import ensemble_of
from alhelpers.study.accuracy import cross_validate
from alhelpers.study.dataset import FOLDS, Dataset
from alhelpers.study.statistics import Estimate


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
    trained = ensemble_of({"ace": matrix}).learn(np.arange(len(usable)), usable["gold_rank"])
    spelling = names_of(treebank).spelling
    for name in treebank.forests if has_large(treebank) else ():
        rows = treebank.profiles[name].rows("edge", "e-label", "e-type")
        spelling |= {label.lower(): label for label, kind in rows if kind > ENTRY}
    weights = {
        mem.spelt(feature, spelling): weight
        for feature, weight in vocabulary.by_name(trained.model("ace").weights).items()
    }
    source = "the generated demo treebank" if demo.is_demo(treebank) else treebank.path.name
    mem.write_mem(weights, file, f"Trained by alhelpers on {len(usable):,} sentences of {source}.")
    own = cross_validate(Dataset.of(usable, {"ace": matrix}), jobs)
    views = features_of(treebank, jobs=jobs).matrices
    product = cross_validate(Dataset.of(usable, views), jobs)
    return Export(treebank, len(weights), own, product)


def _features(treebank: Treebank, usable: pd.DataFrame, jobs: int) -> tuple[Matrix, Vocabulary]:
    if not has_large(treebank):
        features = extract_features(treebank, jobs=jobs, feature_sets={"ace": ace})
        return features.matrices["ace"], features.vocabularies["ace"]
    matrix, names = Forests.of(treebank, jobs).by_configuration(sites.ace)
    return matrix.take(treebank.ambiguous.index.get_indexer(usable.index)), Vocabulary.of(names)
