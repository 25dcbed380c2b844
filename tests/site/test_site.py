"""The site of two committed corpora, after it has been moved."""

import re
import shutil
import subprocess

import pandas as pd
import pytest
from browsing import PAPER, faults
from conftest import ROOT
from lab import CHROMIUM, needs_browser
from playwright.sync_api import expect, sync_playwright

from alhelpers import Study
from alhelpers.site import build, corpora, latex, words
from alhelpers.study.savings import Savings
from alhelpers.support.estimate import Estimate

NAMES = ["verbmobil", "indonesian"]
LEADS = "Does the paper hold?", "What should a treebanker do?", "How sure are we?"
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("site")


@pytest.fixture(scope="module")
def site(out, tmp_path_factory):
    index = build.build_site([Study(name, out=out, stored=True) for name in NAMES], jobs=2)
    assert index == out / "reports/verbmobil/index.html"
    return (out / "reports").rename(tmp_path_factory.mktemp("elsewhere") / "moved site")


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
        for lead in LEADS:
            expect(page.locator("li", has_text=lead)).to_be_in_viewport(ratio=1)
        page.locator('#verdicts a[href="../verbmobil/05-claims.html#claim-6"]').click()
        expect(page.locator("h3#claim-6")).to_be_in_viewport()
        expect(page.locator("#evidence-6")).to_be_in_viewport()
        expect(page.locator("pre").first).to_be_hidden()
        page.get_by_text("Code", exact=True).first.click()
        expect(page.locator("pre").first).to_be_visible()
        page.locator("header").get_by_role("link", name="indonesian").click()
        page.get_by_role("link", name="Next →").click()
        expect(page).to_have_url((site / "indonesian/07-frugal.html").as_uri())
        page.locator("a.term", has_text="us-product").first.click()
        expect(page.locator("h3#us-product")).to_be_in_viewport()
        browser.close()


@pytest.mark.parametrize("name", NAMES)
def test_the_first_screen_uses_no_name_of_ours(site, name):
    text = prose(site / name / "index.html")
    first = text[text.index("A grammar gives") : text.index(f"On {name}")].partition("Enlarge")[0]
    assert "Ensemble-based Active Learning for Parse Selection" in first
    assert not re.search(r"product|discriminant|config|lbp|qbc", first)


def test_no_page_has_a_signed_zero_a_raw_value_or_a_path(site):
    for file in (file for file in site.glob("*/*.html") if file.parent.name != "_manual"):
        assert not re.findall(
            r"(?<![\d.])-0(?:\.0+)?(?![\d.])|\bnan\b|\binf\b|∞|rows ×", prose(file)
        ), file
        assert str(ROOT) not in file.read_text(), file


@pytest.mark.parametrize("name", NAMES)
def test_a_page_can_be_cited_and_keeps_its_notebooks_notes_to_itself(site, name):
    for file in (site / name).glob("*.html"):
        assert PAPER in file.read_text() and "docs/README.html#how-to-cite" in file.read_text()
        assert not re.search(r"Reads .*Writes|docs/\w+\.md", prose(file)), file
    overview = prose(site / name / "index.html")
    assert (
        "ecommerce cannot be" in overview
        and "11-uncapped.html" in (site / name / "index.html").read_text()
    )


@pytest.mark.parametrize("name", NAMES)
def test_a_sentence_gives_a_figure_as_it_is_stored(site, name):
    evidence = pd.read_csv(ROOT / f"data/results/{name}/evidence.csv").dropna(subset="measured")
    text = prose(site / name / "05-claims.html")
    for row in evidence.itertuples():
        figure = str(Estimate(row.measured, row.low, row.high))
        assert figure in text
    saved = Savings.of(Study(name, out=ROOT, stored=True).results)("us-product", "rand-product")
    said = words.percent(saved.percent) if saved.is_steady else f"{saved.gap} points"
    for page in "index", "03-learning-curves", "04-costs":  # and so each gives the same
        assert said in prose(site / name / f"{page}.html")


def test_a_table_or_a_figure_says_what_it_is_of_wherever_it_goes(site):
    plain, replayed = (site / "indonesian/tables" / f"{n}.tex" for n in ("table-2", "ours-changes"))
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
        corpus = table.parent.parent.name.replace("_all", "(corpora|one-sentence)")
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
