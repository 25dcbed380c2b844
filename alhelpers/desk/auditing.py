"""Which annotations are most likely to be slips?"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alhelpers.corpus import Candidates, Corpus, Parse, Treebank, demo
from alhelpers.corpus.discriminants import Contrast, contrasts, spell_out
from alhelpers.corpus.inventory import MAX_PARSES
from alhelpers.corpus.reading import Source, as_corpus
from alhelpers.corpus.trees import Tree
from alhelpers.corpus.words import Words
from alhelpers.features.matrices import FeatureSets, check_telling, features_of
from alhelpers.models.gold import places
from alhelpers.study.accuracy import held_out
from alhelpers.study.dataset import FOLDS, Dataset
from alhelpers.study.results import write_csv
from alhelpers.study.runs import run_all

SLIPS = 0.05  # the share of annotations that is assumed to be wrong; the order does not turn on it
_CLASHES = 5  # that a row names. Each of the others has a row of its own
Beliefs = dict[int, Any]  # by row label, as `held_out` gives them


@dataclass(frozen=True, eq=False)
class Audit:
    """`table` has a row for each usable sentence, the most doubtful first."""

    treebank: Corpus
    table: pd.DataFrame
    # By section and id, what tells the annotator's tree from a likelier one.
    contrasts: dict[tuple[str, int], list[Contrast]] = field(default_factory=dict)
    rivals: dict[tuple[str, int], Tree] = field(default_factory=dict)  # and that likelier one

    def __str__(self) -> str:
        disputed = self.table.query("rival != preferred")
        lines = [
            repr(self.treebank),
            f"Sentences in which another parse is likelier than the annotator's: {len(disputed):,}",
        ]
        if isinstance(self.treebank, Treebank):
            clashing = sum(self.table["clashes"] != "")
            lines.append(f"Sentences that clash with an equal one: {clashing:,}")
        for row in disputed[:5].itertuples():
            lines.append(f"{row.section}, item {row.id} (doubt {row.doubt:.2f}): {row.text}")
            lines.append(f"  The annotator's alone: {row.annotator_has or 'nothing'}")
            lines.append(f"  The model's alone: {row.model_has or 'nothing'}")
        if demo.is_demo(self.treebank):
            lines.insert(0, demo.NOTE)
        return "\n".join(lines)

    def write(self, file: str | Path) -> None:
        file = Path(file).expanduser()
        self.treebank.check_outside(file)
        write_csv(self.table.round(4), file, "utf-8-sig")


def audit(
    corpus: Source,
    *,
    jobs: int = -1,
    feature_sets: FeatureSets | None = None,
    encoder: str | Path = "",
) -> Audit:
    """Judge each annotation by models that did not see it, and by those of equal sentences."""
    read = as_corpus(corpus).uncapped
    usable = read.annotated("audit")
    features = check_telling(read, features_of(read, usable, jobs, feature_sets, encoder))
    data, beliefs = Dataset.of(usable, features.matrices), Beliefs()
    for fold in run_all(held_out, data, [(fold,) for fold in range(min(FOLDS, len(data)))], jobs):
        beliefs |= {usable.index[row]: p for row, p in fold.items()}
    differing, rivals = {}, {}
    if isinstance(read, Treebank):
        rows = []
        for row, found, rival in _of_parses(read, usable, beliefs):
            rows.append(row)
            if found:
                differing[row["section"], row["id"]] = found
                rivals[row["section"], row["id"]] = rival
    else:
        assert isinstance(read, Candidates)
        rows = list(_of_candidates(read, usable, beliefs))
    table = pd.DataFrame(rows).sort_values("doubt", ascending=False, kind="stable")
    return Audit(read, table.reset_index(drop=True), differing, rivals)


def doubt(p: np.ndarray, right: list[int]) -> float:
    """The chance that marking these parses was a slip, if one falls on any wrong parse alike."""
    if not 0 < len(right) < len(p):  # a ranker has no opinion on whether none is right, or all
        return SLIPS
    chance = float(p[right].sum())
    slip = SLIPS * max(1 - chance, 0) / (len(p) - len(right))
    return slip / (slip + (1 - SLIPS) * chance / len(right))


def _judged(item: Any, p: np.ndarray) -> tuple[dict[str, Any], int]:
    """The first columns of an item's row, and the place of its likeliest parse."""
    right, rival = list(places(item.gold_rank)), int(np.argmax(p))
    if right and p[right].max() >= p.max() - 1e-9:
        rival = _likeliest(right, p)
    row = {"section": item.section, "id": item.id, "text": item.text, "parses": item.parses}
    return row | {"doubt": doubt(p, right), "probability": float(p[right].sum())}, rival


