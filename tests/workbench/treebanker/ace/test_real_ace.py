"""Against real ACE and INDRA of January 2018, whose paths the environment gives."""

import os

import pytest

import alhelpers
from alhelpers.parses import trees
from alhelpers.parses.parse import Parse
from alworkbench.corpus.profile import Profile
from alworkbench.treebanker.ace.checking import Checker
from alworkbench.treebanker.ace.process import Parser
from alworkbench.treebanker.ace.setup import Setup

ACE, INDRA = (os.environ.get(f"ALHELPERS_TEST_{name}", "") for name in ("ACE", "INDRA"))
pytestmark = pytest.mark.skipif(
    not (ACE and INDRA), reason="needs ALHELPERS_TEST_ACE and ALHELPERS_TEST_INDRA"
)


def test_the_check_passes_just_those_trees_that_ace_lists(tmp_path):
    texts = [
        "kue yang rasanya manis",
        "air susu sapi air susu",
        "bahan alami",
        "nasi dan ikan yang dimasak",
    ]
    (tmp_path / "text.txt").write_text("\n".join(texts))
    out = alhelpers.parse(
        tmp_path / "text.txt", INDRA, tmp_path / "p", ace=ACE, ace_options="-r frag-n"
    ).path
    treebank, checker = alhelpers.read_treebank(out), Checker(Profile(out, "p"))
    lister = Setup.of(Profile(out, "p")).parser(Parser(out, ACE, 60).mode)
    assert (treebank.items["parses"] > 1).all()
    for label, results in treebank.results(treebank.items):
        listed = {
            tuple(trees.shape(trees.read_derivation(r["derivation"]))): r["mrs"]
            for r in lister.parse(texts[label])
        }
        for tree in (Parse(result).derivation for result in results[:25]):
            check = checker.check(label + 1, tree)
            assert check.outcome == (
                "a parse" if tuple(trees.shape(tree)) in listed else "no parse"
            )
    lister.close()
