"""A table's columns get the right roles, and what would be misread is refused."""

import numpy as np
import pandas as pd
import pytest
from tables import scored

from alhelpers import AlhelpersError, Ranker, read_candidates, train

CLEAN = scored()
LABELS = CLEAN["right"]
OPEN = CLEAN.assign(right=np.nan)
GUESS = (CLEAN["lm"] == CLEAN.groupby("item")["lm"].transform("max")).astype(int)
GAPS = np.arange(len(CLEAN)) % 10 == 3


def same(table, **options):
    return read_candidates(table, **options).fingerprint == read_candidates(CLEAN).fingerprint


def nested(table, *names):
    cells = table[list(names)].astype(object).where(table[list(names)].notna(), None)
    return table.drop(columns=[*names]).assign(
        features=[{"m": r} for r in cells.to_dict("records")]
    )


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (LABELS.fillna(GUESS), "copies the label"),
        (7 - 3 * LABELS.fillna(GUESS), "copies the label"),
        (LABELS.fillna(GUESS) + CLEAN["item"] * 5, "copies the label"),
        (LABELS, "only given for labelled items"),
        (CLEAN["lm"].where(LABELS.notna(), 0) ** 2, "only given for labelled items"),
        (GUESS.where(CLEAN["item"] < 90), "looks like labels"),
    ],
)
def test_a_leak_is_named_with_its_cures(column, cause):
    table = CLEAN.assign(extra=column)
    with pytest.raises(
        AlhelpersError, match=rf"`extra` .*{cause}.*IGNORE=extra.*FEATURES='\*,extra'"
    ):
        read_candidates(table)
    assert same(table, ignore="extra") and same(table, features=["lm", "fit"])
    assert read_candidates(table, features=["*", "extra"]).columns == ["lm", "fit", "extra"]


def test_a_nested_leak_is_named_too():
    table = nested(CLEAN.assign(extra=LABELS.fillna(GUESS)), "fit", "extra")
    with pytest.raises(AlhelpersError, match="`m.extra` copies the label"):
        read_candidates(table)
    assert read_candidates(table, ignore="m.extra").values["m"].names == ["fit"]


@pytest.mark.parametrize("seed", range(20))
def test_a_strong_honest_feature_is_kept_however_few_are_labelled(seed):
    table = scored(labelled=2 + 2 * seed, seed=seed, noise=0.1)
    assert read_candidates(table).columns == ["lm", "fit"]


@pytest.mark.parametrize("name", ["index", "Unnamed: 0.1", "__index_level_0__", "anything"])
def test_a_column_that_counts_rows_is_no_feature(name):
    assert same(CLEAN.assign(**{name: 3 * np.arange(len(CLEAN))}))


@pytest.mark.parametrize(
    "column", [LABELS, LABELS.fillna(GUESS), LABELS.map({1: "good", 0: "bad"})]
)
def test_labels_under_another_name_are_told_by_their_cells(column):
    with pytest.raises(AlhelpersError, match="`verdict` looks like labels"):
        read_candidates(CLEAN.drop(columns="right").assign(verdict=column))


def test_two_columns_of_labels_must_agree():
    assert same(CLEAN.assign(quality=LABELS * 4))
    for quality in -LABELS, LABELS.fillna(GUESS):
        with pytest.raises(AlhelpersError, match=r"row \d+: .*`right`.*IGNORE=quality"):
            read_candidates(CLEAN.assign(quality=quality))
        assert same(CLEAN.assign(quality=quality), ignore="quality")


def test_text_flat_and_nested_features_are_all_used_and_shown():
    table = nested(CLEAN, "fit").assign(candidate_text=GUESS.map("say {}".format), note="x")
    read = read_candidates(table.assign(row=range(len(table))))
    assert set(read.values) == {"features", "m", "words", "length", "agreement"}
    assert repr(read).splitlines()[1:] == [
        "Item: item; label: right",
        "Features: lm, m, m.fit, candidate_text",
        "Passed over: note (text), row (it only counts rows)",
    ]
    assert set(read_candidates(table, ignore=["candidate_text", "m"]).values) == {"features"}


@pytest.mark.parametrize("option", ["features", "ignore"])
def test_a_misspelt_column_is_an_error(option):
    with pytest.raises(AlhelpersError, match="`lmm`"):
        read_candidates(CLEAN, **{option: ["lmm"]})


