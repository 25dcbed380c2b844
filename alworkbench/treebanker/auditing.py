"""Which annotations are most likely to be errors?"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alhelpers.numerics.gold import places
from alhelpers.simulation import FOLDS
from alworkbench.corpus import Corpus, demo
from alworkbench.corpus.discriminants import Contrast
from alworkbench.corpus.forests import Unlisted
from alworkbench.corpus.reading import Source, as_corpus
from alworkbench.corpus.rivals import Answers, Parses
from alworkbench.experts.cross_validation import Grouped, Judged, held_out, jobs_for_folds
from alworkbench.experts.extraction import check_telling, features_of
from alworkbench.experts.lists import FeatureSets
from alworkbench.experts.settings import ExpertSettings
from alworkbench.experts.tasks import run_all
from alworkbench.files import replacing_own, write_csv

ERROR_RATE = 0.05  # of annotations, as assumed. The order does not turn on it
_CLASHES = 5  # that a row names. Each of the others has a row of its own
Votes = dict[Hashable, list[str]]  # for one text: by analysis, the items that prefer it


@dataclass(frozen=True, eq=False)
class Audit:
    """`table` has a row for each usable sentence, the likeliest error first."""

    treebank: Corpus
    table: pd.DataFrame
    # By section and id, what tells the annotator's tree from a likelier one.
    contrasts: dict[tuple[str, int], list[Contrast]] = field(default_factory=dict)
    rivals: dict[tuple[str, int], Any] = field(default_factory=dict)  # and that likelier one

    def __str__(self) -> str:
        disputed = self.table.query("rival != preferred")
        terms = self.treebank.terms
        lines = [
            repr(self.treebank),
            f"{terms.items.capitalize()} in which another {terms.candidate} is likelier than the "
            f"{terms.annotated} one: {len(disputed):,}",
        ]
        if self.treebank.profiles:
            clashing = sum(self.table["clashes"] != "")
            lines.append(f"Sentences that clash with an equal one: {clashing:,}")
        for row in disputed[:5].itertuples():
            chance = f"chance of an error {row.doubt:.2f}"
            lines.append(f"{row.section}, item {row.id} ({chance}): {row.text}")
            lines.append(f"  The annotator's alone: {row.annotator_has or 'nothing'}")
            lines.append(f"  The model's alone: {row.model_has or 'nothing'}")
        if self.treebank.is_demo:
            lines.insert(0, demo.NOTE)
        return "\n".join(lines)

    def write(self, file: str | Path) -> None:
        file = Path(file).expanduser()
        self.treebank.check_outside(file)
        with replacing_own(file) as draft:
            write_csv(self.table.round(4), draft, "utf-8-sig")


def audit(
    corpus: Source,
    *,
    jobs: int = -1,
    feature_sets: FeatureSets | None = None,
    encoder: str | Path = "",
) -> Audit:
    """Judge each annotation by models that did not see it, and by those of equal sentences."""
    read = as_corpus(corpus).uncapped
    usable = read.in_order(read.annotated("audit"))
    features = check_telling(read, features_of(read, usable, jobs, feature_sets, encoder))
    data = Grouped.of(ExpertSettings().dataset(usable, features.matrices))
    judged: dict[int, Judged] = {}
    tasks = [(fold,) for fold in range(min(FOLDS, data.distinct))]
    for fold in run_all(held_out, data, tasks, jobs_for_folds(data, jobs)):
        judged |= {usable.index[row]: verdict for row, verdict in fold.items()}
    items, votes = {item.Index: item for item in usable.itertuples()}, _votes(read, usable)
    rows, differences, likelier = {}, {}, {}
    for label, rivals in read.rivals(usable):
        item = items[label]
        rows[label], rival, spans = _judge(item, rivals, judged[label], votes.get(item.text, {}))
        if rows[label]["rival"] != rows[label]["preferred"]:
            differences[item.section, item.id], likelier[item.section, item.id] = spans, rival
    table = pd.DataFrame([rows[label] for label in usable.index])
    table = table.sort_values("doubt", ascending=False, kind="stable", ignore_index=True)
    return Audit(read, table, differences, likelier)


def doubt(p: np.ndarray, right: list[int]) -> float:
    """The chance that marking these parses was an error, if one falls on any wrong parse."""
    if not 0 < len(right) < len(p):  # a ranker has no opinion on whether none is right, or all
        return ERROR_RATE
    chance = float(p[right].sum())
    return _posterior(chance / len(right), max(1 - chance, 0) / (len(p) - len(right)))


def _doubt_among_many(p: float, tempered: float) -> float:
    """Among the billions of trees of a large forest, an error falls on a likely one."""
    return _posterior(p, max(1 - p, 0) * tempered)


def _posterior(right: float, error: float) -> float:
    """Bayes's rule, from the chance that an annotation is right, and that an error gives it."""
    return ERROR_RATE * error / (ERROR_RATE * error + (1 - ERROR_RATE) * right) if error else 0.0


