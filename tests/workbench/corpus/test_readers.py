"""The fast readers against PyDelphin."""

import itertools
import warnings
from collections import Counter

import pytest
from delphin import derivation, eds
from delphin.util import SExpr
from hypothesis import given, settings
from hypothesis import strategies as st

from alhelpers import read_treebank
from alhelpers.features import elementary_dependencies, predications
from alhelpers.parses import semantics, trees
from alhelpers.parses.dependencies import dependencies
from alhelpers.parses.parse import unescape
from alworkbench.corpus.results import stream_results

names = st.sampled_from(["a", "B-c", "d@e_le", "ñ"])
forms = st.sampled_from(["w", "two words", "(", ") (", '\\"', "雨"])


def tree_texts(leaf, phrase):
    return st.recursive(
        st.builds(leaf.format, names, forms),
        lambda below: st.builds(
            phrase.format, names, st.lists(below, min_size=1, max_size=3).map(" ".join)
        ),
    )


@given(tree_texts('(1 {} -0.5 0 1 ("{}" 3 "token [ +FORM \\"x\\" ]"))', "(2 {} 0 0 2 {})"))
def test_derivations(text):
    for whole in (text, f"(root {text})"):
        assert trees.read_derivation(whole) == trees._from_udf(derivation.from_string(whole))
    with pytest.raises(ValueError, match="not well-formed"):
        trees.read_derivation(text[:-1])


@given(tree_texts('("{}" ("{}"))', '("{}" {})'))
def test_labelled_trees(text):
    assert trees.read_phrase_structure(text) == trees._from_list(SExpr.parse(text).data)


def reference(text):
    whole = semantics.decode(text)
    with warnings.catch_warnings(action="ignore"):
        graph = eds.from_mrs(whole)
    return Counter([*predications(whole), *elementary_dependencies(graph)])


def fast(text):
    read = semantics.read_semantics(text)
    return Counter([*predications(read), *elementary_dependencies(dependencies(read))])


@st.composite
def mrss(draw):
    sorts = draw(st.lists(st.sampled_from("exi"), min_size=1, max_size=6))
    own = [f"{sort}{10 + k}" for k, sort in enumerate(sorts)]
    labels = [f"h{draw(st.integers(1, 3))}" for _ in own]
    rels, hcons = [], [f"h0 qeq {labels[0]}"]
    for k, (variable, label) in enumerate(zip(own, labels, strict=True)):
        tense = draw(st.sampled_from(["", " [ e TENSE: pres ]", " [ e TENSE: untensed ]"]))
        # Arguments lead to later predications, so that no scope is without a head.
        argument = draw(st.sampled_from(["u9", *own[k + 1 :]]))
        tense = tense if variable[0] == "e" else ""
        rels.append(f"_p{k}_v_1<0:3> LBL: {label} ARG0: {variable}{tense} ARG1: {argument}")
        if variable[0] == "x":
            rels.append(f"q{k}_q LBL: h{20 + k} ARG0: {variable} RSTR: h{30 + k} BODY: h{40 + k}")
            hcons.append(f"h{30 + k} qeq {label}")
    body = " ] [ ".join(rels)
    return f"[ LTOP: h0 INDEX: {own[0]} RELS: < [ {body} ] > HCONS: < {' '.join(hcons)} > ]"


@settings(max_examples=200)
@given(mrss())
def test_semantic_features(text):
    assert semantics._read_plain(text)
    assert fast(text) == reference(text) == fast(text.replace(" RELS", "\n  RELS"))


def agree(corpus, step):
    for profile in read_treebank(corpus).profiles.values():
        for _, result in itertools.islice(stream_results(profile), 0, None, step):
            udf, tree, mrs = map(unescape, result[1:])
            assert trees.read_derivation(udf) == trees._from_udf(derivation.from_string(udf))
            assert trees.read_phrase_structure(tree) == trees._from_list(SExpr.parse(tree).data)
            assert fast(mrs) == reference(mrs)


def test_on_the_demo(demo):
    agree(demo, 7)


@pytest.mark.parametrize("section", ["verbmobil/vm32", "ecommerce/ecpr"])
def test_on_real_parses(shared, section):
    agree(shared / "redwoods" / section, 41)
