"""Programs that were written against a release keep working."""

import ast
import importlib
import inspect
import re
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT
from profiles import make

import alhelpers
from alhelpers import Annotator, Study
from alhelpers.report import build

RELEASE = "c6867b1"
OPEN = {"saves": [], "decisions": []}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    command = [
        "git",
        "archive",
        "-o",
        folder / "all.tar",
        RELEASE,
        "alhelpers",
        "notebooks",
        "docs",
        "data",
    ]
    if subprocess.run(command, cwd=ROOT, capture_output=True).returncode:
        pytest.skip(f"needs commit {RELEASE} in the git history")
    shutil.unpack_archive(folder / "all.tar", folder)
    (folder / "alhelpers").rename(folder / "package")
    return folder


def lost(body, owner, name):
    """What some old statements define, and `owner` lacks or takes other arguments for."""
    for node in body:
        targets = [node.target] if isinstance(node, ast.AnnAssign) else getattr(node, "targets", [])
        defined = [n.id for t in targets for n in ast.walk(t) if isinstance(n, ast.Name)]
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            defined = [node.name]
        for own in (own for own in defined if own == "__init__" or not own.startswith("_")):
            if inspect.isclass(owner) and targets:
                own_fields = {*dir(owner), *inspect.signature(owner).parameters}
                if own not in own_fields:
                    yield f"{name}.{own}"
            elif not hasattr(owner, own):
                yield f"{name}.{own}"
            elif isinstance(node, ast.ClassDef):
                yield from lost(node.body, getattr(owner, own), f"{name}.{own}")
            elif isinstance(node, ast.FunctionDef) and inspect.isfunction(getattr(owner, own)):
                now = list(inspect.signature(getattr(owner, own)).parameters)
                before = [argument.arg for argument in node.args.args]
                named = {argument.arg for argument in node.args.kwonlyargs}
                if now[: len(before)] != before or not named <= set(now):
                    yield f"{name}.{own}()"


def test_every_public_name_is_still_there(release):
    missing = []
    for file in sorted((release / "package").rglob("*.py")):
        path = file.relative_to(release / "package").with_suffix("").parts
        name = ".".join(["alhelpers", *path]).removesuffix(".__init__")
        missing += lost(
            ast.parse(file.read_text("utf-8")).body, importlib.import_module(name), name
        )
    assert not missing, " ".join(missing)


def test_its_notebooks_run(release, demo, tmp_path):
    with build.kernel(release / "notebooks") as kernel:
        for notebook in sorted(release.glob("notebooks/*.ipynb")):
            given = {"corpus": str(demo)}
            if notebook.stem[0].isdigit():
                given |= {"preset": "quick", "out": str(tmp_path), "jobs": 1}
            build.execute(notebook, tmp_path / notebook.name, kernel, **given)
    assert len(list(tmp_path.glob("data/results/small-quick/*.csv"))) == 15


def test_the_examples_in_its_docs_run(release, demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for place in ("data/redwoods", "path/to/profile"):
        shutil.copytree(demo, place)
    text = "".join(
        (release / f"docs/{page}.md").read_text("utf-8") for page in ("usage", "annotating")
    )
    item = Study(demo).treebank.sentences["id"][0]
    namespace = {"__name__": "__main__"}
    for code in re.findall(r"```python\n(.*?)```", text, re.S):
        exec(code.replace("item=42", f"item={item}"), namespace)
    assert (tmp_path / "mine.png").exists()
    assert (tmp_path / "suggestions/suggestions.csv").exists()


def test_its_stored_results_open(release):
    study = Study("verbmobil", out=release, stored=True)
    assert study.results.folder.is_relative_to(release)
    assert all(len(study.results[table]) for table in study.results.provenance)
    assert study.costs(study.results["curves"]).reduction("us-product", "rand-product").low > 0


def test_its_panel_can_be_driven_through_its_widgets(tmp_path):
    panel = alhelpers.panel.Panel(
        Annotator(make(tmp_path / "p", OPEN | {"text": "<b>"}), tmp_path / "copy", jobs=1)
    )
    assert "&lt;b&gt;" in panel.sentence.value
    assert panel.buttons["Undo"].disabled
    panel.rows[0].children[0].click()
    assert "1 of 3 parses left" in panel.sentence.value
    panel.buttons["Accept"].click()
    assert "No sentence is left" in panel.sentence.value
    assert "spent: <b>2</b>" in panel.status.value
    panel.buttons["Close"].click()
    Annotator(tmp_path / "p", tmp_path / "copy", jobs=1).close()


def test_its_working_copies_open_and_merge(release, demo, tmp_path):
    shutil.copytree(release / "package", tmp_path / "alhelpers")
    script = (
        "import sys, alhelpers; a = alhelpers.Annotator(*sys.argv[1:], jobs=1); "
        "print(alhelpers.__file__, a.item['id'], a.narrowing.shown); a.accept()"
    )
    command = [sys.executable, "-c", script, demo, tmp_path / "copy"]
    said = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)
    file, item, shown = said.stdout.split()
    assert file.startswith(str(tmp_path))
    with Annotator(demo, tmp_path / "copy", jobs=1) as annotator:
        annotator.go_to(int(item))
        assert (annotator.narrowing.saved, annotator.copy.changes) == (int(shown), "")
    merged = alhelpers.merge(demo, tmp_path / "copy", tmp_path / "merged")
    assert merged.table["id"].tolist() == [int(item)] and merged.conflicts.empty


def test_its_stored_results_give_a_report(release, tmp_path):
    shutil.copytree(release / "data/results", tmp_path / "data/results")
    index = build.build(Study("ecommerce", out=tmp_path, stored=True))
    pages = {page.stem for page in index.parent.glob("*.html")}
    assert "05-claims" in pages and "11-thrift" not in pages