def _votes(corpus: Corpus, usable: pd.DataFrame) -> dict[str, Votes]:
    """Of the texts that stand more than once."""
    repeated = usable[usable["text"].duplicated(keep=False)]
    votes: dict[str, Votes] = defaultdict(lambda: defaultdict(list))
    items = {item.Index: item for item in repeated.itertuples()}
    several = corpus.items["section"].nunique() > 1
    for label, rivals in corpus.rivals(repeated):
        item = items[label]
        if (analysis := rivals.identity(item.gold_rank)) is not None:
            votes[item.text][analysis].append(
                f"{item.section}/{item.id}" if several else str(item.id)
            )
    return votes


def _judge(
    item: Any, rivals: Parses | Answers, judged: Judged, votes: Votes
) -> tuple[dict[str, Any], Any, list[Contrast]]:
    """An item's row, its likeliest parse, and what tells that from the annotator's."""
    listed = len(judged.parses) == item.parses
    parses: list = list(
        dict.fromkeys([*judged.parses, *(t for t in votes if isinstance(t, Unlisted))])
    )
    parses = judged.parses if listed else parses
    p = np.pad(judged.p, (0, len(parses) - len(judged.p)))
    right = [parses.index(gold) for gold in places(item.gold_rank)]
    against = []
    if votes:  # the experts count as much as one more annotator
        place_of = {rivals.identity(parse): k for k, parse in enumerate(parses)}
        place_of[rivals.identity(item.gold_rank)], others = right[0], np.zeros(len(p))
        for analysis, k in place_of.items():
            others[k] = len(votes.get(analysis, ())) - (k == right[0])
            against += votes.get(analysis, []) if k != right[0] else []
        p = (p + others) / (1 + others.sum())
    row = {"section": item.section, "id": item.id, "text": item.text, "parses": item.parses}
    chance = float(p[right].sum())
    doubted = doubt(p, right) if listed else _doubt_among_many(chance, judged.tempered[right[0]])
    row |= {"doubt": doubted, "probability": chance}
    row |= dict.fromkeys(["preferred", "rival", "clashes", "annotator_has", "model_has"], "")
    if not right:
        return row, None, []
    preferred = right[int(np.argmax(p[right]))]
    rival = preferred if p[preferred] >= p.max() - 1e-9 else int(np.argmax(p))
    row["preferred"], row["rival"] = (rivals.ids[k] if listed else k for k in (preferred, rival))
    more = f" and {len(against) - _CLASHES:,} more" if len(against) > _CLASHES else ""
    row["clashes"], spans = " ".join(against[:_CLASHES]) + more, list[Contrast]()
    if rival != preferred:
        said = rivals.contrast(parses[preferred], parses[rival])
        row["annotator_has"], row["model_has"], spans = said
    return row, parses[rival] if listed else Unlisted(parses[rival].tree), spans
