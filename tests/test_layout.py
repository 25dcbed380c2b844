"""A folder imports only from those before it in `ORDER`, and the core loads only what it needs."""

import ast
import graphlib
import re
import subprocess
import sys

import pytest
from conftest import ROOT

ORDER = "support corpus models features selection simulation packed forests encoder beyond study"
ORDER += " plots ace desk site __main__"
PACKAGE = ROOT / "alhelpers"


def imports():
    """By module, the package's modules that it imports, at its top or in a function."""
    files = {
        ".".join(file.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): file
        for file in PACKAGE.rglob("*.py")
    }
    graph = {module: set() for module in files if module != "__init__"}
    for module in graph:
        for node in ast.walk(ast.parse(files[module].read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("alhelpers"):
                for alias in node.names:
                    name = f"{node.module}.{alias.name}".removeprefix("alhelpers.")
                    graph[module].add(name if name in files else name.rpartition(".")[0])
    return graph


def test_imports_run_one_way_and_in_no_circle():
    rank, graph = ORDER.split().index, imports()
    assert len(graph["simulation"]) == 3
    for module, imported in graph.items():
        for other in imported - {""}:
            assert rank(other.split(".")[0]) <= rank(module.split(".")[0]), (module, other)
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize("name", ["features", "models", "selection", "simulation"])
def test_the_papers_files_have_no_word_of_the_side_rooms(name):
    text = (PACKAGE / f"{name}.py").read_text("utf-8")
    assert not re.findall(r"(?i)\b(?:caches?|forests?|encoders?|kernels?|numba)\b", text)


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
    assert "numba" in loaded and not loaded & {*heavy.split(), "alhelpers.site"}


def test_the_models_the_methods_and_the_simulator_know_nothing_of_delph_in():
    loaded = loaded_by("import alhelpers.simulation")
    assert {"alhelpers.models", "alhelpers.selection"} < loaded
    assert not loaded & {"delphin", "alhelpers.corpus", "alhelpers.packed", "alhelpers.beyond"}
