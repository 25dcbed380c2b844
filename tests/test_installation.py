"""The package on machines that are not like a developer's."""

import json
import os
import runpy
import shutil
import subprocess
import sys

import nbformat
import pandas as pd
import pytest
from conftest import ROOT

from alhelpers import AlhelpersError, Study, read_candidates
from alworkbench.report import execution


def python(script, *arguments, cwd=None, **environment):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    options = {"env": os.environ | environment, "cwd": cwd, "capture_output": True, "text": True}
    done = subprocess.run(command, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_it_runs_where_no_kernel_can_be_cached(tmp_path):
    """Files stand where the folders would be, which stops even the superuser."""
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(ROOT / "alhelpers", tmp_path / "alhelpers", ignore=ignored)
    for file in [*package.rglob("__init__.py")]:
        file.with_name("__pycache__").touch()
    (home := tmp_path / "home").touch()
    script = "from alhelpers.numerics import arithmetic as a; print(a.__file__, a.exp(0.0))"
    said = python(script, cwd=tmp_path, HOME=str(home), XDG_CACHE_HOME=str(home))
    assert said.split() == [str(package / "numerics/arithmetic.py"), "1.0"]


def test_notebooks_run_in_this_python_whatever_python3_names(tmp_path, monkeypatch):
    (theirs := tmp_path / "kernels/python3").mkdir(parents=True)
    spec = {"argv": ["false"], "display_name": "Another", "language": "python"}
    (theirs / "kernel.json").write_text(json.dumps(spec))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    cell = nbformat.v4.new_code_cell("import sys; print(sys.prefix)")
    notebook = nbformat.v4.new_notebook(cells=[cell], metadata={"kernelspec": spec | {"name": "x"}})
    nbformat.write(notebook, tmp_path / "in.ipynb")
    execution.execute(tmp_path / "in.ipynb", tmp_path / "out.ipynb")
    assert nbformat.read(tmp_path / "out.ipynb", 4).cells[0].outputs[0].text == f"{sys.prefix}\n"


def test_a_users_matplotlibrc_changes_no_byte_of_a_figure(tmp_path):
    settings = ["axes.facecolor: grey", "axes.grid: True", "font.size: 30", "text.usetex: True"]
    (tmp_path / "rc").write_text("\n".join([*settings, "savefig.facecolor: red"]))
    (tmp_path / "none").touch()
    script = """
import pathlib, sys
from alhelpers import Study, plots
curves = Study("spanish", stored=True).results["curves"]
plots.style.save(plots.learning_curves(curves, ["qbc"]), pathlib.Path(sys.argv[1]), "", [])
"""
    for name in "rc", "none":
        python(script, tmp_path / f"with-{name}", cwd=ROOT, MATPLOTLIBRC=str(tmp_path / name))
    for kind in "png", "pdf":
        theirs, clean = (tmp_path / f"with-{name}.{kind}" for name in ("rc", "none"))
        assert theirs.read_bytes() == clean.read_bytes()


@pytest.mark.parametrize(
    "module, extra", [("pyarrow", "parquet"), ("distributed", "cluster"), ("anywidget", "lab")]
)
def test_a_missing_extra_is_named(module, extra, demo, tmp_path, monkeypatch):
    pd.DataFrame({"item": [1]}).to_parquet(table := tmp_path / "table.parquet")
    jobs = {
        "parquet": lambda: read_candidates(table),
        "cluster": lambda: Study(demo, scheduler="unused", jobs=1).run_all(lambda *_: 0, [(0,)]),
        "lab": lambda: runpy.run_path(str(ROOT / "alworkbench/treebanker/panel/__init__.py")),
    }
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(AlhelpersError, match=rf"pip install '\.\[{extra}\]'"):
        jobs[extra]()
