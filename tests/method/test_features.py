import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from delphin import tsdb
from profiles import MRS, edit, make, result

from alhelpers import AlhelpersError, Study, read_treebank
from alhelpers.features import FEATURE_SETS, configurations, count, ngrams
from alhelpers.parses.parse import Parse, unescape
from alhelpers.parses.trees import read_derivation, read_phrase_structure
from alworkbench.experts import lists as extraction
from alworkbench.experts.extraction import features_of

TREE = read_derivation(
    '(Root (1 S 0 0 2 (2 np 0 0 1 (3 tap@n_le 0 0 1 ("taps"))) (4 drip@v_le 0 1 2 ("drip"))))'
)


def extracted(path, *results):
    treebank = read_treebank(make(path, {"results": list(results)}))
    return treebank, features_of(treebank, jobs=1)


def test_config_templates():
    assert set(configurations(TREE)) == {
        *("[root → s]", "[s → np v_le]", "[np → n_le]", "[n_le]", "[v_le]"),
        *("root > [s → np v_le]", "s > [np → n_le]", "np > [n_le]", "s > [v_le]"),
        *("root > s > [np → n_le]", "s > np > [n_le]", "root > s > [v_le]"),
        *("s as only child", "np as left child", "v_le as right child", "n_le as only child"),
        "v_le after sister np",
    }


def test_ngrams_count_the_brackets_between_names():
    names = Counter(ngrams(TREE))
    assert names.total() == 5 + 4 + 3 + 2
    assert {"root (s (np (n_le", "s (np (n_le)) (v_le", "n_le)) (v_le"} <= names.keys()


@pytest.mark.parametrize("text", ['("S" ("N" ("taps")) ("V" ("drip")))', '(S (N "taps") (V drip))'])
def test_phrase_structure_keeps_words_out_of_the_labels(text):
    nodes = [(node.label, node.form) for node in read_phrase_structure(text).nodes()]
    assert nodes == [("S", ""), ("N", "taps"), ("V", "drip")]


def test_backslashes_are_unescaped_once():
    field = tsdb.escape(r'(0 slash@pt_le 0 0 1 ("\\s"))')
    assert read_derivation(unescape(field))[::4] == ("pt_le", r"\\s")


def test_conglom_uses_all_three_views(study):
    names = study.features.vocabularies["conglom"].names
    assert {name.split(":")[0] for name in names} == {"tree", "mrs", "eds"}
    assert {"mrs: number of predications", "eds: number of nodes"} <= set(names)


@pytest.mark.parametrize(
    ("mrs", "unreadable", "name"),
    [
        (MRS.format("_a]b_n_1x]"), {}, None),
        (MRS.format("odd]one"), {"MRSs": 1}, None),
        (MRS.format("_a\xa0b_n_1"), {}, "mrs: _a␣b_n_1"),
        (MRS.format("_a_n_b\xa0c"), {}, "mrs: _a_n_b␣c"),
        (MRS.format("_a_n_1").replace("qeq h1", "qeq h9"), {}, "mrs: _a_n_1"),
        (MRS.format("_a_n_1").replace("TOP: h0", ""), {}, "mrs: _a_n_1"),
    ],
)
def test_a_faulty_mrs_never_loses_its_parse(tmp_path, mrs, unreadable, name):
    _, features = extracted(tmp_path / "p", result(0), result(1) | {"mrs": mrs})
    assert features.unreadable == unreadable
    assert features.matrices["conglom"].starts[1, 0] == 2
    assert name is None or name in features.vocabularies["conglom"].names


def test_a_profile_is_studied_with_what_it_has(tmp_path):
    bare = [{"derivation": f'(0 r 0 0 1 (0 entry{k} 0 0 1 ("a@b")))'} for k in range(2)]
    study = Study(make(tmp_path / "p", *[{"results": bare}] * 12), preset="quick", jobs=1)
    assert study.treebank.missing == ("MRSs", "labelled trees", "lexical types")
    assert "[entry1]" in study.features.vocabularies["config"].names
    last = study.simulate(["qbc"]).groupby("model")["accuracy"].last()
    assert last.to_dict() == {"config": 100, "conglom": 100, "ngram": 100, "product": 100}


def test_a_broken_derivation_names_its_item(tmp_path):
    with pytest.raises(AlhelpersError, match="p/result: item 1: its derivation"):
        extracted(tmp_path / "p", result(0), {"derivation": "(0 rule 0 0 1 ("})


def test_the_cache_follows_content_and_code(tmp_path, monkeypatch):
    monkeypatch.setenv("ALHELPERS_CACHE", str(tmp_path / "cache"))
    _, first = extracted(tmp_path / "p", result(0), result(1))
    calls, original = [], extraction.count_features
    monkeypatch.setattr(extraction, "count_features", lambda *a: calls.append(1) or original(*a))

    def extract():
        return features_of(read_treebank(tmp_path / "moved"), jobs=1)

    shutil.copytree(tmp_path / "p", tmp_path / "moved")
    edit(tmp_path / "moved/preference", b"@1@1", b"@1@0")
    assert np.array_equal(extract().matrices["ngram"].column, first.matrices["ngram"].column)
    assert not calls
    edit(tmp_path / "moved/result", b"rule1", b"other")
    assert "other" in extract().vocabularies["ngram"].names
    monkeypatch.setattr("alworkbench.cache.code_version", lambda *_: "next")
    extract()
    for entry in (tmp_path / "cache").rglob("*.gz"):
        entry.write_bytes(entry.read_bytes()[:40])
    extract()
    assert len(calls) == 3


def test_a_predication_with_no_arg0_costs_no_other_its_dependencies(tmp_path):
    mrs = (
        "[ TOP: h0 INDEX: e2 RELS: < [ _drip_v_1 LBL: h1 ARG0: e2 ARG1: x3 ] "
        "[ _tap_n_1 LBL: h4 ARG0: x3 ] [ mark LBL: h1 ARG1: x3 ] > HCONS: < h0 qeq h1 > ]"
    )
    _, features = extracted(tmp_path / "p", result(0), result(1) | {"mrs": mrs})
    assert features.unreadable == {}
    assert "eds: _drip_v_1 -ARG1→ _tap_n_1" in features.vocabularies["conglom"].names


@pytest.mark.parametrize("name", ["config", "ngram", "conglom"])
def test_the_packed_matrix_holds_the_plain_counts(study, name):
    rows = study.treebank.having("usable")[:15]
    sentences = [[*map(Parse, results)] for _, results in sorted(study.treebank.results(rows))]
    plain, packed = count(sentences, FEATURE_SETS[name]), study.matrix(name, range(15))

    def differences(matrix):
        table = pd.DataFrame(matrix.values.toarray(), columns=matrix.names)
        table -= table.groupby(np.repeat(range(15), matrix.lengths)).transform("min")
        return table.loc[:, table.any()].sort_index(axis=1)

    assert differences(plain).shape[1] > 20
    pd.testing.assert_frame_equal(differences(packed), differences(plain), check_dtype=False)
