"""What several pages say alike."""

import re
from collections.abc import Iterable

ON_UNSEEN = "Accuracy on unseen sentences (%)"
BANDS = "Lines are means over the folds, and bands are 95% intervals."
LEVELS = "The dotted lines lie about 8, 3 and 1 points below the accuracy with all the data."
SAVINGS = (
    "A cell has the percentage saved in reaching an accuracy on unseen sentences, as the mean over "
    "three levels. Below it is the gap between the two learning curves, in points of accuracy. "
    "Brackets give 95% intervals."
)
REPLAY = "REPLAY of recorded decisions: nobody has worked with our pre-annotation"


def span(values: Iterable[float]) -> str:
    """The least and the greatest of some percentages."""
    ordered = sorted(values)
    return f"{ordered[0]:.1f} to {ordered[-1]:.1f}%"


def literal(name: str) -> str:
    """A user's name for a corpus or an expert, safe in Markdown."""
    return re.sub(r"[^A-Za-z0-9 '\x80-\U0010ffff-]", lambda mark: f"&#{ord(mark[0])};", name)


def listed(parts: Iterable[str]) -> str:
    *others, last = [*parts] or [""]
    return " and ".join(filter(None, [", ".join(others), last]))
