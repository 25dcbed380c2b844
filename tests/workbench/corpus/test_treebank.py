import gzip

import pytest
from profiles import edit, make, result, snapshot

from alhelpers import AlhelpersError, read_treebank
from alhelpers.parses.trees import MAX_DEPTH
from alworkbench.corpus.profile import MAX_RECORD


@pytest.fixture
def profile(tmp_path):
    return make(tmp_path / "p", {"text": "雨 @ \\ it"}, {"saves": [(1, 1, [2])]}, {})


def test_sentences_have_the_documented_columns(profile):
    before = snapshot(profile)
    assert read_treebank(profile).sentences.iloc[0].dropna().to_dict() == {
        "id": 1,
        "section": "p",
        "text": "雨 @ \\ it",
        "length": 2,
        "parses": 3,
        "gold": 1,
        "cost": 2,
    }
    assert snapshot(profile) == before


def test_every_item_left_out_has_its_reason(tmp_path):
    treebank = read_treebank(
        make(
            tmp_path / "p",
            {"parses": 500},
            {"parses": 0, "saves": []},
            {"parses": 1, "saves": [(1, 1, [0])]},
            {"parses": 501},
            {"parses": 500, "readings": 9000},
            {"saves": [(1, 0, [])]},
            {"saves": [(1, -1, [])]},
            {"saves": []},
            {"saves": [(1, 2, [0, 1])]},
        )
    )
    assert treebank.sentences["id"].tolist() == [1]
    assert treebank.left_out.to_dict() == {
        "no parse": 1,
        "one parse": 1,
        "over 500": 2,
        "rejected": 1,
        "not annotated": 2,
        "several preferred": 1,
    }


def test_cost_counts_the_manual_decisions_of_the_latest_save(tmp_path):
    fftb = {"decisions": [(-1, 1), (-1, 2), (-1, 3), (-1, 4)]}
    classic = {
        "saves": [(10, 1, [2]), (9, 1, [0])],
        "decisions": [(9, 1), (9, 1), (10, 2), (10, 4)],
    }
    undone = {"saves": [(1, 1, [0]), (2, 0, [])]}
    sentences = read_treebank(make(tmp_path / "p", fftb, classic, undone)).sentences
    assert sentences[["gold", "cost"]].to_numpy().tolist() == [[1, 3], [2, 2]]


def test_folders_and_virtual_profiles_are_read_in_id_order(tmp_path):
    make(tmp_path / "s13", {"id": 13})
    make(tmp_path / "s6", {"id": 6})
    (tmp_path / "all").mkdir()
    (tmp_path / "all/virtual").write_text('"s13"\r\n"s6"\r\n')
    for path in (tmp_path, tmp_path / "all"):
        assert read_treebank(path).sentences["section"].tolist() == ["s6", "s13"]
    (tmp_path / "all/virtual").write_text('"s13" ; not "s7"\n;; "s6"\n')
    assert list(read_treebank(tmp_path / "all").profiles) == ["s13"]
    (tmp_path / "all/virtual").write_text('"s13"\ns6\n')
    with pytest.raises(AlhelpersError, match="virtual, line 2: s6 is not in double quotes"):
        read_treebank(tmp_path / "all")
    (tmp_path / "all/virtual").write_text('"s13" "s7" "s8"')
    with pytest.raises(AlhelpersError, match="virtual: missing members: s7, s8"):
        read_treebank(tmp_path / "all")


SAVED_AS = {
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "bom": lambda text: b"\xef\xbb\xbf" + text,
    "no final newline": lambda text: text.rstrip(b"\n"),
    "blank lines": lambda text: text + b"\n\n",
    "stray escape": lambda text: text.replace(b"COMMENT", b"a\\tb"),
    "latin-1 comment": lambda text: text.replace(b"COMMENT", b"caf\xe9"),
    "carriage return": lambda text: text.replace(b"COMMENT", b"a\rb"),
    "odd date": lambda text: text.replace(b"@@@COMMENT", b"@oct 15, 2006@@"),
}


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("change", SAVED_AS)
def test_how_files_were_saved_makes_no_difference(profile, change, zipped):
    clean, before = read_treebank(profile), snapshot(profile)
    for file in before:
        file.write_bytes(SAVED_AS[change](file.read_bytes()))
    assert snapshot(profile) != before
    for file in before:
        if zipped and file.name != "relations":
            file.with_suffix(".gz").write_bytes(gzip.compress(file.read_bytes()))
            file.unlink()
    again = read_treebank(profile)
    assert again.sentences.equals(clean.sentences)
    assert again.fingerprint == clean.fingerprint


