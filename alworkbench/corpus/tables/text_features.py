"""Features for a table that has only its candidates' texts."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from alworkbench.corpus.tables.features import FeatureRows, Values

# Where a script has no spaces, each character stands for a word.
_WORD = re.compile(
    r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+|[^\w\s]"
)


def of_texts(texts: Sequence[str], answers: Sequence[Sequence[str]]) -> dict[str, Values]:
    """From each item's text, and those of its candidates."""
    sets: dict[str, FeatureRows] = defaultdict(FeatureRows)
    each = (features for item in zip(texts, answers, strict=True) for features in _of_item(*item))
    for row, features in enumerate(each):
        for name, values in features.items():
            sets[name].add(row, values)
    return {name: own.finished(sum(map(len, answers))) for name, own in sets.items()}


def _of_item(text: str, answers: Sequence[str]) -> Iterator[dict[str, dict[str, float]]]:
    text, *answers = (unicodedata.normalize("NFC", each) for each in (text, *answers))
    asked = set(_WORD.findall(text.casefold()))
    words = [_WORD.findall(answer.casefold()) for answer in answers]
    parts = {
        "words": [set(own) for own in words],
        "pairs of words": [set(pairwise(own)) for own in words],
        "last word": [set([word for word in own if word.isalnum()][-1:]) for own in words],
        "whole text": [{tuple(own)} for own in words],
    }
    # Counted once for all, so that an item takes time in step with its candidates.
    holders = {name: Counter(part for own in each for part in own) for name, each in parts.items()}
    for k, own in enumerate(words):
        agreement = {
            f"{name} with the others": sum(holders[name][part] - 1 for part in each[k])
            / max(len(each[k]) * (len(answers) - 1), 1)
            for name, each in parts.items()
        }
        agreement["words with the item"] = len(asked & parts["words"][k]) / max(len(asked), 1)
        length = {"words": math.log1p(len(own)), "characters": math.log1p(len(answers[k].strip()))}
        length["misfit"] = abs(length["characters"] - math.log1p(len(text.strip())))
        yield {"words": dict.fromkeys(own, 1.0), "length": length, "agreement": agreement}
