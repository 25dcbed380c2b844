"""What each release stored still opens.

`formats.tar.xz` holds small generated corpora, and what the commit that introduced each format
wrote of them: results 1, working copies 1 and recovered corpora 1 by c6867b1, rankers 1 by dfe1cf7,
and rankers 2 to 4 by e279e6f. Beside each ranker stands the ranking that its commit gave.
"""

import json
import shutil

import pandas as pd
import pytest
from browsing import only

from alhelpers import Annotator, Ranker, Study, merge, read_treebank, train
from alworkbench.experts.encoder import pretrained
from alworkbench.report import build

needs_encoder = pytest.mark.skipif(not pretrained.is_installed(), reason="needs `make encoder`")


@pytest.mark.parametrize(
    ("version", "corpus"),
    [
        (1, "source"),
        (2, "table.jsonl"),
        pytest.param(3, "texts.jsonl", marks=[needs_encoder, pytest.mark.slow]),
        (4, "forests"),
    ],
)
def test_a_ranker_ranks_as_it_did(stored, version, corpus):
    now = Ranker.load(stored / f"ranker-{version}.json.gz").rank(stored / corpus, jobs=1)
    then = pd.read_csv(stored / f"ranker-{version}.csv", keep_default_na=False)
    close = {"atol": 1e-2} if version == 3 else {"rtol": 1e-9}  # vectors differ by processor
    pd.testing.assert_frame_equal(now, then, check_dtype=False, **close)


def test_a_working_copy_resumes_and_merges(stored, tmp_path):
    saved = json.loads((stored / "working-copy-1.json").read_text())
    copy = shutil.copytree(stored / "working-copy-1", tmp_path / "copy")
    with Annotator(stored / "source", copy, jobs=1) as annotator:
        annotator.go_to(saved["item"])
        assert (annotator.narrowing.saved, annotator.copy.changes) == (saved["result"], "")
    merged = merge(stored / "source", copy, tmp_path / "merged")
    assert merged.table["id"].tolist() == [saved["item"]] and merged.conflicts.empty


def test_a_recovered_corpus_has_its_rivals_and_its_preferences(stored):
    recovered = read_treebank(stored / "recovered-1")
    assert len(recovered.sentences) and recovered.sentences["parses"].min() > 1
    assert train(recovered, jobs=1).sentences == len(recovered.sentences)


def test_every_table_of_results_opens(stored, tmp_path):
    shutil.copytree(stored / "results-1", tmp_path / "data/results")
    study = Study("ecommerce", out=tmp_path, stored=True)
    assert study.results.folder.is_relative_to(tmp_path)
    assert [len(study.results[table]) > 0 for table in study.results.provenance] == [True] * 15
    assert study.costs(study.curves()).reduction("us-product", "rand-product").low > 0


@pytest.mark.slow
def test_the_first_results_give_a_site(stored, tmp_path, monkeypatch):
    only(
        monkeypatch, *["01", "02", "03", "04", "05", "06", "07", "12", "12c", "12d", "12e"]
    )  # which read their tables
    shutil.copytree(stored / "results-1", tmp_path / "data/results")
    index = build.build(Study("ecommerce", out=tmp_path, stored=True))
    pages = sorted(page.stem[:2] for page in index.parent.glob("*.html"))
    assert pages == ["02", "03", "04", "05", "in"]
    then = pd.read_csv(stored / "results-1/ecommerce/evidence.csv").query("claim == 5")
    assert f"{then['measured'].iloc[0]:.1f}%" in index.read_text()
