import shutil
import socket

import pytest
from profiles import make, snapshot

from alhelpers import AlhelpersError, Study
from alworkbench.corpus import demo, downloads
from alworkbench.report.reproduction import default_corpora


@pytest.fixture
def site(tmp_path, monkeypatch, serve):
    """Two small sections that pass for `spanish`: their folder, and the server's requests."""
    folder, requests = tmp_path / "site", []
    for k in (1, 2):
        make(folder / f"s{k}", {"id": k})
    known = {str(f.relative_to(folder)): f"sha256:{h}" for f, h in sorted(snapshot(folder).items())}
    monkeypatch.setattr(downloads, "checksums", lambda name: known)
    monkeypatch.setenv("ALHELPERS_MIRROR", serve(folder, requests))
    monkeypatch.chdir(tmp_path)
    return folder, requests


def test_it_is_downloaded_once(site, tmp_path):
    for _ in range(2):
        study = Study("spanish")
    assert study.corpus == tmp_path / "data/spanish"
    assert len(study.treebank.sentences) == 2
    assert len(site[1]) == len(snapshot(site[0]))


def test_a_damaged_file_is_refused_and_the_download_resumes(site, tmp_path):
    folder, requests = site
    whole = (folder / "s2/item").read_bytes()
    (folder / "s2/item").write_bytes(whole[:-3])
    with pytest.raises(AlhelpersError, match="s2/item: .*does not match its checksum"):
        downloads.locate("spanish")
    assert not (tmp_path / "data/spanish").exists()
    (folder / "s2/item").write_bytes(whole)
    downloads.locate("spanish")
    assert len(requests) == len(snapshot(folder)) + 1


def test_with_no_network_it_says_where_to_put_the_files(site, tmp_path, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ALHELPERS_MIRROR", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(AlhelpersError, match="no network.*give FILES"):
            downloads.locate("spanish")
        shutil.copytree(site[0], tmp_path / "data/spanish")
        assert downloads.locate("spanish") == tmp_path / "data/spanish"


def test_with_neither_network_nor_files_the_default_is_the_demo(site, monkeypatch, capsys):
    monkeypatch.setattr(demo, "demo_profile", lambda: "the demo")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ALHELPERS_MIRROR", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert default_corpora() == ["the demo"]
    assert "no reproduction. `make report`" in capsys.readouterr().out


def test_the_default_is_ones_own_redwoods_and_then_the_published_corpora(site, tmp_path):
    (tmp_path / "data/redwoods").mkdir(parents=True)
    assert [place.name for place in default_corpora()] == ["redwoods", "redwoods-2004", "spanish"]


def test_files_are_found_at_any_depth_with_no_request(site, tmp_path):
    shutil.copytree(site[0], tmp_path / "stick/a/b")
    make(tmp_path / "stick/0/s1", {"id": 9})  # the same names, of another corpus
    found = downloads.locate("spanish", tmp_path / "stick")
    assert sorted(snapshot(found).values()) == sorted(snapshot(site[0]).values())
    assert not site[1]


@pytest.mark.parametrize("from_files", [True, False])
def test_a_wrong_checksum_is_no_reason_to_run_the_demo(site, from_files):
    (site[0] / "s2/item").write_text("changed")
    with pytest.raises(AlhelpersError, match="s2/item: .*checksum"):
        default_corpora(site[0] if from_files else "")


def test_a_changed_copy_is_named_and_not_overwritten(site):
    file = downloads.locate("spanish") / "s1/tree"
    file.write_text("mine")
    with pytest.raises(AlhelpersError, match="s1/tree: it is missing, or not as published"):
        downloads.locate("spanish")
    assert file.read_text() == "mine"


def test_a_folder_of_that_name_comes_first(site, tmp_path):
    (tmp_path / "spanish").mkdir()
    assert downloads.locate("spanish").absolute() == tmp_path / "spanish"
    assert not site[1]


def test_the_published_files_pass_their_checksums(shared, serve, tmp_path, monkeypatch):
    monkeypatch.setenv("ALHELPERS_MIRROR", serve(shared / "forests/spanish", []))
    monkeypatch.chdir(tmp_path)
    ours, theirs = snapshot(downloads.locate("spanish")), snapshot(shared / "forests/spanish")
    assert sorted(ours.values()) == sorted(theirs.values())


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_busy_server_is_asked_again(status, tmp_path, serve):
    (tmp_path / "file").write_text("whole")
    url = serve(tmp_path, requests := [], busy=[status])
    assert downloads.download(url + "file", None, tmp_path / "to/file", "").read_text() == "whole"
    assert requests == ["/file", "/file"]
