"""The panel in real JupyterLab, from the first click to the saved rows.

Set ALHELPERS_SCREENSHOT=docs/panel.png to take the picture in the docs again.
"""

import os
import re

import pytest
from delphin import itsdb
from lab import needs_browser, open_lab
from playwright.sync_api import expect
from profiles import derivation, make, snapshot

from alhelpers import read_treebank, suggest

pytestmark = needs_browser
OPEN = {"saves": [], "decisions": []}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab")) as opened:
        yield opened


@pytest.fixture
def copy(tmp_path):
    return tmp_path / "copy"


def saved(copy, item):
    return read_treebank(copy).items.set_index("id").loc[item, ["status", "gold", "cost"]].tolist()


def sentence(*derivations, **more):
    return OPEN | {"results": [{"derivation": text} for text in derivations]} | more


def test_a_click_on_a_wrong_node_is_saved_and_can_be_corrected_later(lab, demo, copy):
    panel, item = lab.run(corpus=demo, copy=copy), lab.item
    node = panel.locator("text.open").first
    name = node.text_content()
    node.click()
    expect(panel.locator("text.changed").first).to_be_in_viewport()
    if file := os.environ.get("ALHELPERS_SCREENSHOT"):
        lab.page.mouse.move(0, 0)
        lab.page.add_style_tag(content=".Toastify { display: none }")  # JupyterLab's own notices
        panel.screenshot(path=file, mask=[panel.locator(".status small")], mask_color="white")
    lab.click("Accept")
    status, gold, cost = saved(copy, item)
    expect(panel.get_by_role("status")).to_contain_text(f"Saved parse {gold} for item {item}")
    decision = itsdb.TestSuite(copy)["decision"][-1]
    assert (status, cost, decision["d-state"], decision["d-key"]) == ("usable", 2, 2, name)

    lab.run(corpus=demo, copy=copy)
    lab.tab("Finished")
    lab.click(str(item))
    expect(panel).to_contain_text("This is the saved tree")
    expect(panel.locator(".answers")).to_contain_text(f"no {name}")
    lab.click("Remove", "Next tree", "Accept")
    assert saved(copy, item)[2] == 1


def test_an_action_applies_only_to_what_was_on_screen(lab, demo, copy):
    panel = lab.run(corpus=demo, copy=copy)
    for spent, name in enumerate(["No", "Accept"], 1):
        lab.button(name).dblclick(delay=120)
        lab.settle()
        expect(panel).to_contain_text(f"Decisions spent: {spent}")
    lab.click("Accept")
    for key in "Space", "Enter", "a", "a":
        lab.page.keyboard.press(key)
    lab.settle()
    lab.click("Skip")  # by its answer, any stray action has been answered too
    expect(panel).to_contain_text("Decisions spent: 4")
    assert len(read_treebank(copy).sentences) == len(read_treebank(demo).sentences) + 3


def test_undo_says_what_it_will_undo(lab, demo, copy):
    panel, item = lab.run(corpus=demo, copy=copy), lab.item
    lab.click("Accept", "Next tree", "Next tree", "Previous tree")
    expect(panel).to_contain_text("tree 2 of")
    lab.click("Undo the change of tree")
    assert saved(copy, item)[0] == "usable"
    lab.click(f"Undo the accept of item {item}")
    expect(panel.get_by_role("status")).to_have_text(f"Took back the accept of item {item}.")
    assert (lab.item, saved(copy, item)[0]) == (item, "not annotated")


def test_questions_use_the_tokens_and_reach_the_entries(lab, tmp_path, copy):
    rivals = [
        derivation(("a@x", "good <night>"), ("b@y", "$!$")),
        *(derivation(("c@v", "good"), (f"{e}@n", "<night>"), ("b@y", "$!$")) for e in "de"),
    ]
    panel = lab.run(corpus=make(tmp_path / "p", sentence(*rivals)), copy=copy)
    expect(panel.locator(".questions")).to_contain_text("Is “good <night>” this kind of word?")
    panel.locator("text.open").click()
    expect(panel.locator(".questions li")).to_have_text([re.compile("Is “<night>” the entry d")])
    panel.locator("text.open").click()
    expect(panel.locator("text.changed")).to_have_text(["e"])
    expect(panel.locator(".words").first).to_have_text("good<night>$!$")


