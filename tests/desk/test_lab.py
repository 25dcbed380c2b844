"""The panel in real JupyterLab, from the first click to the saved rows.

Set ALHELPERS_SCREENSHOT=docs/panel.png to take the picture in the docs again.
"""

import json
import os
import shutil
import subprocess
import sys
import time

import nbformat
import pytest
from conftest import ROOT
from delphin import itsdb
from playwright.sync_api import expect, sync_playwright

from alhelpers import read_treebank

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH, or CHROMIUM")


@pytest.fixture
def lab(demo, tmp_path):
    notebook = nbformat.read(ROOT / "notebooks/annotate.ipynb", 4)
    notebook.cells[1].source += f"\ncorpus, copy = {str(demo)!r}, {str(tmp_path / 'copy')!r}"
    nbformat.write(notebook, tmp_path / "annotate.ipynb")
    private = {
        f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "RUNTIME")
    }
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += ["--port=0", "--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | private) as server:
        try:
            deadline = time.monotonic() + 90
            while not list(tmp_path.glob("RUNTIME/jpserver-*-open.html")):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.2)
            info = json.loads(next(tmp_path.glob("RUNTIME/jpserver-*.json")).read_text())
            yield f"{info['url']}lab/tree/annotate.ipynb?token={info['token']}"
        finally:
            server.terminate()


def test_clicks_become_rows(lab, demo, tmp_path):
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": 1300, "height": 1600})
        page.goto(lab)
        expect(page.get_by_text("| Idle")).to_be_visible()
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.get_by_text("Run All Cells", exact=True).click()
        panel = page.locator(".jp-OutputArea .widget-vbox")
        expect(panel).to_contain_text("Decisions spent: 0")
        if file := os.environ.get("ALHELPERS_SCREENSHOT"):
            panel.screenshot(path=file)
        for button, spent in [("No", 1), ("Undo", 0), ("Yes", 1), ("Accept", 2), ("Reject", 3)]:
            panel.get_by_role("button", name=button, exact=True).first.click()
            expect(panel).to_contain_text(f"Decisions spent: {spent}")
            expect(panel.locator("svg")).to_be_visible()
        browser.close()
    before, after = read_treebank(demo), read_treebank(tmp_path / "copy")
    changed = after.items[after.items["status"] != before.items["status"]]
    assert sorted(changed[["status", "cost"]].to_numpy().tolist()) == [
        ["rejected", 0],
        ["usable", 2],
    ]
    assert itsdb.TestSuite(tmp_path / "copy")["decision"][-1]["d-state"] == 1
