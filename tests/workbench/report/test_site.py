"""The site of two committed corpora, after it has been moved."""

import re
import shutil
import subprocess
from urllib.parse import unquote

import pandas as pd
import pytest
from browsing import PAPER, faults
from conftest import ROOT
from lab import CHROMIUM, needs_browser
from playwright.sync_api import expect, sync_playwright

from alhelpers import Study
from alhelpers.numerics.estimate import Estimate
from alworkbench.report import build, corpora, latex
from alworkbench.study.savings import Savings

NAMES = ["verbmobil", "indonesian"]
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("site")


@pytest.fixture(scope="module")
def site(out, tmp_path_factory):
    site = build.build_site([Study(name, out=out, stored=True) for name in NAMES], jobs=2)
    return site.rename(tmp_path_factory.mktemp("elsewhere") / "moved site")


def prose(file):
    html = re.sub(r"<(style|pre|svg)\b.*?</\1>", "", file.read_text(), flags=re.S)
    return " ".join(re.sub(r"<[^>]+>", "", html).split())


def test_a_report_is_of_every_committed_corpus(tmp_path):
    folders = {file.parent.name for file in ROOT.glob("data/results/*/about.toml")}
    names = corpora.stored(str(tmp_path))
    assert (names[0], set(names)) == ("verbmobil", folders)


@needs_browser
@pytest.mark.parametrize("width", [1280, 390])
def test_no_link_is_dead_no_page_overflows_and_no_request_leaves(site, width):
    assert faults(site, width) == []


@needs_browser
def test_the_walk_finds_what_it_looks_for(tmp_path):
    (tmp_path / "site/x").mkdir(parents=True)
    (tmp_path / "site/x/a.html").write_text(
        '<p style="width:900px"><a href="b.html">b</a><a href="#c">c</a><img src="../../d.png">'
    )
    found = " ".join(fault for _, fault in faults(tmp_path / "site", 390))
    for fault in ("sideways", "b.html is dead", "#c is dead", "d.png is missing", "leaves"):
        assert fault in found


@needs_browser
def test_a_reader_goes_from_a_verdict_to_its_evidence_and_on(site):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto((site / "index.html").as_uri())
        for part in "#headline img", "table", "pre":
            expect(page.locator(part).first).to_be_in_viewport(ratio=1)
        page.get_by_role("link", name="All corpora").click()
        page.locator('#verdicts a[href="../verbmobil/05-claims.html#claim-6"]').click()
        expect(page.locator("h3#claim-6")).to_be_in_viewport()
        expect(page.locator("div:has(> h3#claim-6) + div table").first).to_be_in_viewport()
        expect(page.locator("pre").first).to_be_hidden()
        page.get_by_text("Code", exact=True).first.click()
        expect(page.locator("pre").first).to_be_visible()
        page.locator("header").get_by_role("link", name="indonesian").click()
        page.get_by_role("link", name="← Previous").click()
        expect(page).to_have_url((site / "indonesian/04-costs.html").as_uri())
        page.locator("a.term", has_text="us-product").first.click()
        expect(page.locator("h3#us-product")).to_be_in_viewport()
        browser.close()


def test_the_first_screen_is_short_and_is_the_readmes(site):
    text = prose(site / "index.html")
    first = text[text.index("A replication of") : text.index("All test sentences count")]
    first = re.sub("Choosing the sentences saves work.*PDF", "", first)
    assert len(re.findall(r"\S*\w\S*", first)) < 130
    assert not re.search(r"us-product|discriminant|config|lbp|qbc|thrift|frugal", first)
    readme = (ROOT / "README.md").read_text("utf-8").partition("<!-- end -->")[0]
    numbers = re.findall(r"\d+(?:\.\d+)?", re.sub(r"<img.*|\]\(.*?\)", "", readme))
    assert len(numbers) > 20 and [number for number in numbers if number not in text] == []


@pytest.mark.parametrize("way", ["next", "prev"])
def test_next_and_previous_pass_every_page(site, way):
    file, passed = site / "index.html", []
    while file not in passed:
        passed.append(file)
        href = re.search(rf'rel="{way}" href="([^"]+)"', file.read_text())[1]
        file = (file.parent / unquote(href)).resolve()
    assert set(passed) == set(site.glob("**/*.html"))


def test_each_part_keeps_to_its_measure(site):
    """On `verbmobil`, the main saving differs by 13 points between the two."""
    results, pair = corpora.committed()["verbmobil"], ("us-product", "rand-product")
    stored = results["evidence"].query("claim == 5")[["measured", "low", "high"]].iloc[0]
    on_all, on_unseen = (
        str(saved).partition(" ")[2]
        for saved in (Estimate(*stored), Savings.of(results)(*pair).percent)
    )
    html = {f"{f.parent.name}/{f.stem}": f.read_text() for f in site.glob("*/*.html")}
    replication = ["index", "03-learning-curves", "04-costs", "05-claims"]
    assert {page for page in html if on_all in html[page]} == {
        *(f"verbmobil/{page}" for page in replication),
        "_all/06-corpora",
        "_all/12-appendix",
    }
    assert {page for page in html if on_unseen in html[page]} == {
        "_all/06b-advice",
        "_all/12-appendix",
    }


