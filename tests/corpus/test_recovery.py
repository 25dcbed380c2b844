import bz2
import hashlib
import json
import re
import shlex
import shutil
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from delphin import itsdb
from profiles import make, result, snapshot

from alhelpers import AlhelpersError, read_treebank
from alhelpers.corpus import redwoods
from alhelpers.corpus.profile import unescape
from alhelpers.corpus.recovery import recover


@pytest.fixture
def ace(tmp_path):
    script = tmp_path / "ace"
    standin = shlex.join([sys.executable, str(Path(__file__).with_name("standin_ace.py"))])
    script.write_text(f'#!/bin/sh\n{standin} "$@"\n')
    script.chmod(0o755)
    return str(script)


def grammar(folder, parses, faults=None):
    replay = {"parses": parses, "faults": faults or {}, "log": str(folder / "log")}
    (folder / "grammar.dat").write_text(json.dumps(replay))
    return folder / "grammar.dat"


def thinned(text, k=1, **changes):
    """An item as published: one result, no lexical type, and another root."""
    derivation = re.sub(r"@\S+", "", result(k)["derivation"]).replace("root", "ROOT_X").upper()
    return {"text": text, "results": [{"derivation": derivation}], "saves": [(1, 1, [0])]} | changes


THREE = [result(k) for k in range(3)]


def test_every_item_is_kept_or_has_its_reason(tmp_path, ace):
    classic = thinned(
        "b\nb", 0, saves=[(1, 0, []), (2, 1, [0])], decisions=[(1, 1), (2, 1), (2, 2)]
    )
    faults = {fault: fault for fault in ("crash", "hang", "ram", "timeout")}
    gold = make(
        tmp_path / "gold",
        *map(thinned, faults),
        thinned('雨 "a"', 2),
        classic,
        thinned("exactly"),
        thinned("over"),
        thinned("silent"),
        thinned("changed", 8),
        thinned("no", saves=[(1, 0, [])]),
        thinned("later", saves=[]),
    )
    parses = dict.fromkeys([*faults, '雨 "a"', "b b", "changed", "no", "later"], THREE)
    parses |= {"exactly": THREE + THREE[:1] * 497, "over": THREE * 200}
    before = snapshot(gold)
    tally = recover(
        gold, grammar(tmp_path, parses, faults), tmp_path / "new", ace=ace, timeout=3, jobs=1
    )
    assert tally == {
        "kept": 3,
        "kept, not yet annotated": 1,
        "parser crashed": 1,
        "parser timed out": 2,
        "parser limit reached": 1,
        "over 500 parses": 1,
        "no parse": 1,
        "published derivation not recovered": 1,
        "rejected": 1,
    }
    treebank = read_treebank(tmp_path / "new")
    found = treebank.sentences[["id", "parses", "gold", "cost"]].to_numpy().tolist()
    assert found == [[5, 3, 2, 2], [6, 3, 0, 3], [7, 500, 1, 2]]
    assert (treebank.missing, treebank.left_out["not annotated"]) == ((), 1)
    assert len(itsdb.TestSuite(tmp_path / "new")["result"]) == 509
    assert snapshot(gold) == before


def test_it_resumes_and_never_overwrites(tmp_path, ace):
    gold = make(tmp_path / "gold", thinned("a"), thinned("b"))
    image = grammar(tmp_path, {"a": THREE, "b": THREE}, {"b": "crash"})
    first = recover(gold, image, tmp_path / "new", ace=ace, jobs=1)
    assert recover(gold, image, tmp_path / "new", ace=ace) == first
    shutil.rmtree(tmp_path / "new")  # as if killed before the profile was written
    assert recover(gold, image, tmp_path / "new", ace=ace) == first
    assert (tmp_path / "log").read_text().split() == ["a", "b", "b"]
    for taken in (gold, gold / "inside", tmp_path):
        with pytest.raises(AlhelpersError, match="never changed|not overwritten"):
            recover(gold, image, taken, ace=ace)