@pytest.mark.parametrize("shape", [lambda table: table, lambda table: nested(table, "fit")])
def test_a_ranker_remembers_its_columns(shape, tmp_path):
    leaky = CLEAN.assign(extra=LABELS.fillna(GUESS))
    train(read_candidates(shape(leaky), ignore="extra"), jobs=1).save(tmp_path / "r")
    ranker = Ranker.load(tmp_path / "r")
    assert ranker.rank(shape(leaky), jobs=1).equals(ranker.rank(shape(OPEN), jobs=1))
    renamed = shape(OPEN).rename(columns={"lm": "lm_score"})
    for table in renamed, read_candidates(renamed):
        with pytest.raises(AlhelpersError, match="no feature `lm`.*lm_score"):
            ranker.rank(table)


@pytest.mark.parametrize("sign", [1, -1])
def test_missing_is_not_zero_but_in_a_count(sign):
    gappy = CLEAN.assign(lm=sign * CLEAN["lm"].mask(GAPS))
    lacking = nested(gappy, "lm")
    lacking["features"] = [
        {"m": {}} if gap else own for gap, own in zip(GAPS, lacking["features"], strict=True)
    ]
    for table in gappy, nested(gappy, "lm"), lacking:
        with pytest.raises(AlhelpersError, match="row 3: `(m.)?lm` is (empty|missing)"):
            read_candidates(table)
    count = pd.Series(np.arange(len(CLEAN)) % 7)
    tables = (CLEAN.assign(n=column) for column in (count, count.mask(count == 0)))
    assert len({read_candidates(table).fingerprint for table in tables}) == 1


def test_however_a_spreadsheet_saves_it(tmp_path):
    table = CLEAN.assign(votes=(100 * CLEAN["lm"]).round().abs())
    expected = read_candidates(table).fingerprint
    european = {"sep": ";", "decimal": ",", "index": False}

    def grouped(mark):
        return table.assign(votes=[f"{votes:,.0f}".replace(",", mark) for votes in table["votes"]])

    for content in [
        table.assign(right=LABELS.map({1: "Y", 0: "N"})).to_csv(),
        table.assign(right=LABELS.map({1: "T", 0: "F"})).to_csv(sep="\t"),
        "An export\nof today\n\n" + table.to_csv(index=False) + "\n  \n,,,,,\n",
        "sep=;\n" + grouped(".").to_csv(**european),
        grouped("\u00a0").to_csv(**european),
    ]:
        (tmp_path / "t.csv").write_text(content, "utf-8")
        assert read_candidates(tmp_path / "t.csv").fingerprint == expected, content[:80]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("item;x\n1;950\n1;1.100", "row 3: `x` is '1.100', which may mean thousands"),
        ("item,x\n1,5 ms\n\n1,7 ms", "row 2: `x` is '5 ms'"),
        ("item,x\n1,2.5\n\n1,\n1,3", "row 4: `x` is empty"),
        ('item,x,note\n1,2,"a\n1,3,b\n2,4,5"\n2,5,c', "row 2: `note` opens a quote"),
        ('item\tnote\tx\nq1\t"a\t1\nq1\t5"\t2\nq2\tc\t1', "row 2: `note` opens a quote"),
        ('item,x,note\n1,2,"a\n1,3,b', "double the quote"),
    ],
)
def test_an_ambiguous_file_is_refused_at_its_row(content, cause, tmp_path):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(AlhelpersError, match=cause):
        read_candidates(tmp_path / "t.csv")


def test_a_text_of_many_lines_is_no_stray_quote(tmp_path):
    texts = ["One, two, three, four.\nFive, six, seven, eight.", " 1,000 and\n2,000 more"]
    pd.DataFrame({"item": "q", "x": [1, 2], "candidate_text": texts}).to_csv(
        tmp_path / "t.csv", index=False
    )
    assert read_candidates(tmp_path / "t.csv").candidates["candidate_text"].tolist() == texts


def test_composed_and_decomposed_letters_give_the_same_features():
    tables = (
        pd.DataFrame({"item": 1, "candidate_text": [word, "tea"]})
        for word in ("caf\u00e9", "cafe\u0301")
    )
    assert len({read_candidates(table).fingerprint for table in tables}) == 1
