"""Executed notebooks and the manual as one site, which needs no network and no script."""

import functools
import os
import re
from collections.abc import Iterator, Mapping
from html import escape, unescape
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import nbformat
from latex2mathml.converter import convert as latex_to_mathml
from nbconvert import TemplateExporter
from nbconvert.filters import Highlight2HTML
from traitlets.config import Config

from alworkbench.files import is_own, write_own
from alworkbench.report import contents, corpora, glossary, limits, markup, outputs
from alworkbench.report.outputs import MANUAL, SHARED
from alworkbench.study.study import Study

_TEX = re.compile(r"<code>.*?</code>|\$\$(?P<block>.+?)\$\$|\$(?P<inline>[^$\n]+)\$", re.S)
# Cells for those who run a notebook, and not for those who read its page.
_OFF_THE_PAGE = {"parameters", "injected-parameters", "files"}
_SHOWN = "text/html text/markdown image/svg+xml image/png image/jpeg text/plain"
_FIRST_BEYOND = "06b"  # the shared notebooks before this belong to the replication


class Entry(NamedTuple):
    """A page of the site."""

    file: str  # from the site's top
    part: str
    notebook: Any
    study: Study | None = None

    @property
    def title(self) -> str:
        if self.study and self.file.endswith("/index.html"):
            return f"The corpus {self.study.name}"
        return str(self.notebook.cells[0].source.partition("\n")[0].lstrip("# "))


def write_site(out: Path) -> None:
    """Render all that has been executed under `out`, so that each page leads to the next."""
    site = out / "reports"
    studies = [Study(name, out=out, stored=True) for name in corpora.reported(out)]
    entries = list(_in_reading_order(site, studies))
    for place, entry in enumerate(entries):
        page = {
            "entry": entry,
            "entries": entries,
            "previous": entries[place - 1],
            "next": entries[(place + 1) % len(entries)],
            "same_page": {study.name: _same_page(entry, study, entries) for study in studies},
        }
        if entry.study:
            page["limits"] = limits.footer(entry.study.provenance, entry.study.results)
            page["data"] = outputs.data_files(entry.study)
        _render(site, page)
    for file, source in outputs.manual().items():
        if source.suffix != ".md":
            write_own(site / file, source.read_bytes())


def _in_reading_order(site: Path, studies: list[Study]) -> Iterator[Entry]:
    """One corpus stands for the replication, and the others follow what goes beyond it."""

    def executed(folder: str) -> dict[str, Any]:
        files = sorted(filter(is_own, (site / folder).glob("*.ipynb")))
        return {file.stem: _read(file.read_text("utf-8")) for file in files}

    def of_corpus(study: Study, part: str) -> Iterator[Entry]:
        notebooks = executed(study.name)
        for stem in sorted(notebooks, key=lambda stem: stem != "index"):
            yield Entry(f"{study.name}/{stem}.html", part, notebooks[stem], study)

    shared = executed(SHARED)
    yield Entry("index.html", "", shared.pop(contents.OVERVIEW))
    early, late = "The replication", "Beyond the paper"
    ours = [
        Entry(f"{SHARED}/{stem}.html", early if stem < _FIRST_BEYOND else late, notebook)
        for stem, notebook in shared.items()
    ]
    yield from (entry for entry in ours if "/00-" in entry.file)
    for study in studies[:1]:
        yield from of_corpus(study, early)
    yield from (entry for entry in ours if "/00-" not in entry.file)
    for study in studies[1:]:
        yield from of_corpus(study, "Other corpora")
    for file, source in outputs.manual().items():
        if source.suffix == ".md":
            cell = nbformat.v4.new_markdown_cell(source.read_text("utf-8"))
            yield Entry(file, "The manual", nbformat.v4.new_notebook(cells=[cell]))


@functools.lru_cache(maxsize=100)
def _read(text: str) -> Any:
    """A site is rendered twice in one run, and nbformat checks each notebook that it reads."""
    notebook = nbformat.reads(text, 4)
    for output in (output for cell in notebook.cells for output in cell.get("outputs", ())):
        if "figure" in output.get("metadata", {}).get(markup.KEY, {}):
            del output.data["image/png"]  # it has its file already
    return notebook


def _same_page(entry: Entry, study: Study, entries: list[Entry]) -> str:
    file = f"{study.name}/{Path(entry.file).name}"
    is_there = entry.study and any(other.file == file for other in entries)
    return file if is_there else f"{study.name}/index.html"


def _render(site: Path, page: dict[str, Any]) -> None:
    entry = page["entry"]
    file, top = site / entry.file, "../" * entry.file.count("/")
    # The overview stands at the top, and its figures among those of the shared pages.
    beside = f"{SHARED}/" if entry.file == "index.html" else ""
    page |= {"top": top, "beside": beside, "version": version("alhelpers")}
    page["manual"] = f"{top}{MANUAL}/"
    resources = {"page": page, "unique_key": file.stem, "output_files_dir": f"{beside}figures"}
    html, made = _exporter().from_notebook_node(entry.notebook, resources)
    for name, content in made["outputs"].items():
        write_own(file.parent / name, content)
    write_own(file, html.encode())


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
    entry = page["entry"]
    if entry.file.startswith(MANUAL):  # its README is the site's overview
        return html.replace('href="../README.html"', f'href="{page["top"]}index.html"')
    if entry.study:  # an index is named after its corpus
        html = re.sub("<h1.*?</h1>", lambda _: f"<h1>{escape(entry.title)}</h1>", html, count=1)
    if page["beside"]:  # whose links are written as on any shared page
        html = re.sub(r'href="(?=\d\d)', f'href="../{SHARED}/', html)
    html = html.replace('href="../docs/', f'href="../{MANUAL}/docs/')
    html = html.replace('href="../', f'href="{page["top"]}')
    built = {other.file for other in page["entries"]}

    def if_built(link: re.Match) -> str:
        """A link to a page that this site lacks is left as plain text."""
        target = os.path.normpath(Path(entry.file).parent / unquote(link[1]))
        return link[0] if target in built else link[2]

    html = re.sub(r'<a href="([^":#]+\.html)[^"]*">(.*?)</a>', if_built, html)
    html = html.replace('</details><details class="code"><summary>Code</summary>', "")
    return glossary.linked(html, f"{page['manual']}docs/glossary.html") if entry.part else html


def _as_on_github(heading: re.Match) -> str:
    return heading[1] + re.sub(r"[^\w-]", "", unescape(unquote(heading[2])).lower())
