"""A model for ACE, trained on just the features that ACE can score."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from alhelpers.errors import AlhelpersError
from alhelpers.models import Ensemble
from alhelpers.numerics.estimate import Estimate
from alhelpers.simulation import FOLDS, Protocol
from alworkbench.corpus import Corpus, demo
from alworkbench.corpus.inventory import TYPES
from alworkbench.corpus.names import names_of
from alworkbench.corpus.treebank import Treebank, as_treebank
from alworkbench.experts.cross_validation import cross_validate
from alworkbench.experts.extraction import features_of
from alworkbench.experts.forests.counting import Forests
from alworkbench.experts.lists import extract
from alworkbench.experts.settings import ExpertSettings
from alworkbench.experts.vocabulary import Named
from alworkbench.files import check_own, replacing_own
from alworkbench.treebanker.ace.model import ace, ace_of_hyperedge, as_mem, spelt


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
        if self.treebank.is_demo:
            lines.insert(0, demo.NOTE)
        return "\n".join(lines)


def export_mem(corpus: str | Path | Corpus, file: str | Path, *, jobs: int = -1) -> Export:
    """Train on every annotated sentence of `corpus`, and write a file for ACE's `--maxent=`."""
    treebank, file = as_treebank(corpus), Path(file).expanduser()
    treebank.check_outside(file)
    check_own(file)
    if TYPES in treebank.missing:
        raise AlhelpersError(
            f"{treebank.path}: its derivations name entries but no lexical types, and ACE scores a "
            "word by its type. For forests, give GRAMMAR=<the folder with its TDL>, or put a "
            "lexical-types.tsv in the corpus. `make parse` writes that file, and `make corpus` "
            "gives listed parses their types. `make train` needs none."
        )
    usable = treebank.annotated("train on")
    matrix, vocabulary = _features(treebank, usable, jobs)
    trained = Ensemble({"ace": matrix}).learn(np.arange(len(usable)), usable["gold_rank"])
    spelling = names_of(treebank).spelling
    weights = {
        spelt(feature, spelling): weight
        for feature, weight in vocabulary.by_name(trained.model("ace").weights).items()
    }
    source = "the generated demo treebank" if treebank.is_demo else treebank.path.name
    comment = f"Trained by alhelpers on {len(usable):,} sentences of {source}."
    with replacing_own(file) as draft:
        draft.write_bytes(as_mem(weights, comment))
    ours, product = (
        cross_validate(ExpertSettings().dataset(usable, matrices), Protocol(), jobs)
        for matrices in ({"ace": matrix}, features_of(treebank, jobs=jobs).matrices)
    )
    return Export(treebank, len(weights), ours, product)


def _features(treebank: Treebank, usable: pd.DataFrame, jobs: int) -> Named:
    if not treebank.has_large:
        return extract(treebank, usable, {"ace": ace}, jobs)[0]["ace"]
    whole = treebank.covering(usable)
    matrix, vocabulary = Forests.of(treebank, whole, jobs).by_configuration(ace_of_hyperedge)
    return matrix.take(whole.index.get_indexer(usable.index)), vocabulary
