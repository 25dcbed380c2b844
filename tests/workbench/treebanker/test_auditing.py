import pandas as pd
import pytest
from audit import with_errors
from profiles import make

from alhelpers import AlhelpersError, audit, read_treebank
from alworkbench.cli import main


def test_planted_errors_come_first(demo, tmp_path):
    changed = with_errors(read_treebank(demo), tmp_path / "p", seed=0)
    table = audit(tmp_path / "p", jobs=1).table
    assert table["doubt"].is_monotonic_decreasing
    assert len(table) == len(read_treebank(demo).sentences)
    found = changed & set(zip(table["section"][:20], table["id"][:20], strict=True))
    assert len(found) > len(changed) / 2


def test_a_clash_is_named_with_its_discriminants(tmp_path, capsys):
    profile = make(tmp_path / "p", {}, {}, {"saves": [(1, 1, [2])]}, {}, {"text": "=A1"})
    main(["audit", f"--corpus={profile}", f"--out={tmp_path / 'a.csv'}", "--jobs=1"])
    table = pd.read_csv(tmp_path / "a.csv")
    first = table.iloc[0]
    assert first[["id", "preferred", "rival", "clashes"]].tolist() == [3, 2, 1, "1 2 4"]
    assert first["annotator_has"] == "rule2 [drips]; type2_le [drips]"
    assert first["model_has"] == "rule1 [drips]; type1_le [drips]"
    assert "'=A1" in table["text"].tolist()
    assert "item 3" in capsys.readouterr().out


def test_one_annotation_or_none(tmp_path):
    assert audit(make(tmp_path / "p", {}), jobs=1).table["doubt"][0] == pytest.approx(0.05)
    with pytest.raises(AlhelpersError, match="nothing to audit"):
        audit(make(tmp_path / "q", {"saves": []}))


def test_many_clashes_make_short_rows_that_name_their_section(tmp_path):
    for section, gold in ("a", 0), ("b", 1):
        make(
            tmp_path / "c" / section,
            *({"id": k, "saves": [(1, 1, [gold])]} for k in range(1 + 36 * gold, 41 + 36 * gold)),
        )
    clashes = audit(tmp_path / "c", jobs=1).table.groupby("section")["clashes"].unique()
    assert list(clashes["a"]) == ["b/37 b/38 b/39 b/40 b/41 and 35 more"]
