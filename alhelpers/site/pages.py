"""The site: a folder of pages for each corpus, those that they share, and the manual.

nbconvert renders them all. It needs no network and no script.
"""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from html import unescape
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import nbformat
from latex2mathml.converter import convert as latex_to_mathml
from nbconvert import TemplateExporter
from nbconvert.filters import Highlight2HTML
from traitlets.config import Config

from alhelpers.site import glossary, limits, markup
from alhelpers.study.study import Study
from alhelpers.support import paths
from alhelpers.support.files import replacing

MANUAL, SHARED = "_manual", "_all"  # folders, which no corpus should be named after
_TEX = re.compile(r"<code>.*?</code>|\$\$(?P<block>.+?)\$\$|\$(?P<inline>[^$\n]+)\$", re.S)
# Cells for those who run a notebook, and not for those who read its page.
_OFF_THE_PAGE = {"parameters", "injected-parameters", "files"}
_SHOWN = "text/html text/markdown image/svg+xml image/png image/jpeg text/plain"


def write_site(site: Path, plans: Mapping[Study, Sequence[str]]) -> None:
    """Render these studies' executed notebooks, with links to every report that the site has."""
    reports = {study.name: list(stems) for study, stems in plans.items()}
    for index in sorted(site.glob("[!_]*/index.html")):
        reports.setdefault(index.parent.name, [page.stem for page in index.parent.glob("*.html")])
    first = "verbmobil" if "verbmobil" in reports else next(iter(reports))
    shared = {file.stem: nbformat.read(file, 4) for file in sorted(site.glob(f"{SHARED}/*.ipynb"))}
    write_manual(site)
    for stem, notebook in shared.items():
        _attach(notebook, site / SHARED)
        hrefs = {name: f"../{quote(name)}/index.html" for name in reports}
        facts = {
            "manual": f"../{MANUAL}/",
            "home": hrefs[first],
            "same_page": hrefs,
            "report": True,
        }
        _render(notebook, site / SHARED / f"{stem}.html", **facts)
    titles = {stem: _title(notebook) for stem, notebook in shared.items()}
    for study, stems in plans.items():
        _write_report(site / study.name, study, stems, titles, reports)
    _write_entrance(site, first)


def _write_report(
    folder: Path,
    study: Study,
    stems: Sequence[str],
    shared: Mapping[str, str],
    reports: Mapping[str, Sequence[str]],
) -> None:
    notebooks = {stem: nbformat.read(folder / f"{stem}.ipynb", 4) for stem in ("index", *stems)}
    for notebook in () if study.has_trees else notebooks.values():
        _reword(notebook, study.worded)
    pages = {stem: (f"{stem}.html", _title(notebooks[stem])) for stem in stems}
    if study.has_trees:
        pages |= {stem: (f"../{SHARED}/{stem}.html", title) for stem, title in shared.items()}
    order = {"index": ("index.html", "Overview")} | dict(sorted(pages.items()))
    names = [f"{name}.csv" for name in study.results.provenance if name in study.results]
    data = [study.results.folder / name for name in sorted([*names, "provenance.json"])]
    for left in (*folder.glob("*.html"), *folder.glob("data/*")):  # by an earlier report
        left.unlink()
    for file in data:
        _put(folder / "data" / file.name, file.read_bytes())
    facts = {
        "report": True,
        "corpus": study.name,
        "warnings": study.warnings,
        "order": order,
        "data": [file.name for file in data],
        "limits": limits.footer(study.provenance, study.results),
        "manual": f"../{MANUAL}/",
        "home": "index.html",
    }
    in_turn = list(notebooks)
    for place, stem in reversed(list(enumerate(in_turn))):  # the index marks the report as finished
        _attach(notebooks[stem], folder)
        turns = {
            "previous": order[in_turn[place - 1]],
            "next": order[in_turn[(place + 1) % len(in_turn)]],
        }
        same_page = {
            name: f"../{quote(name)}/{stem if stem in theirs else 'index'}.html"
            for name, theirs in reports.items()
        }
        _render(notebooks[stem], folder / f"{stem}.html", **facts, **turns, same_page=same_page)


def _reword(notebook: Any, worded: Callable[[str], str]) -> None:
    """Its prose, but not its code or links. A `Page` rewords its figures and tables itself."""

    def prose(markdown: str) -> str:
        pieces = re.split(r"(`[^`]*`|\]\([^)]*\))", markdown)
        return "".join(piece if k % 2 else worded(piece) for k, piece in enumerate(pieces))

    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = prose(cell.source)
        for data in (output.get("data", {}) for output in cell.get("outputs", ())):
            if "text/markdown" in data:
                data["text/markdown"] = prose(data["text/markdown"])


