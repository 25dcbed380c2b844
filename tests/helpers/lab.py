"""The annotation notebook in real JupyterLab, in a real browser."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
import pytest
from conftest import ROOT
from playwright.sync_api import expect, sync_playwright

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")
needs_browser = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH, or CHROMIUM")


@contextmanager
def server(folder):
    private = {f"JUPYTER_{kind}_DIR": str(folder / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += ["--port=0", "--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with subprocess.Popen(command, cwd=folder, env=os.environ | private) as server:
        try:
            deadline = time.monotonic() + 90
            while not list(folder.glob("RUNTIME/jpserver-*-open.html")):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.2)
            info = json.loads(next(folder.glob("RUNTIME/jpserver-*.json")).read_text())
            yield f"{info['url']}lab/tree/annotate.ipynb?token={info['token']}"
        finally:
            server.terminate()
            try:
                server.wait(60)
            finally:
                server.kill()  # so that a server which hangs fails the test, and does not stall it


@contextmanager
def open_lab(folder):
    notebook = nbformat.read(ROOT / "notebooks/annotate.ipynb", 4)
    notebook.cells[1].source += "\nexec(open('given.py').read())"
    nbformat.write(notebook, folder / "annotate.ipynb")
    expect.set_options(timeout=60_000)
    with server(folder) as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.set_default_timeout(60_000)
        page.goto(url)
        expect(page.get_by_text("| Idle")).to_be_visible()
        yield Lab(page, folder)
        browser.close()


class Lab:
    def __init__(self, page, folder):
        self.page, self.folder, self.panel = page, folder, page.locator(".alh-panel")

    def menu(self, *names):
        for name in names:
            labels = self.page.locator(".lm-MenuBar-itemLabel, .lm-Menu-itemLabel")
            labels.get_by_text(name, exact=True).last.click()

    def start(self, **parameters):
        """Run the notebook with these parameters."""
        given = (
            f"{name} = {v if isinstance(v, int) else str(v)!r}" for name, v in parameters.items()
        )
        (self.folder / "given.py").write_text("\n".join(given))
        self.menu("Edit", "Clear Outputs of All Cells")
        expect(self.panel).to_have_count(0)
        self.menu("Run", "Run All Cells")

    def run(self, **parameters):
        self.start(**parameters)
        expect(self.panel).to_contain_text("Decisions spent: 0")
        expect(self.button("Accept")).to_be_in_viewport(ratio=1)
        self.settle()
        return self.panel

    def settle(self):
        expect(self.page.locator(".alh-panel:not(.settling, .working)")).to_have_count(1)

    def button(self, name):
        return self.panel.get_by_role("button", name=name, exact=name != "Undo").first

    def click(self, *names):
        for name in names:
            self.button(name).click()
            self.settle()

    def tab(self, name):
        self.panel.get_by_role("tab", name=name).click()

    def go_to(self, item):
        self.tab("Finished")
        self.enter("Item id", str(item))

    def enter(self, box, text):
        self.panel.get_by_label(box).fill(text)
        self.panel.get_by_label(box).press("Enter")
        self.settle()

    def choose(self):
        self.panel.locator(".option:not(.on-show)").first.click()
        self.settle()

    @property
    def item(self):
        return int(self.panel.locator(".facts").inner_text().split("item ")[1].split(":")[0])
