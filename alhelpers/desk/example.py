"""One sentence up close: its competing trees and its discriminants."""

from html import escape

import numpy as np
import pandas as pd

from alhelpers.corpus.discriminants import discriminants, words
from alhelpers.corpus.items import USABLE
from alhelpers.corpus.profile import unescape
from alhelpers.corpus.treebank import Treebank
from alhelpers.corpus.trees import read_derivation
from alhelpers.plots.drawing import draw

_SHOWN = 4


def competing_parses(treebank: Treebank) -> str:
    """As HTML, the first sentence that is nearest to having three parses and six words."""
    usable = treebank.having(USABLE)
    distance = 10 * (usable["parses"] - 3).abs() + (usable["length"] - 6).abs()
    chosen = usable.loc[[distance.idxmin()]]
    item, (_, results) = chosen.iloc[0], next(treebank.results(chosen))
    results = [r for k, r in enumerate(results) if k < _SHOWN or r.id == item["gold"]]
    trees = [read_derivation(unescape(result.derivation)) for result in results]
    names = [
        f"parse {r.id} (preferred)" if r.id == item["gold"] else f"parse {r.id}" for r in results
    ]
    found, holds = discriminants(trees)
    table = pd.DataFrame(np.where(holds.T, "●", ""), columns=names)
    table.insert(0, "over the words", [words(trees[0], d.start, d.end) for d in found])
    table.insert(0, "discriminant", [d.name for d in found])
    drawings = "".join(
        '<figure style="display:inline-block;margin:8px;vertical-align:top">'
        f"<figcaption><b>{name}</b></figcaption>{draw(tree, {d[:3] for d in found})}</figure>"
        for name, tree in zip(names, trees, strict=True)
    )
    return (
        f"<p>Item {item['id']}, <i>{escape(item['text'])}</i>, has {item['parses']} parses, and "
        f"its recorded cost is {item['cost']}.</p>{drawings}{table.to_html(index=False, border=0)}"
    )