def test_a_dying_parser_is_not_taken_for_no_parse(tmp_path, ace):
    Path(ace).write_text(Path(ace).read_text().replace("\n", "\nexec ", 1))
    gold = make(tmp_path / "gold", thinned("a"), thinned("b"))
    image = grammar(tmp_path, {"a": THREE, "b": THREE}, {"a": "fade"})
    assert recover(gold, image, tmp_path / "new", ace=ace, jobs=1) == {
        "parser crashed": 1,
        "kept": 1,
    }


def test_a_wrong_grammar_fails_once(tmp_path, ace):
    gold, image = make(tmp_path / "gold", thinned("a")), tmp_path / "bad.dat"
    image.write_text("junk")
    with pytest.raises(AlhelpersError, match="bad.dat: .* cannot load .*not a grammar image"):
        recover(gold, image, tmp_path / "new", ace=ace)
    with pytest.raises(AlhelpersError, match=r"no item was recovered \(no parse: 1\)"):
        recover(gold, grammar(tmp_path, {}), tmp_path / "new", ace=ace)
    assert not (tmp_path / "new").exists()


@pytest.fixture
def release(tmp_path, monkeypatch):
    """A loopback server with two profiles and a grammar: its arguments, and its requests."""
    monkeypatch.setenv("ALHELPERS_CACHE", str(tmp_path / "cache"))
    site, requests = tmp_path / "site", []
    for k in (1, 2):
        make(site / f"vm{k}", thinned("a", id=k))
    known = {str(file.relative_to(site)): digest for file, digest in snapshot(site).items()}
    (site / "erg.bz2").write_bytes(bz2.compress(grammar(tmp_path, {"a": THREE}).read_bytes()))

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        yield {"profiles_url": url, "grammar_url": url + "erg.bz2", "known": known}, requests
        server.shutdown()


def test_redwoods_is_downloaded_once_and_built(tmp_path, ace, release):
    options, requests = release
    for _ in range(2):
        assert redwoods.build_redwoods(tmp_path / "redwoods", ace=ace, **options) == {"kept": 2}
    assert len(requests) == len(options["known"]) + 1
    assert read_treebank(tmp_path / "redwoods").sentences["section"].tolist() == ["vm1", "vm2"]


def test_without_ace_nothing_is_downloaded(tmp_path, release):
    options, requests = release
    with pytest.raises(AlhelpersError, match="not installed.*sweaglesw.org"):
        redwoods.build_redwoods(tmp_path / "redwoods", ace="no-such-ace", **options)
    assert not requests


@pytest.mark.parametrize("file", ["vm2/item", "erg.bz2"])
def test_a_damaged_download_is_refused_and_not_kept(tmp_path, ace, release, file):
    served = tmp_path / "site" / file
    whole = served.read_bytes()
    served.write_bytes(whole[:-9])
    with pytest.raises(AlhelpersError, match=f"{file}: (the download failed|cannot unpack)"):
        redwoods.build_redwoods(tmp_path / "redwoods", ace=ace, **release[0])
    served.write_bytes(whole)
    assert redwoods.build_redwoods(tmp_path / "redwoods", ace=ace, **release[0]) == {"kept": 2}


def test_the_checksums_are_those_of_the_release(shared):
    known = redwoods.checksums()
    assert len(known) == 4 * 7
    for name in (name for name in known if name.startswith("vm32/")):
        content = (shared / "samples" / f"thinned-erg-{name}").read_bytes()
        assert known[name] == f"sha256:{hashlib.sha256(content).hexdigest()}"


def test_replaying_vm32_gives_it_back(shared, tmp_path, ace):
    original = read_treebank(shared / "redwoods/verbmobil/vm32")
    parses = {
        " ".join(original.items.loc[label, "text"].split()): [
            {field: unescape(getattr(r, field)) for field in ("derivation", "tree", "mrs")}
            for r in results
        ]
        for label, results in original.results(original.items)
    }
    gold = shared / "samples/thinned-erg-vm32"
    recover(gold, grammar(tmp_path, parses), tmp_path / "vm32", ace=ace)
    again = read_treebank(tmp_path / "vm32").sentences
    assert len(again) == 713
    assert again.equals(original.sentences)
