"""Reading a table of candidates."""

import gzip
import json

import pandas as pd
import pytest
from tables import rows, write

from alhelpers import AlhelpersError, explain, read_candidates, read_treebank

GOOD = {"item": 1, "candidate": "a", "right": True, "features": {"set": {"x": 1}}}
RIVAL = GOOD | {"candidate": "b", "right": False, "features": {}}


def test_items_are_gathered_with_their_right_candidates_and_costs(tmp_path):
    table = [
        GOOD | {"text": "two words"},
        GOOD | {"item": "b", "cost": 1},
        RIVAL | {"cost": 2.5},
        RIVAL | {"item": "b", "right": True},
        GOOD | {"item": 7, "right": False, "cost": 1},
        RIVAL | {"item": 7},
        GOOD | {"item": 8, "right": None},
        RIVAL | {"item": 8, "right": None},
        GOOD | {"item": 9},
    ]
    read = read_candidates(write(tmp_path / "t.jsonl", table))
    assert read.sentences[["id", "length", "gold", "cost"]].to_numpy().tolist() == [
        [1, 2, "a", 2.5],
        ["b", 0, ("a", "b"), 1],
        [7, 0, (), 1],
    ]
    assert read.left_out.to_dict() == {"not annotated": 1, "one candidate": 1}
    assert read.values["set"].matrix.toarray().ravel().tolist() == [1, 0] * 4 + [1]


def test_however_it_was_saved_it_is_the_same_table(tmp_path):
    table = list(rows(20, labelled=0.8))
    plain = write(tmp_path / "plain.jsonl", table)
    text, frame = plain.read_text(), pd.DataFrame(table)
    (tmp_path / "zipped.jsonl.gz").write_bytes(gzip.compress(text.encode()))
    (tmp_path / "windows.JSONL").write_text(text.replace("\n", "\r\n \r\n").strip(), "utf-8-sig")
    (tmp_path / "sorted.jsonl").write_text("\n".join(json.dumps(r, sort_keys=True) for r in table))
    as_pandas_has_it = frame.astype({"right": float, "candidate": float}).assign(
        cost=1.0, text=None
    )
    sources = [*tmp_path.iterdir(), frame, as_pandas_has_it, frame.convert_dtypes()]
    assert len({read_candidates(source).fingerprint for source in sources}) == 1
    assert read_candidates(tmp_path / "zipped.jsonl.gz").name == "zipped"
    assert read_candidates(frame).name != read_candidates(frame[:-9].assign(right=True)).name


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (RIVAL | {"features": {"set": {"x": float("nan")}}}, "'x' of 'set' is nan"),
        (RIVAL | {"features": {"set": {"x": float("inf")}}}, "'x' of 'set' is inf"),
        (RIVAL | {"features": {"set": {"x": 10**400}}}, "'x' of 'set' is 1000"),
        (RIVAL | {"item": 2, "right": 0.5}, "Grades belong in `quality`"),
        (RIVAL | {"features": {"set": {"x": "3"}}}, "'x' of 'set' is '3'"),
        (RIVAL | {"features": {"x": 3}}, "the feature set 'x' is 3"),
        (RIVAL | {"features": None}, "`features` is missing"),
        (GOOD, "item 1 has the candidate 'a' twice"),
        (RIVAL | {"right": None}, "item 1 is half annotated"),
        (RIVAL | {"right": "false"}, "`right` is 'false'"),
        (RIVAL | {"right": 2}, "`right` is 2"),
        (RIVAL | {"item": None}, "`item` is missing"),
        (RIVAL | {"candidate": [1]}, r"`candidate` is \[1\]"),
        (RIVAL | {"cost": "3"}, "`cost` is '3'"),
        (RIVAL | {"cost": 0}, "`cost` is 0"),
        (RIVAL | {"cost": 3}, "another `cost`"),
        (RIVAL | {"text": 5}, "`text` is 5"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, cause):
    table = [GOOD | {"cost": 2}, row]
    file = tmp_path / "t.jsonl"
    file.write_text("\n\n".join(map(json.dumps, table)))
    with pytest.raises(AlhelpersError, match=f"t.jsonl: line 3: .*{cause}"):
        read_candidates(file)
    with pytest.raises(AlhelpersError, match=f"row second: .*{cause}"):
        read_candidates(pd.DataFrame(table, ["first", "second"], dtype=object))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.jsonl", None, "No such file"),
        ("t.jsonl", b"\n", "no candidate"),
        ("t.jsonl", b'{"item": 1,', "line 1: it is not JSON"),
        ("t.jsonl", b"[1]", "line 1: it is not an object"),
        ("t.jsonl", b'{"item": "\xe9"}', "line 1: it is not JSON in UTF-8"),
        ("t.jsonl", json.dumps(GOOD | {"text": "\ud800"}).encode(), "line 1: .*surrogates"),
        ("t.jsonl.gz", gzip.compress(json.dumps(GOOD).encode(), mtime=0)[:-9], "cannot be read"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, content, cause):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(AlhelpersError, match=f"{name}: .*{cause}"):
        read_candidates(tmp_path / name)