def test_the_fingerprint_follows_parses_and_preferences(profile):
    prints = {read_treebank(profile).fingerprint}
    for table, old, new in [("result", b"rule1", b"rule7"), ("preference", b"@2", b"@0")]:
        edit(profile / table, old, new)
        prints.add(read_treebank(profile).fingerprint)
    assert len(prints) == 3


@pytest.mark.parametrize("table", ["item", "parse", "result", "tree", "preference"])
@pytest.mark.parametrize("where", ["in a record", "between records", "in the gzip stream"])
def test_a_truncated_table_is_named(profile, table, where):
    file = profile / table
    content = file.read_bytes()
    last = content.rstrip(b"\n").rindex(b"\n") + 1
    if where == "in the gzip stream":
        file.with_suffix(".gz").write_bytes(gzip.compress(content)[:-12])
        file.unlink()
    else:
        file.write_bytes(content[: last + 2 * (where == "in a record")])
    with pytest.raises(AlhelpersError, match=rf"p/{table}\b.*truncated.*Restore"):
        read_treebank(profile)


def nested(depth):
    return {"derivation": "(0 r 0 0 1 " * depth + '("w")' + ")" * depth}


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ({"parses": 1, "saves": [(1, 1, [0])]}, "result: .*thinned.*make corpus"),
        ({"parses": 1, "readings": 8, "saves": [(2, 1, [0])]}, "result: .*thinned.*make corpus"),
        ({"saves": [(1, 1, [7])]}, "preference: parse 101 prefers result 7.*Annotate"),
        ({"text": "x" * MAX_RECORD}, "item, line 1: .*size limit"),
        ({"results": [result(0), nested(MAX_DEPTH + 1)]}, "result: .*depth limit"),
        ({"results": [result(0), result(1) | {"tree": "(" * 10**5}]}, "result: .*depth limit"),
    ],
)
def test_unusable_profiles_get_one_clear_error(tmp_path, item, message):
    with pytest.raises(AlhelpersError, match=message):
        read_treebank(make(tmp_path / "p", item))


def test_brackets_in_words_do_not_count_as_depth(tmp_path):
    smiley = {"derivation": '(0 e 0 0 1 ("' + "(" * 999 + '"))'}
    assert len(read_treebank(make(tmp_path / "p", {"results": [smiley] * 2})).sentences) == 1


def test_an_edge_table_of_an_old_schema_is_no_forest(tmp_path):
    profile = make(tmp_path / "p", {"parses": 1, "saves": [(1, 1, [0])]})
    with (profile / "relations").open("a") as relations:
        relations.write("\nedge:\n  e-id :integer :key\n")
    (profile / "edge").write_text("1\n")
    with pytest.raises(AlhelpersError, match="result: .*thinned.*make corpus"):
        read_treebank(profile)


def test_a_mistyped_path_is_not_created(tmp_path):
    with pytest.raises(AlhelpersError, match="typo: no such folder. Check"):
        read_treebank(tmp_path / "typo")
    with pytest.raises(AlhelpersError, match="no profile here"):
        read_treebank(tmp_path)
    assert not list(tmp_path.iterdir())


def test_text_in_another_encoding_is_refused_not_garbled(profile):
    edit(profile / "item", b"it drips", b"caf\xe9")
    with pytest.raises(AlhelpersError, match="item, line 2: .*i-input.*not UTF-8"):
        read_treebank(profile)


@pytest.mark.parametrize(
    ("name", "sentences", "parses", "single", "cost"),
    [("verbmobil", 7239, 368_833, 866, 4.31), ("ecommerce", 3685, 211_394, 346, 3.04)],
)
def test_real_counts(shared, name, sentences, parses, single, cost):
    treebank = read_treebank(shared / "redwoods" / name)
    table = treebank.sentences
    assert (len(table), table["parses"].sum()) == (sentences, parses)
    assert treebank.left_out["one parse"] == treebank.left_out.sum() == single
    assert round(table["cost"].mean(), 2) == cost


@pytest.mark.parametrize("name", ["thinned-erg-mrs", "thinned-erg-vm32", "classic-jacy-mrs"])
def test_published_profiles_get_their_remedy(shared, name):
    with pytest.raises(AlhelpersError, match="is thinned.*make corpus"):
        read_treebank(shared / "samples" / name)


def test_passing_over_records_gives_what_filtering_them_would(tmp_path):
    (profile,) = read_treebank(make(tmp_path / "p", {}, {}, {})).profiles.values()
    wanted, columns = {101, 103}, ("parse-id", "result-id", "derivation")
    plain = [row for row in profile.rows("result", *columns) if row[0] in wanted]
    assert list(profile.rows("result", *columns, parses=wanted)) == plain
