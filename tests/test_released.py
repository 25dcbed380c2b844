"""What each release offered keeps working.

That is `__all__`, what its notebooks and docs use, its make targets and notebook parameters, and
what it stored.
"""

import ast
import importlib
import inspect
import re
import shutil
import subprocess
import sys

import nbformat
import pandas as pd
import pytest
from conftest import ROOT

import alhelpers
from alhelpers import Annotator, Ranker, Study
from alhelpers.report import build

TABLES = {"c6867b1": 15, "dfe1cf7": 24}  # by release, how many its notebooks write


@pytest.fixture(scope="module", params=TABLES)
def release(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("releases") / request.param
    parts = ["alhelpers", "notebooks", "docs", "data", "Makefile"]
    command = ["git", "archive", "-o", folder.with_suffix(".tar"), request.param, *parts]
    if subprocess.run(command, cwd=ROOT, capture_output=True).returncode:
        pytest.skip(f"needs commit {request.param} in the git history")
    shutil.unpack_archive(folder.with_suffix(".tar"), folder)
    (folder / "old").mkdir()
    (folder / "alhelpers").rename(folder / "old/alhelpers")
    return folder


def changed(old, new, name):
    """What a function or a class had, and has lost or takes other arguments for."""
    if isinstance(old, ast.ClassDef):
        for node in old.body:
            own = getattr(node, "name", "_")
            if own == "__init__" or not own.startswith("_"):
                yield from changed(node, getattr(new, own, None), f"{name}.{own}")
    elif new is None:
        yield name
    elif inspect.isfunction(new):
        now, before = list(inspect.signature(new).parameters), [a.arg for a in old.args.args]
        if now[: len(before)] != before or not {a.arg for a in old.args.kwonlyargs} <= set(now):
            yield f"{name}()"


def test_what_all_offered_is_there_with_its_arguments(release):
    modules = {}
    for file in (release / "old").rglob("*.py"):
        name = ".".join(file.relative_to(release / "old").with_suffix("").parts)
        modules[name.removesuffix(".__init__")] = ast.parse(file.read_text("utf-8")).body

    def definition(module, name):
        for node in modules[module]:
            if getattr(node, "name", None) == name:
                return node
            if isinstance(node, ast.ImportFrom) and name in [alias.name for alias in node.names]:
                return definition(node.module, name) if node.module in modules else None
        return None

    offered = [
        (module, name)
        for module, body in modules.items()
        for node in body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__"
        for name in ast.literal_eval(node.value)
    ]
    assert len(offered) > 20
    for module, name in offered:
        today = getattr(importlib.import_module(module), name)
        if old := definition(module, name):
            assert not list(changed(old, today, name))


def test_its_make_targets_and_notebook_parameters_are_there(release):
    def targets(root):
        recipes = re.findall(
            r"^(\w+):.*## .*\n((?:\t.*\n)*)", (root / "Makefile").read_text(), re.M
        )
        return {(t, v) for t, recipe in recipes for v in ["", *re.findall(r"\$([A-Z_]+)", recipe)]}

    def parameters(root):
        return {
            (file.stem, line.partition(" =")[0])
            for file in root.glob("notebooks/*.ipynb")
            for cell in nbformat.read(file, 4).cells
            if "parameters" in cell.metadata.get("tags", ())
            for line in cell.source.splitlines()
        }

    ours = targets(ROOT) | {(target, "PRESET") for target in ("reproduce", "report")}
    assert ("suggest", "N") in targets(release) <= ours
    assert ("03-learning-curves", "preset") in parameters(release) <= parameters(ROOT)


def test_its_notebooks_run(release, demo, tmp_path):
    with build.kernel(release / "notebooks") as kernel:
        for notebook in sorted(release.glob("notebooks/*.ipynb")):
            given = {"corpus": str(demo)}
            if notebook.stem[0].isdigit() or notebook.stem == "overview":
                given |= {"preset": "quick", "out": str(tmp_path)}
            if notebook.stem not in ("annotate", "why-this-parse"):
                given["jobs"] = 1
            build.execute(notebook, tmp_path / notebook.name, kernel, **given)
    assert len(list(tmp_path.glob("data/results/small-quick/*.csv"))) == TABLES[release.name]


def test_the_examples_in_its_docs_run(release, demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for place in ("data/redwoods", "path/to/profile"):
        shutil.copytree(demo, place)
    text = "".join(page.read_text("utf-8") for page in sorted(release.glob("docs/*.md"))[::-1])
    item = Study(demo).treebank.sentences["id"][0]
    namespace = {"__name__": "__main__"}
    for code in re.findall(r"```python\n(.*?)```", text, re.S):
        exec(code.replace("item=42", f"item={item}"), namespace)
    assert (tmp_path / "mine.png").exists()
    assert (tmp_path / "suggestions/suggestions.csv").exists()
    for name in re.findall(
        r"`@?alhelpers\.([\w.]+)", text + (release / "data/README.md").read_text()
    ):
        assert eval(f"alhelpers.{name}") is not None


def test_its_stored_results_give_a_report(release, tmp_path, monkeypatch):
    needed = [path for path in build.notebooks() if path.stem[:2] in ("01", "10")]
    monkeypatch.setattr(build, "notebooks", lambda: needed)
    shutil.copytree(release / "data/results", tmp_path / "data/results")
    study = Study("ecommerce", out=tmp_path, stored=True)
    assert study.results.folder.is_relative_to(tmp_path)
    assert all(len(study.results[table]) for table in study.results.provenance)
    assert study.costs(study.results["curves"]).reduction("us-product", "rand-product").low > 0
    pages = {page.stem for page in build.build(study).parent.glob("*.html")}
    assert {"index", "01-corpus"} < pages
    assert ("10-assistance" in pages) == ("annotators" in study.results)


def test_its_working_copies_and_rankers_open(release, demo, tmp_path):
    script = """
import sys, alhelpers
a = alhelpers.Annotator(sys.argv[1], sys.argv[2] + "/copy", jobs=1)
print(alhelpers.__file__, a.item["id"], a.narrowing.shown)
a.accept()
if hasattr(alhelpers, "train"):
    ranker = alhelpers.train(sys.argv[1], jobs=1)
    ranker.save(sys.argv[2] + "/ranker")
    ranker.rank(sys.argv[1], jobs=1).to_csv(sys.argv[2] + "/ranking.csv", index=False)
"""
    command = [sys.executable, "-c", script, demo, tmp_path]
    said = subprocess.run(command, check=True, capture_output=True, text=True, cwd=release / "old")
    file, item, shown = said.stdout.split()
    assert file.startswith(str(release))
    with Annotator(demo, tmp_path / "copy", jobs=1) as annotator:
        annotator.go_to(int(item))
        assert (annotator.narrowing.saved, annotator.copy.changes) == (int(shown), "")
    merged = alhelpers.merge(demo, tmp_path / "copy", tmp_path / "merged")
    assert merged.table["id"].tolist() == [int(item)] and merged.conflicts.empty
    if release.name != "c6867b1":  # which had no rankers
        ranking = Ranker.load(tmp_path / "ranker").rank(demo, jobs=1)
        pd.testing.assert_frame_equal(ranking, pd.read_csv(tmp_path / "ranking.csv"))
