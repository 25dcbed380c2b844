from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from delphin import derivation, itsdb, mrs
from delphin.codecs import simplemrs
from profiles import make

from alhelpers import AlhelpersError, read_treebank
from alworkbench.corpus.demo import demo_profile, grammar, write_demo


def test_the_seed_decides_the_treebank(tmp_path):
    a, b, c = (read_treebank(write_demo(tmp_path / str(k), 20, k // 2)) for k in range(3))
    assert a.fingerprint == b.fingerprint != c.fingerprint
    assert a.is_demo
    assert not read_treebank(make(tmp_path / "other", {})).is_demo
    with pytest.raises(AlhelpersError, match="exists already"):
        write_demo(tmp_path / "0")


def test_two_first_commands_share_one_demo(tmp_path, monkeypatch):
    monkeypatch.setenv("ALHELPERS_CACHE", str(tmp_path))
    monkeypatch.setattr("alworkbench.corpus.demo.write_demo", partial(write_demo, items=20))
    with ThreadPoolExecutor() as pool:
        one, other = pool.submit(demo_profile), pool.submit(demo_profile)
    assert one.result() == other.result()


def test_pydelphin_reads_it_and_its_semantics_are_well_formed(tmp_path):
    suite = itsdb.TestSuite(write_demo(tmp_path / "d", 30))
    assert len(suite["result"]) > 100
    assert len(suite["decision"]) > 20
    for row in suite["result"]:
        assert all(node.type for node in derivation.from_string(row["derivation"]).preterminals())
        assert mrs.is_well_formed(simplemrs.decode(row["mrs"]))


@pytest.mark.parametrize(
    ("text", "rivals"),
    [
        ("we mend the sail with a needle", {"verb-adjunct", "noun-adjunct"}),
        ("we mend the old lamp and bell", {"np-coord", "noun-coord"}),
        ("we weigh the oak salt crate", {"compound"}),
        ("we carry the light basket", {"adj_le", "n_stuff_le"}),
    ],
)
def test_kinds_of_ambiguity(text, rivals):
    first, *others = [
        {n[::2][:2] + (n.end,) for n in t.nodes()} for t in grammar.parse(text.split(), 99)
    ]
    assert rivals <= {label for other in others for label, *_ in first ^ other}
