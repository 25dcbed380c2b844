"""A corpus's folder of the site: a page for each executed notebook, and all that they link to.

It needs no network and no script.
"""

import base64
import functools
import re
from collections.abc import Collection, Iterator, Mapping
from html import escape
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import jinja2
import nbformat
import pygments
from markupsafe import Markup
from nbconvert.filters import markdown2html, strip_ansi
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from alhelpers.cache import replacing
from alhelpers.report import glossary, limits, markup
from alhelpers.study import Study

_FOLD = '<details class="code"><summary>Code</summary>'
_OTHER_CORPUS = re.compile(r'href="\.\./([^/"]+)/05-claims\.html')
_EMBEDDED = re.compile(r'<img ([^>]*)src="data:image/png;base64,([^"]+)">')


def write_site(
    folder: Path, study: Study, stems: Collection[str], others: Mapping[str, Collection[str]]
) -> None:
    """Render the executed notebooks in `folder`. `others` has the pages of the site's corpora."""
    titles = {stem: _title(_read(folder / f"{stem}.ipynb")) for stem in stems}
    for file in (*study.results.folder.glob("*.csv"), study.results.folder / "provenance.json"):
        _put(folder / "data" / file.name, file.read_bytes())
    _write(folder / "glossary.html", "Glossary", glossary.page(), study, titles, others)
    for stem in (*stems, "index"):  # the index last, since it marks the report as finished
        write_page(folder / f"{stem}.ipynb", study, titles, others)


def write_page(
    executed: Path,
    study: Study,
    pages: Mapping[str, str] | None = None,
    others: Mapping[str, Collection[str]] | None = None,
) -> str:
    """Render an executed notebook beside itself, and return its title. `pages` has all titles."""
    notebook, others = _read(executed), others or {}
    body = glossary.linked("\n".join(_cells(notebook, executed, study)))
    body = body.replace(f"</details>\n{_FOLD}", "")  # cells in a row share one fold

    def within_site(link: re.Match) -> str:
        there = unquote(link[1]) in (study.name, *others)
        return link[0] if there else 'href="07-second-domain.html'

    body = _OTHER_CORPUS.sub(within_site, body)
    _write(executed.with_suffix(".html"), _title(notebook), body, study, pages or {}, others)
    return _title(notebook)


def write_index(file: Path, study: Study, pages: Mapping[str, str]) -> None:
    write_page(file.with_suffix(".ipynb"), study, pages)


def write_entrance(site: Path, corpus: str) -> None:
    """The page that a web server gives for the site's own address."""
    href = f"{quote(corpus)}/index.html"
    html = (
        f'<!DOCTYPE html><html lang="en"><meta charset="utf-8"><title>alhelpers</title>'
        f'<meta http-equiv="refresh" content="0; url={href}"><a href="{href}">The report</a></html>'
    )
    _put(site / "index.html", html.encode())


def _read(executed: Path) -> Any:
    return nbformat.v4.reads(executed.read_text("utf-8"))  # with no validation, which is slow


def _title(notebook: Any) -> str:
    return str(notebook.cells[0].source.splitlines()[0].lstrip("# "))


def _write(
    file: Path,
    title: str,
    body: str,
    study: Study,
    titles: Mapping[str, str],
    others: Mapping[str, Collection[str]],
) -> None:
    order = {"index": "Overview", **titles, "glossary": "Glossary"}
    stems, stem = list(order), file.stem
    place = stems.index(stem) if stem in order else 0
    same_page = {
        name: f"../{quote(name)}/{stem if stem in (*own, 'glossary') else 'index'}.html"
        for name, own in (others or {study.name: titles}).items()
    }
    html = _template().render(
        title=title,
        stem=stem,
        study=study,
        body=Markup(body),
        order=order,
        previous=stems[place - 1],
        next=stems[(place + 1) % len(stems)],
        same_page=same_page,
        data=sorted(own.name for own in (file.parent / "data").glob("*")),
        footer=Markup(glossary.linked(limits.footer(study.provenance, study.results))),
    )
    _put(file, html.encode())


@functools.cache
def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("alhelpers.report", ".")
    return jinja2.Environment(loader=loader, autoescape=True).get_template("page.html.j2")


def _cells(notebook: Any, executed: Path, study: Study) -> Iterator[str]:
    numbers = count(1)

    def as_file(image: re.Match) -> str:
        """Only an image with a file of its own can be opened at its full size."""
        name = f"figures/{quote(executed.stem)}-{next(numbers)}.png"
        _put(executed.parent / unquote(name), base64.b64decode(image[2]))
        return f'<a href="{name}"><img {image[1]}src="{name}"></a>'

    for cell in notebook.cells:
        tags = set(cell.metadata.get("tags", ()))
        if cell.cell_type == "markdown":
            yield _markdown(cell.source)
        elif cell.cell_type == "code" and not tags & {"parameters", "injected-parameters"}:
            if executed.stem != "index":  # whose cells only recall the other pages
                yield f"{_FOLD}{_highlighted(cell.source)}</details>"
            for output in cell.outputs:
                if html := _output(output, executed.parent, study):
                    yield _EMBEDDED.sub(as_file, html)


def _output(output: Any, folder: Path, study: Study) -> str:
    data, own = output.get("data", {}), output.get("metadata", {}).get(markup.KEY, {})
    if output.get("name") == "stderr" or own.get("hidden"):  # stderr holds progress bars
        return ""
    links = [f'<a href="data/{name}.csv">{name}.csv</a>' for name in own.get("data", ())]
    if name := own.get("figure"):
        for kind in ("png", "pdf"):
            file = f"figures/{study.name}/{name}.{kind}"
            _put(folder / f"figures/{name}.{kind}", (study.out / file).read_bytes())
        stem, anchor = f"figures/{quote(name)}", "" if own["again"] else f' id="{escape(name)}"'
        links = [f'<a href="{stem}.png">Enlarge</a>', f'<a href="{stem}.pdf">PDF</a>', *links]
        return (
            f'<figure{anchor}><a href="{stem}.png"><img src="{stem}.png" '
            f'alt="{escape(own["alt"])}" width="{own["width"]}" height="{own["height"]}"></a>'
            f"<figcaption>{escape(own['caption'])} {_files(links)}</figcaption></figure>"
        )
    if name := own.get("table"):
        _put(folder / f"tables/{name}.tex", own["latex"].encode())
        links.insert(0, f'<a href="tables/{quote(name)}.tex">LaTeX</a>')
        return data["text/html"].replace("</caption>", f" {_files(links)}</caption>")
    if "text/html" in data:
        return data["text/html"]
    if "text/markdown" in data:
        return _markdown(data["text/markdown"])
    if "image/png" in data:
        alt = escape(output.metadata.get("image/png", {}).get("alt", "A figure"))
        return f'<img alt="{alt}" src="data:image/png;base64,{data["image/png"]}">'
    return f"<pre>{escape(strip_ansi(output.get('text') or data.get('text/plain', '')))}</pre>"


def _files(links: list[str]) -> str:
    return f'<span class="files">{" · ".join(links)}</span>'


@functools.cache  # every corpus has the same cells
def _markdown(source: str) -> str:
    return re.sub(r'<a class="anchor-link".*?</a>', "", markdown2html(source))


@functools.cache
def _highlighted(code: str) -> str:
    return pygments.highlight(code, PythonLexer(), HtmlFormatter())


def _put(file: Path, content: bytes) -> None:
    with replacing(file) as draft:
        draft.write_bytes(content)
