"""`alhelpers.example`: one sentence up close, as the first release's notebook shows it."""

from html import escape

from alhelpers.corpus import Treebank
from alhelpers.corpus.words import Words
from alhelpers.desk.example import discriminant_table, side_by_side, small_sentence

_SHOWN = 4


def competing_parses(treebank: Treebank) -> str:
    """The small sentence, its trees and its discriminants, as HTML."""
    row, parses = small_sentence(treebank)
    item, trees = treebank.sentences.iloc[row], {}
    words = Words.of(parses, item["text"])
    for k, parse in enumerate(parses):
        if parse.result.id == item["gold"]:
            trees[f"parse {parse.result.id} (preferred)"] = words.put_in(parse.derivation)
        elif k < _SHOWN:
            trees[f"parse {parse.result.id}"] = words.put_in(parse.derivation)
    return (
        f"<p>Item {item['id']}, <i>{escape(item['text'])}</i>, has {item['parses']} parses, and "
        f"its recorded cost is {item['cost']}.</p>{side_by_side(trees)}"
        + discriminant_table(trees).to_html(index=False, border=0)
    )