def test_each_source_has_its_own_copy_and_a_copy_is_resumed(lab, tmp_path):
    one, other = (make(tmp_path / name / "p", OPEN, OPEN) for name in "ab")
    first = lab.folder / "data/annotations/p"
    panel = lab.run(corpus=one)
    lab.click("Accept")
    before = snapshot(first)
    expect(lab.run(corpus=other)).to_contain_text(f"Saving in {first}-2, a copy of {other}.")
    lab.click("Accept")
    assert snapshot(first) == before
    (one / "tree").write_text("101@1@0@-1@@@@\n")
    expect(lab.run(corpus=first)).to_contain_text(f"Saving in {first}, a copy of {one}.")
    expect(panel).to_contain_text("The source has changed")


def test_a_suggested_profile_and_skipping_to_its_end(lab, demo, tmp_path, copy):
    suggest(demo, 2, jobs=1).write(tmp_path)
    panel = lab.run(corpus=tmp_path / "profile", copy=copy)
    expect(panel).to_contain_text(f"learnt from {len(read_treebank(demo).sentences)} sentences")
    lab.click("Skip", "Skip")
    expect(panel).to_contain_text("skipped: 2 still to annotate")
    lab.click("Offer them again")
    expect(panel).to_contain_text("Left in this batch: 2")


def test_the_audit_and_the_forecast(lab, demo, copy):
    panel = lab.run(corpus=demo, copy=copy, target=100)
    expect(panel.locator(".status")).to_contain_text("none for 100%")
    lab.tab("Audit")
    lab.click("Run the audit")
    panel.get_by_text("Where they differ").first.click()
    expect(panel.get_by_text("Annotator: ").first).to_be_visible()
    panel.locator("[data-pane=Audit] .link").first.click()
    expect(panel).to_contain_text("This is the saved tree")
    lab.click("Show the audit’s tree")
    expect(panel).to_contain_text("Another tree is saved")
    lab.go_to(99999)
    expect(panel.get_by_role("alert")).to_contain_text("0 items have the id 99999")


def test_a_long_sentence_fits_a_small_screen(lab, tmp_path, copy):
    words = [(f"e{k}@a_long_type_name_le", f"word{k}") for k in range(50)]
    rivals = (derivation(*words, rules=[f"{n}{k}" for k in range(30)]) for n in "ab")
    text = " ".join(form for _, form in words)
    panel = lab.run(corpus=make(tmp_path / "p", sentence(*rivals, text=text)), copy=copy)
    for part in panel.locator(".sentence"), lab.button("Accept"), lab.button("Yes"):
        expect(part).to_be_in_viewport(ratio=1)
    word = panel.locator(".words span", has_text="word25")
    expect(word).to_be_in_viewport(ratio=0.9)
    assert word.bounding_box()["height"] >= 14
    assert panel.locator(".tree").evaluate("pane => pane.scrollWidth > pane.clientWidth")


def test_a_failed_save_says_so_and_can_be_tried_again(lab, demo, copy):
    panel, item = lab.run(corpus=demo, copy=copy), lab.item
    lab.menu("Settings", "Theme", "JupyterLab Dark")
    expect(lab.page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
    away = copy.rename(copy.with_name("away"))
    lab.click("No", "Accept")
    alert = panel.get_by_role("alert")
    expect(alert).to_contain_text("Not saved. No such file or directory")
    expect(alert).to_have_css("color", "rgb(255, 255, 255)")
    expect(alert).to_have_css("background-color", "rgb(163, 21, 21)")
    away.rename(copy)
    lab.click("Accept")
    assert saved(copy, item)[::2] == ["usable", 2]


def test_a_wrong_path_shows_no_traceback(lab, tmp_path):
    lab.start(corpus=tmp_path / "absent")
    error = lab.page.locator("[data-mime-type='application/vnd.jupyter.stderr']")
    expect(error).to_contain_text("absent: no such folder")
    assert len(error.inner_text().strip().splitlines()) == 1


def test_a_dead_panel_looks_dead(lab, demo, copy):
    panel = lab.run(corpus=demo, copy=copy)
    lab.menu("Kernel", "Restart Kernel…")
    lab.page.get_by_role("button", name="Confirm Kernel Restart").click()
    expect(panel.get_by_text("Nothing is being saved")).to_be_visible()
    # The new kernel must not revive it. And Jupyter hangs if it is stopped during a restart.
    expect(lab.page.get_by_text("| Idle")).to_be_visible()
    expect(panel.get_by_text("Nothing is being saved")).to_be_visible()
