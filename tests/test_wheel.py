"""The wheel, outside any checkout."""

import os
import subprocess
import sys
import zipfile

from conftest import ROOT
from hatchling.builders.wheel import WheelBuilder

import alhelpers


def test_the_wheel_holds_the_notebooks_and_the_results(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
        return subprocess.run([sys.executable, *arguments], **options)

    found = run("-c", "import alhelpers as a; print(a.Study(stored=True).results.folder)")
    assert found.stdout.startswith(str(tmp_path / "site")), found.stderr
    script = (
        "from alworkbench.report.outputs import *; print(all(map(Path.exists, manual().values())))"
    )
    assert run("-c", script).stdout == "True\n"
    assert (tmp_path / "site/alworkbench/bundled/benchmarks/results/tables.csv").is_file()
    assert run("-m", "alhelpers", "notebooks").returncode == 0
    copied, ours = ({f.name for f in root.glob("notebooks/*.ipynb")} for root in (tmp_path, ROOT))
    assert copied == ours
    assert "not overwritten" in run("-m", "alhelpers", "notebooks").stderr


def test_the_citation_has_the_version():
    assert f"\nversion: {alhelpers.__version__}\n" in (ROOT / "CITATION.cff").read_text()
    assert f"version {alhelpers.__version__}}}" in (ROOT / "docs/README.md").read_text()
