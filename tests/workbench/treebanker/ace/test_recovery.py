import bz2
import gzip
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from delphin import itsdb
from delphin.util import SExpr
from profiles import make, result, snapshot

from alhelpers import AlhelpersError, read_treebank
from alhelpers.parses import trees
from alhelpers.parses.parse import unescape
from alworkbench import cache
from alworkbench.corpus.downloads import checksums
from alworkbench.treebanker.ace import process, redwoods
from alworkbench.treebanker.ace.recovery import recover


def grammar(folder, parses, faults=None, **habits):
    replay = {"parses": parses, "faults": faults or {}, "log": str(folder / "log")} | habits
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
    faults = {fault: fault for fault in ("crash", "hang", "ram", "timeout", "gap", "undecoded")}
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
        gold, grammar(tmp_path, parses, faults), tmp_path / "new", ace=ace, timeout=1, jobs=1
    )
    assert tally == {
        "kept": 3,
        "kept, not yet annotated": 1,
        "parser crashed": 1,
        "parser timed out": 2,
        "parser limit reached": 1,
        "unknown word": 1,
        "parser could not read the text": 1,
        "over 500 parses": 1,
        "no parse": 1,
        "published derivation not recovered": 1,
        "rejected": 1,
    }
    treebank = read_treebank(tmp_path / "new")
    found = treebank.sentences[["id", "parses", "gold", "cost"]].to_numpy().tolist()
    assert found == [[7, 3, 2, 2], [8, 3, 0, 3], [9, 500, 498, 2]]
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
def release(tmp_path, monkeypatch, serve):
    """A loopback server with two profiles and a grammar: its arguments, and its requests."""
    monkeypatch.setenv("ALHELPERS_CACHE", str(tmp_path / "cache"))
    site, requests = tmp_path / "site", []
    for k in (1, 2):
        make(site / f"vm{k}", thinned("a", id=k))
    known = {str(file.relative_to(site)): digest for file, digest in snapshot(site).items()}
    (site / "erg.bz2").write_bytes(bz2.compress(grammar(tmp_path, {"a": THREE}).read_bytes()))

    url = serve(site, requests)
    return {"profiles_url": url, "grammar_url": url + "erg.bz2", "known": known}, requests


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
    broken = tmp_path / "broken"
    broken.write_bytes(b"\x7fELF for another machine")
    broken.chmod(0o755)
    with pytest.raises(AlhelpersError, match="does not start as ACE"):
        redwoods.build_redwoods(tmp_path / "redwoods", ace=str(broken), **options)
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
    known = checksums("redwoods")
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
    assert again.drop(columns="gold").equals(original.sentences.drop(columns="gold"))

    def preferred(treebank):
        usable = treebank.having("usable")
        return [
            trees.read_derivation(unescape(results[usable.loc[label, "gold_rank"]].derivation))
            for label, results in treebank.results(usable)
        ]

    assert preferred(read_treebank(tmp_path / "vm32")) == preferred(original)


def test_wrong_spans_do_not_lose_an_item(tmp_path, ace):
    item = thinned("a")
    item["results"][0]["derivation"] = item["results"][0]["derivation"].replace(" 0 1 ", " 0 2 ")
    gold, image = make(tmp_path / "gold", item), grammar(tmp_path, {"a": THREE})
    assert recover(gold, image, tmp_path / "new", ace=ace, jobs=1) == {"kept": 1}


@pytest.mark.parametrize("locale", [{"LANG": "xx_XX.UTF-8", "LC_ALL": ""}, {"LC_ALL": "C"}])
def test_any_locale_and_a_relative_path_to_ace(tmp_path, ace, locale):
    make(tmp_path / "gold", thinned("雨"))
    grammar(tmp_path, {"雨": THREE})
    options = [
        "corpus",
        "--gold",
        "gold",
        "--grammar",
        "grammar.dat",
        "--out",
        "new",
        "--ace",
        "./ace",
        "--jobs",
        "1",
    ]
    command = [sys.executable, "-m", "alhelpers", *options]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | locale, capture_output=True)
    assert done.stdout.startswith(b"kept: 1"), done.stderr


def test_options_reach_ace_and_the_run_is_recorded(tmp_path, ace):
    gold = make(tmp_path / "gold", thinned("a"))
    image = grammar(tmp_path, {"a": THREE}, needs=["-r", "root_x frag"])
    with pytest.raises(AlhelpersError, match="ACE_OPTIONS=\"-r 'root_x'\""):
        recover(gold, image, tmp_path / "new", ace=ace, jobs=1)
    recover(gold, image, tmp_path / "new", ace=ace, jobs=1, ace_options="-r 'root_x frag'")
    (run,) = itsdb.TestSuite(tmp_path / "new")["run"]
    assert (run["application"], run["grammar"]) == ("ACE 0.9.34", "Replay (1)")


