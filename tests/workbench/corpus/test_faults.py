"""Corpora as users come by them: each gives the clean result, or an error that names the cause."""

import errno
import gzip
import os
import shutil
from pathlib import Path

import pytest
from profiles import MRS, edit, make, result

from alhelpers import AlhelpersError, Study, read_treebank, suggest
from alworkbench import cache
from alworkbench.corpus.demo import write_demo
from alworkbench.corpus.inventory import MAX_PREDICATIONS
from alworkbench.experts import tasks


def content(corpus):
    return tasks._digest(Study(corpus, jobs=1).data)


def test_renaming_a_section_gives_what_an_empty_cache_gives(tmp_path, monkeypatch):
    for seed, name in enumerate("ab"):
        write_demo(tmp_path / "corpus" / name, 25, seed)
    content(tmp_path / "corpus")
    (tmp_path / "corpus/a").rename(tmp_path / "corpus/c")
    cached = Study(tmp_path / "corpus", jobs=1).cross_validate()[0]
    monkeypatch.setenv("ALHELPERS_CACHE", str(tmp_path / "empty"))
    assert Study(tmp_path / "corpus", jobs=1).cross_validate()[0].equals(cached)


def test_an_added_item_changes_nothing(tmp_path):
    items = [{"id": k, "parses": k} for k in range(2, 13)]
    added = make(tmp_path / "added", {"id": 1, "parses": 0, "saves": []}, *items)
    assert content(make(tmp_path / "clean", *items)) == content(added)


def test_nested_sections_are_found(tmp_path):
    for number, folder in enumerate(["a", "more/a", "more/still/b"]):
        make(tmp_path / folder, {"id": number})
    assert read_treebank(tmp_path).sentences["id"].tolist() == [0, 1, 2]


def test_a_copy_of_a_section_is_refused(tmp_path):
    shutil.copytree(make(tmp_path / "s", *[{}] * 6), tmp_path / "s.bak")
    with pytest.raises(AlhelpersError, match="/s and .*/s.bak: .*copy"):
        read_treebank(tmp_path)


def test_a_repeated_id_is_named(tmp_path):
    with pytest.raises(AlhelpersError, match="item: the i-id 7 stands twice"):
        read_treebank(make(tmp_path / "p", {"id": 7}, {"id": 7, "text": "other"}))


@pytest.mark.parametrize("time", [0, 2**32])
def test_a_table_in_two_forms_is_judged_by_content(tmp_path, time):
    profile = make(tmp_path / "p", {}, {})
    zipped = profile / "preference.gz"
    zipped.write_bytes(gzip.compress((profile / "preference").read_bytes()))
    os.utime(zipped, (time, time))
    assert len(read_treebank(profile).sentences) == 2
    edit(profile / "preference", b"@1@1", b"@1@0")
    with pytest.raises(AlhelpersError, match="preference and .*preference.gz: .*differ"):
        read_treebank(profile)


@pytest.mark.parametrize("gap", [b" ", b"  "], ids=["read directly", "read by PyDelphin"])
def test_decimal_commas_are_read(tmp_path, gap):
    clean, spanish = (make(tmp_path / name, *[{}] * 10) for name in "ab")
    edit(spanish / "result", b" 0 0 1 ", gap + b"0,500000 0 1 ")
    assert content(spanish) == content(clean)


def test_the_best_n_parses_are_studied_and_the_cut_is_known(tmp_path):
    study = Study(make(tmp_path / "p", *[{"readings": 900}, {"readings": 7}] * 5), jobs=1)
    assert study.treebank.sentences["parses"].tolist() == [3] * 10
    assert list(study.treebank.cuts.values()) == [3]
    with pytest.raises(AlhelpersError, match="2 of the 7 readings.*truncated"):
        read_treebank(make(tmp_path / "q", {"readings": 7}, {"readings": 7, "parses": 2}))


@pytest.mark.parametrize(
    ("lost", "message"),
    [(["relations"], "/b: .*no `relations`"), (["parse", "result"], "/b: .*skeleton")],
)
def test_an_incomplete_section_is_named(tmp_path, lost, message):
    make(tmp_path / "a", {})
    for table in lost:
        (make(tmp_path / "b", {}) if table == lost[0] else tmp_path / "b").joinpath(table).unlink()
    with pytest.raises(AlhelpersError, match=message):
        read_treebank(tmp_path)


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_must_be_unpacked(tmp_path, kind):
    with pytest.raises(AlhelpersError, match="Unpack it"):
        read_treebank(shutil.make_archive(tmp_path / "p", kind, make(tmp_path / "p", {})))


def test_a_huge_mrs_is_refused_at_a_stated_limit(tmp_path):
    huge = {"mrs": MRS.format("_a_n_1 LBL: h1 ARG0: x3 ] [ " * 5000 + "_b_n_1")}
    with pytest.raises(AlhelpersError, match=f"limit of {MAX_PREDICATIONS} predications"):
        read_treebank(make(tmp_path / "p", {"results": [result(0), result(1) | huge]}))


def test_suggest_counts_unreadable_mrss(tmp_path):
    item = {"results": [result(0), result(1) | {"mrs": "[ broken"}], "saves": []}
    assert "MRSs could not be read: 2" in str(suggest(make(tmp_path / "p", item, item), jobs=1))


def test_a_full_disk_is_called_so(tmp_path, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(OSError, match="disk is full.*entries"):
        cache.save(("entries",), 1)


def test_what_a_kill_leaves_is_no_section_and_no_obstacle(tmp_path):
    make(tmp_path / "corpus/a", {"saves": []})
    make(tmp_path / "corpus/out/.draft-x/profile", {}).joinpath("relations").unlink()
    for _ in range(2):
        suggest(tmp_path / "corpus", jobs=1).write(tmp_path / "corpus/out")
    assert len(read_treebank(tmp_path / "corpus/out/profile").items) == 1
