"""Which annotations are most likely to be slips?"""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from alhelpers.corpus import Parse, demo, writing
from alhelpers.corpus.discriminants import Tokens, differences
from alhelpers.corpus.items import USABLE
from alhelpers.corpus.treebank import Treebank, as_treebank
from alhelpers.corpus.trees import Tree
from alhelpers.errors import AlhelpersError
from alhelpers.features import extract_features
from alhelpers.study.accuracy import held_out
from alhelpers.study.dataset import FOLDS, Dataset
from alhelpers.study.results import write_csv
from alhelpers.study.runs import run_all

SLIPS = 0.05  # the share of annotations that is assumed to be wrong; the order does not turn on it


@dataclass(frozen=True, eq=False)
class Audit:
    """`table` has a row for each usable sentence, the most doubtful first."""

    treebank: Treebank
    table: pd.DataFrame

    def __str__(self) -> str:
        disputed = self.table.query("rival != preferred")
        lines = [
            repr(self.treebank),
            f"Sentences in which another parse is likelier than the annotator's: {len(disputed):,}",
            f"Sentences that clash with an equal one: {sum(self.table['clashes'] != ''):,}",
        ]
        for row in disputed[:5].itertuples():
            lines.append(f"{row.section}, item {row.id} (doubt {row.doubt:.2f}): {row.text}")
            lines.append(f"  The annotator's alone: {row.annotator_has or 'nothing'}")
            lines.append(f"  The model's alone: {row.model_has or 'nothing'}")
        if demo.is_demo(self.treebank):
            lines.insert(0, demo.NOTE)
        return "\n".join(lines)

    def write(self, file: str | Path) -> None:
        file = Path(file).expanduser()
        writing.check_outside(file, self.treebank.profiles.values())
        write_csv(self.table.round(4), file, "utf-8-sig")


def audit(corpus: str | Path | Treebank, *, jobs: int = -1) -> Audit:
    """Judge each annotation by models that did not see it, and by those of equal sentences."""
    treebank = as_treebank(corpus)
    usable = treebank.having(USABLE)
    if usable.empty:
        raise AlhelpersError(
            f"{treebank.path}: no ambiguous sentence is annotated, so there is nothing to audit."
        )
    data = Dataset.of(treebank, extract_features(treebank, jobs=jobs).matrices)
    beliefs: dict[int, np.ndarray] = {}
    for fold in run_all(held_out, data, [(fold,) for fold in range(min(FOLDS, len(data)))], jobs):
        beliefs |= {usable.index[row]: p for row, p in fold.items()}
    items = {item.Index: item for item in usable.itertuples()}
    repeated = usable["text"].duplicated(keep=False)
    equal, seen = defaultdict(list), {}
    for label, results in treebank.results(usable):
        # Of a sentence that stands once, only two trees can matter.
        wanted = {items[label].gold_rank, int(np.argmax(beliefs[label]))}
        places = range(len(results)) if repeated[label] else wanted
        seen[label] = {k: (results[k].id, Parse(results[k]).derivation) for k in places}
        equal[items[label].text].append(label)
    rows = []
    for label, item in items.items():
        own, p, clashes = seen[label], beliefs[label].copy(), []
        place = {tree: k for k, (_, tree) in own.items()} | {own[item.gold_rank][1]: item.gold_rank}
        # The models count as much as one more annotator.
        for other in (items[k] for k in equal[item.text] if k != label):
            if (vote := place.get(seen[other.Index][other.gold_rank][1])) is not None:
                p[vote] += 1
                clashes += [str(other.id)] if vote != item.gold_rank else []
        p /= p.sum()
        rival = item.gold_rank if p[item.gold_rank] >= p.max() - 1e-9 else int(np.argmax(p))
        rows.append(
            {"section": item.section, "id": item.id, "text": item.text, "parses": item.parses}
            | {"doubt": _doubt(p[item.gold_rank], item.parses), "probability": p[item.gold_rank]}
            | {"preferred": item.gold, "rival": own[rival][0], "clashes": " ".join(clashes)}
            | _differences(own[item.gold_rank][1], own[rival][1])
        )
    table = pd.DataFrame(rows).sort_values("doubt", ascending=False, kind="stable")
    return Audit(treebank, table.reset_index(drop=True))


def _doubt(p: float, parses: int) -> float:
    """P(slip), if a slip falls on any wrong parse alike, and this one is right with chance `p`."""
    slip = SLIPS * (1 - p) / (parses - 1)
    return slip / (slip + (1 - SLIPS) * p)


def _differences(preferred: Tree, rival: Tree) -> dict[str, str]:
    found, holds = differences([preferred, rival]) if rival != preferred else ([], np.zeros((2, 0)))
    tokens = Tokens([preferred, rival])
    names = [f"{d.name} [{tokens.between(d.start, d.end)}]".removesuffix(" []") for d in found]
    return {
        column: "; ".join(name for name, there in zip(names, has, strict=True) if there)
        for column, has in zip(("annotator_has", "model_has"), holds, strict=True)
    }