def _likeliest(among: list[int], p: np.ndarray) -> int:
    return among[int(np.argmax(p[among]))]


def _of_candidates(table: Candidates, usable: pd.DataFrame, beliefs: Beliefs) -> Iterator[dict]:
    ids, texts = (table.candidates[column].tolist() for column in ("result", "candidate_text"))
    for item in usable.itertuples():
        (row, rival), right = _judged(item, beliefs[item.Index]), list(places(item.gold_rank))
        theirs = item.first + rival
        row |= {"preferred": "", "rival": "", "clashes": "", "annotator_has": "", "model_has": ""}
        if right:
            ours = item.first + _likeliest(right, beliefs[item.Index])
            row |= {"preferred": ids[ours], "rival": ids[theirs]}
            if ours != theirs:
                row["annotator_has"] = texts[ours] or str(ids[ours])
                row["model_has"] = texts[theirs] or str(ids[theirs])
        yield row


def _as_list(known: dict[Tree, float], others: list[Tree]) -> tuple[list[Tree], np.ndarray]:
    """A large forest as 500 parses, since a slip lands near the right tree and not just anywhere.

    The preferred tree comes first, and the rest of the probability is spread evenly.
    """
    rest = max(1 - sum(known.values()), 0) / (MAX_PARSES - len(known))
    p = np.full(MAX_PARSES, min(rest, max(known.values()) / 2))
    p[: len(known)] = list(known.values())
    return list(dict.fromkeys([*known, *others]))[:MAX_PARSES], p


def _of_parses(
    treebank: Treebank, usable: pd.DataFrame, beliefs: Beliefs
) -> Iterator[tuple[dict, list[Contrast], Tree]]:
    items = {item.Index: item for item in usable.itertuples()}
    repeated, seen, words = usable["text"].duplicated(keep=False), {}, {}
    voters: dict[str, dict[Tree, list[str]]] = defaultdict(lambda: defaultdict(list))
    for label, results in treebank.results(usable, tokens=True):
        item = items[label]
        if item.packed:
            equal = usable["gold_rank"][usable["packed"] & (usable["text"] == item.text)]
            trees, beliefs[label] = _as_list(beliefs[label], [gold.tree for gold in equal])
            seen[label], words[label] = dict(enumerate(enumerate(trees))), Words(trees, item.text)
            item = items[label] = item._replace(gold_rank=0)
        else:
            # Of a sentence that stands once, only two trees can matter.
            wanted = {item.gold_rank, int(np.argmax(beliefs[label]))}
            listed = range(len(results)) if repeated[label] else wanted
            parses = {k: Parse(results[k]) for k in listed}
            seen[label] = {k: (parse.result.id, parse.derivation) for k, parse in parses.items()}
            if repeated[label] or len(wanted) > 1:
                words[label] = Words.of(list(parses.values()), item.text)
        name = f"{item.section}/{item.id}" if len(treebank.profiles) > 1 else str(item.id)
        voters[item.text][seen[label][item.gold_rank][1]].append(name)
    for label, item in items.items():
        own, p, against = seen[label], beliefs[label].copy(), []
        preferred = own[item.gold_rank][1]
        # The models count as much as one more annotator.
        for tree, k in ({t: k for k, (_, t) in own.items()} | {preferred: item.gold_rank}).items():
            others = voters[item.text].get(tree, [])
            if tree == preferred:
                p[k] += len(others) - 1
            else:
                p[k] += len(others)
                against.append(others)
        row, rival = _judged(item, p / (1 + p.sum() - beliefs[label].sum()))
        clashes = " ".join(islice(chain(*against), _CLASHES))
        if (more := sum(map(len, against)) - _CLASHES) > 0:
            clashes += f" and {more:,} more"
        row |= {"preferred": item.gold, "rival": own[rival][0], "clashes": clashes}
        trees = [preferred, own[rival][1]]
        found = contrasts(trees, words[label]) if trees[0] != trees[1] else []
        row |= {"annotator_has": spell_out(found, 0), "model_has": spell_out(found, 1)}
        yield row, found, trees[1]
