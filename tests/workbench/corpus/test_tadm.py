"""Redwoods as rows of ngram features."""

import random
from collections import Counter

import pytest
from conftest import ROOT

from alhelpers import AlhelpersError, Study, read_treebank
from alhelpers.features import ngrams
from alhelpers.parses.trees import read_derivation, retyped
from alworkbench.corpus import tadm
from alworkbench.study.claims import NOT_TESTABLE

LEXICON = """
tap_n1 := noun_le & [ STEM < "tap" > ].
drip_v1 := verb_le & [ STEM < "drip" > ].
a_lot := adverb_le & [ STEM < "a", "lot" > ].
"""
WALKS = [
    "0:0|subjh 1:0|tap_n1 1:2|hadj 2:0|drip_v1 2:2|a_lot",
    "0:0|hadj 1:0|subjh 2:0|tap_n1 2:2|drip_v1 1:3|a_lot",
    "0:0|frag 1:0|hadj 2:0|subjh 3:0|tap_n1 3:2|drip_v1 2:3|a_lot",
]


def row(walk, preferred):
    nodes = walk.split()
    runs = ["#".join(nodes[k : k + n]) for n in range(1, 5) for k in range(len(nodes) - n + 1)]
    return " ".join([str(int(preferred)), *runs])


def write(folder, arrange):
    """Twelve sentences. `arrange` orders each one's rows, of which the preferred is first."""
    folder.mkdir()
    (folder / tadm.LEXICON).write_text(LEXICON)
    for name in tadm.SECTIONS.values():
        lines = []
        for k in range(3):
            rows = [row(walk, walk == WALKS[k]) for walk in WALKS[k:] + WALKS[:k]]
            lines += ["3", *arrange(rows)]
        (folder / name).write_text("\n".join(lines) + "\n")
    return folder


def test_a_tree_is_rebuilt_with_its_lexical_types_and_stems(tmp_path):
    _, rows = next(tadm.sentences(write(tmp_path / "rows", list)))
    (preferred,) = (read_derivation(row.derivation) for row in rows if row.preferred)
    assert [child.label for child in preferred.children] == ["noun_le", "hadj"]
    assert [(leaf.form, leaf.end) for leaf in preferred.leaves()][1:] == [("drip", 2), ("a lot", 4)]


def test_the_order_of_the_files_reaches_no_model_and_breaks_no_tie(tmp_path):
    """All that a model or a tie could see is the same, bit for bit."""
    orders = list, lambda rows: rows[::-1], lambda rows: random.Random(0).sample(rows, 3)
    studies = [Study(write(tmp_path / str(k), order), jobs=1) for k, order in enumerate(orders)]
    assert len({study.treebank.fingerprint for study in studies}) == 1
    assert set(studies[0].treebank.sentences["gold"]) == {0, 1, 2}
    assert len({study.cross_validate()[0].to_csv() for study in studies}) == 1


def test_a_cost_is_a_number_of_sentences(tmp_path):
    study = Study(write(tmp_path / "rows", list), jobs=1)
    assert study.unit == "sentences" and set(study.treebank.sentences["cost"]) == {1}


def test_the_claims_about_decisions_are_not_testable():
    results = Study("redwoods-2004", out=ROOT, stored=True).results
    assert results["claims"].query("verdict == @NOT_TESTABLE")["claim"].tolist() == [9, 10]
    assert set(results["costs"]["unit"]) == {"sentences"} and NOT_TESTABLE != "inconclusive"


def test_a_file_that_is_cut_is_named(tmp_path):
    folder = write(tmp_path / "rows", list)
    file = folder / tadm.SECTIONS["ecoc"]
    file.write_text("\n".join(file.read_text().splitlines()[:-1]))
    with pytest.raises(AlhelpersError, match="ngram.ecoc: sentence 3 cannot be read"):
        read_treebank(folder)


def test_our_ngrams_are_the_authors(shared):
    def in_our_spelling(feature):
        (_, name), *others = (node.split("|") for node in feature.lower().split("#"))
        return name + "".join(")" * (int(b.split(":")[1]) - 1) + f" ({n}" for b, n in others)

    rows = [row for _, rows in tadm.sentences(shared / "redwoods-2004") for row in rows]
    assert len(rows) == 4844
    for parse in rows:
        ours = ngrams(retyped(read_derivation(parse.derivation), {}))
        assert Counter(ours) == Counter(map(in_our_spelling, parse.features.elements()))
