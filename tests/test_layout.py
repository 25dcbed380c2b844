"""A folder imports only from those above it, and the core loads only what it needs."""

import ast
import subprocess
import sys

from conftest import ROOT

ORDER = "errors paths cache parts corpus features models selection study plots desk report notebook"


def test_imports_point_up():
    rank = {name: place for place, name in enumerate(ORDER.split())}
    for file in (ROOT / "alhelpers").rglob("*.py"):
        home = file.relative_to(ROOT / "alhelpers").parts[0].removesuffix(".py")
        if home.startswith("_"):
            continue
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("alhelpers"):
                for alias in node.names:
                    assert rank[f"{node.module}.{alias.name}".split(".")[1]] <= rank[home], file


def loaded_by(script, *arguments):
    command = [sys.executable, "-c", f"import sys\n{script}\nprint(*sys.modules)", *arguments]
    return set(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split())


def test_training_and_selecting_load_no_plotting_notebook_or_widget_library(demo):
    script = """
import alhelpers, alhelpers.__main__
alhelpers.train(sys.argv[1], jobs=1).rank(sys.argv[1], jobs=1)
alhelpers.suggest(sys.argv[1], jobs=1)
alhelpers.Study(sys.argv[1], preset="quick", jobs=1).simulate(["us-product"], 1)
"""
    loaded = loaded_by(script, demo)
    heavy = "matplotlib seaborn PIL IPython ipywidgets anywidget nbformat nbconvert papermill torch"
    assert "numba" in loaded and not loaded & {*heavy.split(), "alhelpers.report"}


def test_the_models_the_methods_and_the_simulator_know_nothing_of_delph_in():
    folders = (ROOT / "alhelpers" / name for name in ("models", "selection"))
    modules = [
        f"{folder.name}.{file.stem}" for folder in folders for file in folder.glob("[!_]*.py")
    ]
    modules += ["study.simulation", "study.accuracy", "study.annotators"]
    loaded = loaded_by("\n".join(f"import alhelpers.{name}" for name in modules))
    assert "alhelpers.models.learner" in loaded
    assert not loaded & {"delphin", "alhelpers.corpus", "alhelpers.features.views"}