def write_manual(site: Path) -> None:
    """The README and docs as pages, in their own folders, so that their links hold."""
    root = paths.shipped("README.md").parent
    names = "README.md", "CHANGELOG.md", "LICENSE", "CITATION.cff", "data/README.md"
    named = [root / name for name in names]
    pictures = *root.glob("docs/*.png"), *root.glob("figures/_corpora/answer.png")
    for file in (*named, *root.glob("docs/*.md"), *pictures):
        target = site / MANUAL / file.relative_to(root)
        if file.suffix == ".md":
            top = "./" if file.parent == root else "../"
            _render(_of_markdown(file.read_text("utf-8")), target.with_suffix(".html"), manual=top)
        else:
            _put(target, file.read_bytes())


def _write_entrance(site: Path, corpus: str) -> None:
    """The page that a web server gives for the site's own address."""
    href = f"{quote(corpus)}/index.html"
    html = (
        f'<!DOCTYPE html><html lang="en"><meta charset="utf-8"><title>alhelpers</title>'
        f'<meta http-equiv="refresh" content="0; url={href}"><a href="{href}">The report</a></html>'
    )
    _put(site / "index.html", html.encode())


def _of_markdown(text: str) -> Any:
    return nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(text)])


def _title(notebook: Any) -> str:
    return str(notebook.cells[0].source.partition("\n")[0].lstrip("# "))


def _attach(notebook: Any, folder: Path) -> None:
    """Put beside the page the files of the figures and tables that its `Page` has kept."""
    for output in (output for cell in notebook.cells for output in cell.get("outputs", ())):
        facts = output.get("metadata", {}).get(markup.KEY, {})
        if "figure" in facts:
            del output.data["image/png"]  # or nbconvert would write it a second time
            for name in f"{facts['figure']}.png", f"{facts['figure']}.pdf":
                kept = folder.parent.parent / "figures" / facts["folder"] / name
                _put(folder / "figures" / name, kept.read_bytes())
        elif "table" in facts:
            _put(folder / "tables" / f"{facts['table']}.tex", facts["latex"].encode())


def _render(notebook: Any, file: Path, **page: Any) -> None:
    page |= {"title": _title(notebook), "stem": file.stem, "version": version("alhelpers")}
    page |= {"folder": file.parent}
    resources = {"page": page, "unique_key": file.stem, "output_files_dir": "figures"}
    html, made = _exporter().from_notebook_node(notebook, resources)
    for name, content in made["outputs"].items():
        _put(file.parent / name, content)
    _put(file, html.encode())


@functools.cache
def _exporter() -> TemplateExporter:
    """Not `HTMLExporter`, which parses each finished page again for the sake of its own theme."""
    config = Config(
        NbConvertBase={"display_data_priority": _SHOWN.split()},
        TagRemovePreprocessor={"remove_cell_tags": _OFF_THE_PAGE},
        ExtractOutputPreprocessor={"enabled": True},
    )
    highlight = functools.cache(Highlight2HTML(pygments_lexer="python"))  # corpora share their code
    return TemplateExporter(
        config,
        template_name="template",
        template_file="index.html.j2",
        extra_template_basedirs=[str(Path(__file__).parent)],
        optimistic_validation=True,
        filters={"finished": _finished, "with_equations": _with_equations, "highlight": highlight},
    )


def _with_equations(html: str) -> str:
    """A Markdown cell's TeX as MathML, which a browser sets with no script and no network."""

    def convert(match: re.Match) -> str:
        if match["block"]:
            mathml = latex_to_mathml(unescape(match["block"]), display="block")
            return f'<span class="equation">{mathml}</span>'
        return latex_to_mathml(unescape(match["inline"])) if match["inline"] else match[0]

    # As an operator, the name gets space around it.
    return _TEX.sub(convert, html).replace("<mi>log</mi>", '<mo rspace=".15em">log</mo>')


def _finished(html: str, page: Mapping[str, Any]) -> str:
    """A page's body, with its links made to hold on the site."""
    # nbconvert's own option for this would take the headings' ids too.
    html = re.sub(r'<a class="anchor-link".*?</a>', "", html)
    html = re.sub(r'(href="(?!\w+:)[^"]*)\.md(?=["#])', r"\1.html", html)
    html = re.sub(r'(<h\d id=")([^"]*)', _as_on_github, html)
    if "report" not in page:
        return html

    def if_built(link: re.Match) -> str:
        """A link to a page that this site lacks is left as plain text."""
        return (
            link[0]
            if (page["folder"] / unquote(link[1])).with_suffix(".ipynb").exists()
            else link[2]
        )

    html = re.sub(
        r'<a href="((?:\.\./[^/"]+/)?(?:\d\d-[\w-]+|index)\.html)[^"]*">(.*?)</a>', if_built, html
    )
    html = html.replace('href="../docs/', f'href="{page["manual"]}docs/')
    html = html.replace('</details><details class="code"><summary>Code</summary>', "")
    return glossary.linked(html, f"{page['manual']}docs/glossary.html")


def _as_on_github(heading: re.Match) -> str:
    return heading[1] + re.sub(r"[^\w-]", "", unescape(unquote(heading[2])).lower())


def _put(file: Path, content: bytes) -> None:
    with replacing(file) as draft:
        draft.write_bytes(content)