def test_a_feature_set_may_have_a_name_of_ours():
    features = {"product": {"x": 1}, "product features": {"x": 1}, "chance": {"x": 1, "y": 1}}
    read = read_candidates(pd.DataFrame([GOOD | {"features": features}, RIVAL]))
    assert list(read.values) == ["chance features", "product features features", "product features"]


def test_tools_that_need_trees_say_so(tmp_path):
    file = write(tmp_path / "t.jsonl", [GOOD, RIVAL])
    for tool in read_treebank, lambda t: explain(t, 1):
        for table in file, pd.DataFrame([GOOD, RIVAL]):
            with pytest.raises(AlhelpersError, match="this needs trees"):
                tool(table)


FLAT = pd.DataFrame(
    {
        "item": [7, 7, 8, 8, 9, 9],
        "candidate": list("ababab"),
        "candidate_text": ['"Hi", he said', "NA", "é;\n", "null", "1", "x\ty"],
        "lm.score": [-0.1, -2.5, -3.0, -1.25, 0.0, 1e-9],
        "words": [3, 1, 4, None, 5, 9],
        "system": list("xyxyxy"),
        "quality": [28.5, 30, 2, 2, None, None],
    }
)


def test_a_flat_table_is_the_same_in_any_file(tmp_path):
    FLAT.to_csv(tmp_path / "indexed.csv")
    FLAT.to_csv(tmp_path / "zipped.csv.gz", index=False, na_rep="")
    FLAT.to_csv(tmp_path / "tabs.tsv", sep="\t", index=False)
    excel = {"sep": ";", "decimal": ",", "encoding": "utf-8-sig", "lineterminator": "\r\n"}
    FLAT.rename(columns={"quality": " Quality"}).to_csv(
        tmp_path / "excel.CSV", index=False, **excel
    )
    FLAT.set_index(["item", "candidate"]).to_parquet(tmp_path / "t.parquet")
    FLAT.to_json(tmp_path / "t.jsonl", orient="records", lines=True, double_precision=15)
    renamed = FLAT.rename(columns={"item": "qid", "quality": "bleu"})
    expected = read_candidates(renamed, item="qid", quality="bleu")
    assert [expected.values[name].names for name in ("features", "lm")] == [["words"], ["score"]]
    assert expected.sentences["gold"].tolist() == ["b", ("a", "b")]
    for source in *tmp_path.iterdir(), FLAT.convert_dtypes():
        read = read_candidates(source)
        assert read.fingerprint == expected.fingerprint, source
        assert read.candidates["candidate_text"].tolist() == FLAT["candidate_text"].tolist()
    assert read_candidates(FLAT.replace(28.5, 29)).fingerprint != expected.fingerprint


def test_nested_features_come_back_from_parquet_whole(tmp_path):
    frame = pd.DataFrame(rows(20))
    frame.to_parquet(tmp_path / "t.parquet")
    assert read_candidates(tmp_path / "t.parquet").fingerprint == read_candidates(frame).fingerprint


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("item,x,label\n1,2,1\n1,3,0", "the column `label` looks like labels"),
        ("qid,x,right\n1,2,1", "no column `item`.* qid, x, right"),
        ("item,x,x\n1,2,1", "the column 'x' stands twice"),
        ("item,x,right\n1,2,1\n1,3,0\n2,two,1", "row 4: `x` is 'two'"),
        ('item,x,right\n1,"2,5",1\n1,"3,5",0', "row 2: `x` is '2,5'"),
        ("item,x,right\n1,2,1,4\n1,3,0,4", "cannot be read"),
        (
            "item,x,right,cost\n1,2,1,40\n1,3,0,\n2,2,1,\n2,1,0,",
            "row 4: item 2 is labelled, and has no `cost`",
        ),
        ("item,lm,right\n1,-2,1\n1,,0\n1,-3,0", "row 3: `lm` is empty"),
        ("item,lm,right\n1,2-,1\n1,3-,0", "row 2: `lm` is '2-'"),
        ("item,right\n1,1\n1,0", "no candidate with a feature"),
    ],
)
def test_a_bad_flat_table_is_named(tmp_path, content, cause):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(AlhelpersError, match=f"t.csv: .*{cause}"):
        read_candidates(tmp_path / "t.csv")


def test_past_a_limit_it_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("alworkbench.corpus.tables.items.MAX_CANDIDATES", 1)
    with pytest.raises(AlhelpersError, match="item 7 has over 1 candidates"):
        read_candidates(FLAT)
    monkeypatch.setattr("alworkbench.corpus.tables.rows.MAX_ROWS", 5)
    FLAT.to_csv(tmp_path / "t.csv")
    FLAT.to_parquet(tmp_path / "t.parquet")
    (tmp_path / "t.jsonl").write_text("not read\n" * 6)
    for source in *tmp_path.iterdir(), FLAT:
        with pytest.raises(AlhelpersError, match="over 5 rows"):
            read_candidates(source)