def test_a_grammar_that_takes_tokens_is_given_them(tmp_path, ace):
    gold = make(tmp_path / "gold", thinned("a"))
    (gold / "item").write_text((gold / "item").read_text().replace("@a@@", "@a@(1, 0, 1)@"))
    image = grammar(tmp_path, {"(1, 0, 1)": THREE})
    tally = recover(gold, image, tmp_path / "new", ace=ace, jobs=1, ace_options="-y --yy-rules")
    assert tally == {"kept": 1}


def test_a_ranking_model_leaves_no_trace(tmp_path, ace):
    gold = make(tmp_path / "gold", thinned("a", 0))
    for name in ("plain", "ranked"):
        image = grammar(tmp_path, {"a": THREE}, ranked=name == "ranked")
        recover(gold, image, tmp_path / name, ace=ace, jobs=1)
    plain, ranked = (read_treebank(tmp_path / name) for name in ("plain", "ranked"))
    assert plain.fingerprint == ranked.fingerprint
    assert [r.tree for _, own in plain.results(plain.items) for r in own] == [
        r["tree"] for r in THREE
    ]


def test_the_parses_of_dropped_items_are_not_cached(tmp_path, ace):
    gold = make(tmp_path / "gold", thinned("kept"), thinned("over"), thinned("changed", 8))
    image = grammar(tmp_path, {"kept": THREE, "over": THREE * 200, "changed": THREE})
    with cache.kept_in(tmp_path / "cache"):
        recover(gold, image, tmp_path / "new", ace=ace, jobs=1)
    kept = map(pd.read_pickle, tmp_path.glob("cache/parses/*/*"))
    assert sorted(len(parses) for *_, parses in kept) == [0, 0, 3]


def test_a_root_around_a_labelled_tree_is_no_label():
    plain = '("S" ("V" ("drips")))'
    assert trees.read_phrase_structure(f" (root {plain})") == trees.read_phrase_structure(plain)
    assert trees.read_phrase_structure('(S (V ("drips")))').label == "S"


def replay(shared, folder, case):
    """A parser whose ACE answers its first sentence as real ACE did."""
    (recorded,) = (shared / "ace/transcripts").glob(f"{case}.stdout*")
    output = recorded.read_bytes()
    output = gzip.decompress(output) if recorded.suffix == ".gz" else output
    (folder / "stdout").write_bytes(output)
    end = "exit 134" if case == "crash" else "read line"
    (folder / "ace").write_text(f'#!/bin/sh\nread line\ncat "{folder}/stdout"\n{end}\n')
    (folder / "ace").chmod(0o755)
    return closing(process.Parser(folder, str(folder / "ace"), 5)), output.decode()


@pytest.mark.parametrize(
    ("case", "failure"),
    [
        ("c-locale", process.UNDECODED),
        ("crash", process.CRASHED),
        ("memory-chart", process.LIMIT),
        ("memory-unpack", process.LIMIT),
        ("memory-unpack-partial", process.LIMIT),
        ("timeout", process.TIMED_OUT),
        ("timeout-unpack", process.TIMED_OUT),
        ("unknown-word", process.UNKNOWN_WORD),
    ],
)
def test_real_failures_get_their_cause(shared, tmp_path, case, failure):
    running, _ = replay(shared, tmp_path, case)
    with running as parser, pytest.raises(process.ParserFailure, match=failure):
        parser.parse("text")


@pytest.mark.parametrize(("case", "parses"), [("parsed", 2), ("no-parse", 0)])
def test_real_answers_are_decoded_as_pydelphin_does(shared, tmp_path, case, parses):
    running, output = replay(shared, tmp_path, case)
    with running as parser:
        ours = parser.parse("text")
    theirs = [dict(r) for r in SExpr.parse(output[output.index("(:results") :]).data[1]]
    assert len(ours) == parses
    assert sorted((trees.read_derivation(r["derivation"]), r["mrs"]) for r in ours) == sorted(
        (trees.read_derivation(r[":derivation"]), r[":mrs"]) for r in theirs
    )
    assert all(r["tree"].startswith('("') and "token" not in r["derivation"] for r in ours)
