"""What we say of a treebank, in the words of a table: items, candidates and labels."""

import re
from collections.abc import Iterable

_WORDS = {
    "a sentence": "an item",
    "an annotation": "a label",
    "an annotator": "a labeller",
    "an annotated": "a labelled",
    "ambiguous sentences": "items",
    "sentence": "item",
    "sentences": "items",
    "parse": "candidate",
    "parses": "candidates",
    "decisions": "cost",
    "discriminants": "cost",
    "annotate": "label",
    "annotates": "labels",
    "annotated": "labelled",
    "annotating": "labelling",
    "annotation": "labelling",
    "annotations": "labels",
    "annotator": "labeller",
    "annotators": "labellers",
    "linguist": "labeller",
    "treebank": "table",
}


def of_a_table(text: str, names: Iterable[str] = ()) -> str:
    """A user's own `names` stay as they are."""
    kept = [f"(?-i:{re.escape(name)})" for name in sorted(names, key=len, reverse=True)]
    pattern = rf"(?<!\w)(?:{'|'.join([*kept, '(?!)'])}|({'|'.join(_WORDS)}))(?!\w)"

    def ours(match: re.Match) -> str:
        word = _WORDS[match[1].lower()] if match[1] else match[0]
        return word.capitalize() if match[1] and match[1][0].isupper() else word

    return re.sub(pattern, ours, text, flags=re.I)
