"""One sentence up close: its competing trees and its discriminants."""

from collections.abc import Mapping
from html import escape

import numpy as np
import pandas as pd

from alhelpers.corpus import Parse, Tree, Treebank
from alhelpers.corpus.discriminants import differences, discriminants, marks
from alhelpers.corpus.words import Words
from alhelpers.plots.drawing import draw


def small_sentence(treebank: Treebank) -> tuple[int, list[Parse]]:
    """The row in `treebank.sentences` that is nearest to three parses and six words, and those."""
    usable = treebank.annotated("study")
    row = int(np.argmin(10 * (usable["parses"] - 3).abs() + (usable["length"] - 6).abs()))
    _, results = next(treebank.results(usable.iloc[[row]], tokens=True))
    return row, [Parse(result) for result in results]


def side_by_side(trees: Mapping[str, Tree]) -> str:
    """Named derivations as HTML, with the nodes in colour that not all of them have."""
    marked = marks(differences(list(trees.values()))[0])
    return "".join(
        '<figure style="display:inline-block;margin:8px;vertical-align:top">'
        f"<figcaption><b>{escape(name)}</b></figcaption>{draw(tree, marked)}</figure>"
        for name, tree in trees.items()
    )


def discriminant_table(trees: Mapping[str, Tree]) -> pd.DataFrame:
    derivations = list(trees.values())
    found, holds = discriminants(derivations)
    table = pd.DataFrame(np.where(holds.T, "●", ""), columns=list(trees))
    words = Words(derivations)
    table.insert(0, "over the words", [words.between(d.start, d.end) for d in found])
    table.insert(0, "discriminant", [d.name for d in found])
    return table
