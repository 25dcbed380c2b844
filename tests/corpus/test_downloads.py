import shutil
import socket

import pytest
from profiles import make, snapshot

from alhelpers import AlhelpersError, Study
from alhelpers.corpus import downloads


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
    assert (study.name, study.corpus) == ("spanish", tmp_path / "data/spanish")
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
        with pytest.raises(AlhelpersError, match="no network.* s1, s2 from .*data/spanish by hand"):
            downloads.locate("spanish")
        shutil.copytree(site[0], tmp_path / "data/spanish")
        assert downloads.locate("spanish") == tmp_path / "data/spanish"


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
