"""The README and docs against the committed results, and those against today's code."""

import re
import runpy

import pandas as pd
import pytest
from conftest import ROOT

from alhelpers import Study, experiments, extensions
from alhelpers.report import thrift
from alhelpers.study import assistance

UPDATE = runpy.run_path(str(ROOT / "docs/update.py"))
PAGES = [*UPDATE["PAGES"], ROOT / "data/README.md"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_figures_are_current_and_links_lead_somewhere(page):
    text = page.read_text("utf-8")
    assert UPDATE["filled"](page) == text, "run `make docs`"
    for link in re.findall(r"\]\((?!https:)([^)#]+)", text):
        assert (page.parent / link).exists(), link


@pytest.mark.parametrize("corpus", UPDATE["ASSISTED"])
@pytest.mark.parametrize(
    "derived",
    [experiments.costs, experiments.evidence, experiments.claims, extensions.frugal_savings],
)
def test_committed_statistics_follow_from_the_committed_curves(corpus, derived):
    study = Study(corpus, out=ROOT, stored=True)
    again = derived(study).reset_index(drop=True)
    pd.testing.assert_frame_equal(again, study.table(derived), check_dtype=False, atol=1e-3)


@pytest.mark.parametrize("corpus", UPDATE["ASSISTED"])
def test_the_committed_headline_follows_from_the_committed_curves(corpus):
    study = Study(corpus, out=ROOT, stored=True)
    curves = study.results["curves"], study.results["thrift_curves"]
    again = assistance.by_price(study, *curves, [0, 1])[["reduction", "low", "high"]]
    stored = pd.concat(thrift.saving(study.results, price=price) for price in (0, 1))
    assert again.to_numpy() == pytest.approx(stored[again.columns].to_numpy(), abs=1e-3)


def test_the_example_of_a_new_method_runs(study, tmp_path, monkeypatch, capsys):
    code = re.findall(r"```python\n(.*?)```", (ROOT / "docs/usage.md").read_text("utf-8"), re.S)[-1]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("alhelpers.study.study.default_corpus", lambda: study.corpus)
    exec(code, {"__name__": "__main__"})
    assert re.match(r"-?\d+\.\d \[", capsys.readouterr().out)
    assert (tmp_path / "mine.png").stat().st_size > 5000
