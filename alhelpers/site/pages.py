"""The site: a folder of pages for each corpus, and the manual. nbconvert renders them all.

It needs no network and no script.
"""

import functools
import re
from collections.abc import Collection, Mapping
from html import unescape
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import nbformat
from nbconvert import HTMLExporter
from traitlets.config import Config

import alhelpers
from alhelpers.site import glossary, limits, markup
from alhelpers.study.study import Study
from alhelpers.support import paths
from alhelpers.support.files import replacing

MANUAL = "_manual"  # the folder, which no corpus should be named after
# Cells for those who run a notebook, and not for those who read its page.
_OFF_THE_PAGE = {"parameters", "injected-parameters", "files"}
_SHOWN = "text/html text/markdown image/svg+xml image/png image/jpeg text/plain"


def write_site(
    folder: Path, study: Study, stems: Collection[str], others: Mapping[str, Collection[str]]
) -> None:
    """Render the executed notebooks in `folder`. `others` has the pages of the site's corpora."""
    notebooks = {stem: nbformat.read(folder / f"{stem}.ipynb", 4) for stem in ("index", *stems)}
    notebooks["glossary"] = _of_markdown(glossary.page())
    order = {stem: _title(notebook) for stem, notebook in notebooks.items()} | {"index": "Overview"}
    names = [f"{name}.csv" for name in study.results.provenance if name in study.results]
    data = [study.results.folder / name for name in sorted([*names, "provenance.json"])]
    for left in (*folder.glob("*.html"), *folder.glob("data/*")):  # by an earlier report
        left.unlink()
    for file in data:
        _put(folder / "data" / file.name, file.read_bytes())
    shared = {
        "corpus": study.name,
        "warnings": study.warnings,
        "order": order,
        "data": [file.name for file in data],
        "limits": glossary.linked(limits.footer(study.provenance, study.results)),
        "manual": f"../{MANUAL}/",
    }
    # Backwards, since the index marks the report as finished.
    for place, stem in reversed(list(enumerate(order))):
        _attach(notebooks[stem], folder, study)
        page = {"previous": [*order][place - 1], "next": [*order][(place + 1) % len(order)]}
        same_page = {
            name: f"../{quote(name)}/{stem if stem in (*own, 'glossary') else 'index'}.html"
            for name, own in others.items()
        }
        _render(notebooks[stem], folder / f"{stem}.html", **shared, **page, same_page=same_page)


def write_manual(site: Path) -> None:
    """The README and docs as pages, in their own folders, so that their links hold."""
    root = paths.shipped("README.md").parent
    names = "README.md", "CHANGELOG.md", "LICENSE", "CITATION.cff", "data/README.md"
    named = [root / name for name in names]
    for file in (*named, *root.glob("docs/*.md"), *root.glob("docs/*.png")):
        target = site / MANUAL / file.relative_to(root)
        if file.suffix == ".md":
            top = "./" if file.parent == root else "../"
            _render(_of_markdown(file.read_text("utf-8")), target.with_suffix(".html"), manual=top)
        else:
            _put(target, file.read_bytes())


def write_entrance(site: Path, corpus: str) -> None:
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


def _attach(notebook: Any, folder: Path, study: Study) -> None:
    """Put beside the page the files of the figures and tables that its `Page` has kept."""
    for output in (output for cell in notebook.cells for output in cell.get("outputs", ())):
        own = output.get("metadata", {}).get(markup.KEY, {})
        if "figure" in own:
            del output.data["image/png"]  # or nbconvert would write it a second time
            for name in f"{own['figure']}.png", f"{own['figure']}.pdf":
                kept = study.out / "figures" / study.name / name
                _put(folder / "figures" / name, kept.read_bytes())
        elif "table" in own:
            _put(folder / "tables" / f"{own['table']}.tex", own["latex"].encode())


def _render(notebook: Any, file: Path, **page: Any) -> None:
    page |= {"title": _title(notebook), "stem": file.stem, "version": alhelpers.__version__}
    resources = {"page": page, "unique_key": file.stem, "output_files_dir": "figures"}
    html, made = _exporter().from_notebook_node(notebook, resources)
    for name, content in made["outputs"].items():
        _put(file.parent / name, content)
    _put(file, html.encode())


@functools.cache
def _exporter() -> HTMLExporter:
    config = Config(
        NbConvertBase={"display_data_priority": _SHOWN.split()},
        TagRemovePreprocessor={"remove_cell_tags": _OFF_THE_PAGE},
        ExtractOutputPreprocessor={"enabled": True},
    )
    return HTMLExporter(
        config,
        template_name="template",
        extra_template_basedirs=[str(Path(__file__).parent)],
        optimistic_validation=True,
        filters={"finished": _finished},
    )


def _finished(html: str, page: Mapping[str, Any]) -> str:
    """A page's body, with its links made to hold on the site."""
    # nbconvert's own option for this would take the headings' ids too.
    html = re.sub(r'<a class="anchor-link".*?</a>', "", html)
    html = re.sub(r'(href="(?!\w+:)[^"]*)\.md(?=["#])', r"\1.html", html)
    if "corpus" not in page:
        return re.sub(r'(<h\d id=")([^"]*)', _as_on_github, html)

    def within_site(link: re.Match) -> str:
        return link[0] if unquote(link[1]) in page["same_page"] else 'href="07-second-domain.html'

    html = re.sub(r'href="\.\./([^/"]+)/05-claims\.html', within_site, html)
    html = html.replace('href="../docs/', f'href="{page["manual"]}docs/')
    html = html.replace('</details><details class="code"><summary>Code</summary>', "")
    return html if page["stem"] == "glossary" else glossary.linked(html)


def _as_on_github(heading: re.Match) -> str:
    return heading[1] + re.sub(r"[^\w-]", "", unescape(unquote(heading[2])).lower())


def _put(file: Path, content: bytes) -> None:
    with replacing(file) as draft:
        draft.write_bytes(content)
