import shutil

from conftest import ROOT

from alworkbench.report.verification import compare_results, in_brief
from alworkbench.study.results import Results

COMMITTED = Results(ROOT / "data/results/ecommerce")


def changed(folder, **changes):
    results = Results(shutil.copytree(COMMITTED.folder, folder / "again"))
    for name, (column, value) in changes.items():
        table = results[name]
        table.loc[0, column] = value
        results.write(name, table, results.provenance[name])
    return results


def test_equal_tables_agree(tmp_path):
    agrees, text = compare_results(COMMITTED, changed(tmp_path))
    assert agrees
    assert "curves.csv: equal" in text


def test_a_summary_owns_up_to_the_tables_that_it_leaves_out(tmp_path):
    again = changed(tmp_path, lm_curves=("accuracy", 1.5))
    summary = in_brief(COMMITTED, again)
    assert summary.endswith("Not compared: 7 more, which need the encoder or large forests.")
    assert compare_results(COMMITTED, again)[1].endswith(summary)


def test_one_cell_is_found_and_the_conclusions_still_agree(tmp_path):
    agrees, text = compare_results(COMMITTED, changed(tmp_path, curves=("accuracy", 1.5)))
    assert not agrees
    assert "curves.csv: cells that differ: 1, by up to " in text
    assert "The first is `accuracy` in line 2" in text
    assert "All verdicts agree" in text
    assert "intervals agree" in text


def test_changed_conclusions_are_named(tmp_path):
    again = changed(tmp_path, claims=("verdict", "does not hold"), evidence=("measured", -9.0))
    (again.folder / "reuse.csv").unlink()
    _, text = compare_results(COMMITTED, again)
    assert "Verdicts disagree on claim 1" in text
    assert "Intervals disagree on accuracy points of product over config" in text
    assert "reuse.csv: not written again" in text
