"""The README and docs against the committed results, and those against today's code."""

import re
import runpy
import shutil
import subprocess

import pandas as pd
import pytest
from conftest import ROOT

from alhelpers import Study, read_treebank
from alhelpers.__main__ import main
from alhelpers.beyond.benefit import thrift
from alhelpers.study.statistics import Costs, levels

UPDATE = runpy.run_path(str(ROOT / "docs/update.py"))
PAGES = [*UPDATE["PAGES"], ROOT / "data/README.md"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_figures_are_current_and_links_lead_somewhere(page):
    text = page.read_text("utf-8")
    assert UPDATE["filled"](page) == text, "run `make docs`"
    for link, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)", text):
        target = page.parent / link if link else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link


@pytest.mark.parametrize("corpus", UPDATE["CORPORA"])
@pytest.mark.parametrize(
    "derived",
    [experiments.costs, experiments.evidence, experiments.claims, extensions.frugal_savings],
)
def test_committed_statistics_follow_from_the_committed_curves(corpus, derived):
    study = Study(corpus, out=ROOT, stored=True)
    again = derived(study).reset_index(drop=True)
    pd.testing.assert_frame_equal(again, study.table(derived), check_dtype=False, atol=1e-3)


@pytest.mark.parametrize("corpus", UPDATE["REPLAYED"])
def test_the_committed_headline_follows_from_the_committed_curves(corpus):
    study = Study(corpus, out=ROOT, stored=True)
    curves = study.results["curves"], study.results["thrift_curves"]
    again = assistance.by_price(study, *curves, [0, 1])[["reduction", "low", "high"]]
    stored = pd.concat(thrift.saving(study.results, price=price) for price in (0, 1))
    assert again.to_numpy() == pytest.approx(stored[again.columns].to_numpy(), abs=1e-3)


@pytest.mark.parametrize("corpus", UPDATE["REPLAYED"])
def test_the_committed_race_follows_from_the_committed_curves(corpus):
    study = Study(corpus, out=ROOT, stored=True)
    results, stored = study.results, race.stored(study.results)
    curves = assistance.together(results["curves"], results["thrift_curves"])
    curves = assistance.together(
        curves, results["lm_curves"].replace("us-product", "us-product-lm")
    )
    again = race.compare(study.costs(curves, new_text=True), stored.index)
    pd.testing.assert_frame_equal(again, stored.reset_index(), atol=1e-3)


@pytest.mark.parametrize("corpus", UPDATE["UNCAPPED"])
def test_the_committed_uncapped_race_follows_from_the_committed_curves(corpus):
    results = UPDATE["UNCAPPED"][corpus]
    for domain, curves in results["uncapped_curves"].groupby("domain"):
        full = UPDATE["_scores"](results, domain, "forests", "both")["accuracy"]
        costs, stored = Costs(curves, levels(full)), race.stored(results, domain)
        again = race.compare(costs, stored.index, to_end=domain == "other")
        pd.testing.assert_frame_equal(again, stored.reset_index(), atol=1e-3)


def test_the_example_of_a_new_method_runs(study, tmp_path, monkeypatch, capsys):
    code = re.findall(r"```python\n(.*?)```", (ROOT / "docs/usage.md").read_text("utf-8"), re.S)[-1]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("alhelpers.study.study.default_corpus", lambda: study.corpus)
    exec(code, {"__name__": "__main__"})
    assert re.match(r"-?\d+\.\d \[", capsys.readouterr().out)
    assert (tmp_path / "mine.png").stat().st_size > 5000


def test_the_treebankers_examples_run(demo, tmp_path, monkeypatch):
    text = (ROOT / "docs/annotating.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(demo, "path/to/profile")
    item, namespace = read_treebank(demo).sentences["id"][0], {}
    for code in re.findall(r"```python\n(.*?)```", text, re.S):
        exec(code.replace("item=42", f"item={item}"), namespace)
    assert len(namespace["merged"].table) == 1
    shutil.rmtree("merged")
    text = text.partition("## What should I annotate next?")[2]  # test_lab.py plays a whole round
    for target, settings in re.findall(r"^make (\w+) (.*)", text, re.M):
        pairs = [setting.split("=") for setting in settings.split()]
        recipe = subprocess.run(["make", "-n", target], cwd=ROOT, capture_output=True, text=True)
        assert all(f'--{name.lower()}="${name}"' in recipe.stdout for name, _ in pairs)
        main([target, *(f"--{name.lower()}={value}" for name, value in pairs)])
    assert {"audit.csv", "model.mem", "ranked"} <= {path.name for path in tmp_path.iterdir()}
