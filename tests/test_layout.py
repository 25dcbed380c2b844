"""What import-linter cannot see: the form of our imports, and what a job loads at run time."""

import ast
import subprocess
import sys

import pytest
from conftest import ROOT

import alhelpers
from alworkbench import cache

SOURCES = [file for name in ("alhelpers", "alworkbench") for file in (ROOT / name).rglob("*.py")]
FOUR_FILES = {"features", "models", "selection", "simulation"}


def test_our_code_imports_in_one_form_and_not_through_the_front_door():
    """The cache follows `from ... import` alone, and so does the linter's wall."""
    for file in SOURCES:
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                assert not any(cache.is_ours(alias.name) for alias in node.names), file
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0, file
                assert not f"{node.module}.".startswith(("alhelpers.corpus.", "alhelpers.plots."))
                if node.module == "alhelpers":
                    names = {alias.name for alias in node.names}
                    assert not names & set(alhelpers.__all__) - FOUR_FILES, file


def loaded_by(script, *arguments):
    command = [sys.executable, "-c", f"import sys\n{script}\nprint(*sys.modules)", *arguments]
    return set(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split())


def test_training_and_selecting_load_no_study_plot_notebook_or_widget(demo):
    script = """
import alhelpers, alworkbench.cli
alhelpers.train(sys.argv[1], jobs=1).rank(sys.argv[1], jobs=1)
alhelpers.suggest(sys.argv[1], jobs=1)
assert "alworkbench.study" not in sys.modules
alhelpers.Study(sys.argv[1], preset="quick", jobs=1).simulate(["us-product"], 1)
"""
    loaded = loaded_by(script, demo)
    heavy = "matplotlib seaborn PIL IPython ipywidgets anywidget nbformat nbconvert papermill torch"
    assert "numba" in loaded and not loaded & {*heavy.split(), "alworkbench.report"}


def test_the_helper_alone_loads_no_workbench():
    loaded = loaded_by("from alhelpers import models, selection, simulation; selection.thrift")
    assert {"alhelpers.models", "alhelpers.methods.benefit"} < loaded
    assert not loaded & {"delphin", "alworkbench"}


@pytest.mark.parametrize("name", ["corpus.demo", "plots.style"])
def test_the_front_door_gives_the_very_module_and_not_a_copy(name):
    script = f"import alhelpers.{name} as ours; assert ours is sys.modules[ours.__name__]"
    assert any(module.startswith("alworkbench") and name in module for module in loaded_by(script))
