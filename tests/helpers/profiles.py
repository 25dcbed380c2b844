"""Tiny real profiles for the tests."""

import gzip
import hashlib
from collections import defaultdict

from alhelpers.parses.parse import Parse
from alworkbench.corpus.words import Words
from alworkbench.corpus.writing import write_profile
from alworkbench.treebanker.annotation.narrowing import Narrowing
from alworkbench.treebanker.annotation.tree_sets import TreeSet

MRS = "[ TOP: h0 INDEX: e2 RELS: < [ {} LBL: h1 ARG0: e2 ] > HCONS: < h0 qeq h1 > ]"


def result(k):
    return {
        "derivation": f'(root (0 rule{k} 0 0 1 (0 drip@type{k}_le 0 0 1 ("drips"))))',
        "tree": f'("S" ("V{k}" ("drips")))',
        "mrs": MRS.format(f"_drip_v_{k}"),
    }


def derivation(*leaves, root="root", rules=("hd-cmp",)):
    """Each leaf is (entry@type, words)."""
    end, nodes = 0, []
    for name, form in leaves:
        start, end = end, end + len(form.split())
        nodes.append(f'(0 {name} 0 {start} {end} ("{form}"))')
    text = " ".join(nodes)
    for rule in rules:
        text = f"(0 {rule} 0 0 {end} {text})"
    return f"({root} {text})"


def make(path, *items):
    """Items are dicts that override: id, text, parses, readings, saves, decisions and results.

    `tree` gives further columns of its rows in that table.

    A save is (t-version, t-active, preferred result-ids), and a decision is (t-version, d-state).
    """
    tables = defaultdict(list)
    for number, item in enumerate(items, 1):
        number = item.get("id", number)
        key = {"i-id": number, "parse-id": number + 100, "run-id": 1}
        results = item.get("results", [result(k) for k in range(item.get("parses", 3))])
        tables["item"].append(key | {"i-input": item.get("text", "it drips"), "i-length": 2})
        tables["parse"].append(key | {"readings": item.get("readings", len(results))})
        tables["result"] += [key | {"result-id": k} | row for k, row in enumerate(results)]
        for version, active, preferred in item.get("saves", [(1, 1, [1])]):
            save = key | {"t-version": version}
            given = {"t-active": active, "t-comment": "COMMENT"} | item.get("tree", {})
            tables["tree"].append(save | given)
            tables["preference"] += [save | {"result-id": k} for k in preferred]
        for version, state in item.get("decisions", [(-1, 1)]):
            tables["decision"].append(key | {"t-version": version, "d-state": state})
    write_profile(path, tables)
    (path / "result").write_bytes(gzip.decompress((path / "result.gz").read_bytes()))
    (path / "result.gz").unlink()
    return path


def edit(file, old, new):
    content = file.read_bytes()
    assert old in content
    file.write_bytes(content.replace(old, new))


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def of_list(trees, log_p):
    """The narrowing of one sentence's parses."""
    parses = [Parse.of(tree, k) for k, tree in enumerate(trees)]
    return Narrowing(TreeSet.of_list(parses, log_p, Words.of(parses, "")))