def test_table_2_is_whole_and_is_what_costs_csv_has(site):
    table = pd.read_csv(site / "verbmobil/tables/table-2.csv").set_index(["method", "accuracy"])
    assert table.shape[0] == 18 and table["paper_cost"].count() == 16
    assert table.loc[("us-product", 75), "paper_saved_single"] == pytest.approx(73.5, abs=0.05)
    costs = pd.read_csv(ROOT / "data/results/verbmobil/costs.csv")
    costs = costs.query("unit == 'discriminants' and baseline == 'rand-product'")
    stored = costs.set_index(["curve", "level"]).loc[table.dropna(subset="saved_product").index]
    ours = table.loc[stored.index, ["cost", "saved_product", "saved_product_low"]]
    assert (
        len(ours) > 9 and (ours.to_numpy() == stored[["cost", "reduction", "low"]].to_numpy()).all()
    )


def test_only_a_corpus_like_the_papers_gets_its_points(site):
    marked = [prose(site / name / "03-learning-curves.html").count("Diamonds") for name in NAMES]
    assert marked == [4, 0]


def test_no_page_has_a_word_of_our_own_making(site):
    ours = r"(?i)guess on show|\bsway(?:s|ed)?\b(?![._])|our choice\b|like for like|new text|slip"
    for file in site.glob("**/*.html"):
        if file.name != "CHANGELOG.html":
            assert not re.findall(ours, prose(file).replace("09-sway", "")), file


def test_no_page_has_a_signed_zero_a_raw_value_or_a_path(site):
    for file in (site / "index.html", *site.glob("[!_]*/*.html"), *site.glob("_all/*.html")):
        assert not re.findall(
            r"(?<![\d.])-0(?:\.0+)?(?![\d.])|\bnan\b|\binf\b|∞|rows ×", prose(file)
        ), file
        assert str(ROOT) not in file.read_text(), file


@pytest.mark.parametrize("name", NAMES)
def test_a_page_can_be_cited_and_keeps_its_notebooks_notes_to_itself(site, name):
    for file in (site / name).glob("*.html"):
        assert PAPER in file.read_text() and "docs/README.html#how-to-cite" in file.read_text()
        assert not re.search(r"Reads .*Writes|docs/\w+\.md", prose(file)), file


@pytest.mark.parametrize("name", NAMES)
def test_a_sentence_gives_a_figure_as_it_is_stored(site, name):
    evidence = pd.read_csv(ROOT / f"data/results/{name}/evidence.csv").dropna(subset="measured")
    text = prose(site / name / "05-claims.html")
    for row in evidence.itertuples():
        figure = str(Estimate(row.measured, row.low, row.high))
        assert figure in text


def test_a_table_or_a_figure_says_what_it_is_of_wherever_it_goes(site):
    plain, replayed = site / "indonesian/tables/table-2.tex", site / "_all/tables/ours-thrift.tex"
    assert "REPLAY" in replayed.read_text() and "REPLAY" not in plain.read_text()
    assert "GENERATED DEMO" not in plain.read_text()
    if "GENERATED DEMO" in (site / "_all/00-one-sentence.html").read_text():
        assert "GENERATED DEMO" in (site / "_all/tables/scores.tex").read_text()


def test_the_site_holds_the_committed_tables(site):
    for file in ROOT.glob("data/results/indonesian/*.csv"):
        assert (site / "indonesian/data" / file.name).read_bytes() == file.read_bytes()


def test_pdf_figures_fit_an_acl_page_and_have_no_type_3_font(site, out):
    widths = set()
    for file in (*site.glob("*/figures/*.pdf"), *out.glob("figures/*/*.pdf")):
        content = file.read_bytes()
        assert b"/Type3" not in content and b"/FontFile2" in content, file
        widths.add(round(float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", content)[1]) / 72, 2))
    assert widths == {3.03}


def compile_latex(file):
    run = ["pdflatex", "-halt-on-error", "-interaction=batchmode", file.name]
    done = subprocess.run(run, cwd=file.parent, capture_output=True)
    log = file.with_suffix(".log").read_text("latin-1")
    assert done.returncode == 0, log[-1500:]
    return log


@needs_latex
def test_every_table_compiles_in_a_paper_and_fits_it(site, tmp_path):
    tables = sorted(site.glob("*/tables/*.tex"))
    assert len(tables) == sum(f.read_text().count("</caption>") for f in site.glob("*/*.html"))
    for table in tables:
        text = table.read_text()
        corpus = table.parent.parent.name.replace("_all", "[a-z-]+")
        assert re.search(rf"\\label{{tab:{corpus}-{table.stem}}}", text)
        assert not re.search(r"\\tiny|caption{Table", text)
        assert ("paper" in text.split("\n", 1)[1]) == ("Osborne and Baldridge (2004)" in text)
    for number, table in enumerate(tables):
        shutil.copy(table, tmp_path / f"{number}.tex")
    body = "".join(f"\\input{{{number}}}\\clearpage\n" for number in range(len(tables)))
    (tmp_path / "paper.tex").write_text(
        "\\documentclass[11pt,twocolumn]{article}\\textwidth=16cm\\columnsep=.6cm\\textheight=9in\n"
        f"\\begin{{document}}\n{body}\\end{{document}}\n"
    )
    assert not re.findall(r"Overfull.*|Float too large.*", compile_latex(tmp_path / "paper.tex"))


@needs_latex
def test_any_text_compiles_in_a_table_by_itself(tmp_path):
    odd = "\\end{tabular} & 50% $x_1^2$ #~ <a|b> [1] é ñ ą « λ 語\n* more"
    table = pd.DataFrame({("", odd): [odd, "[x"], (odd, "b"): [-0.0, float("nan")]})
    (tmp_path / "t.tex").write_text(latex.as_latex(table, odd, odd), "ascii")
    assert "Output written on t.pdf (1 page" in compile_latex(tmp_path / "t.tex")
