"""HTML pages that need no network, one for each executed notebook."""

import functools
from collections.abc import Mapping
from pathlib import Path

import jinja2
import nbformat
from markupsafe import Markup
from nbconvert import HTMLExporter

from alhelpers.cache import replacing
from alhelpers.study import Study
from alhelpers.study.claims import FAILS, HOLDS, INCONCLUSIVE


def write_page(executed: Path, study: Study, pages: Mapping[str, str] | None = None) -> str:
    """Render an executed notebook beside itself, and return its title.

    With `pages` it is the index, which links to them and shows no code.
    """
    notebook = nbformat.read(executed, 4)
    title = str(notebook.cells[0].source.splitlines()[0].lstrip("# "))
    # Parameters hold local paths, and stderr holds progress bars.
    hidden = {"parameters", "injected-parameters"}
    notebook.cells = [c for c in notebook.cells if not hidden & set(c.metadata.get("tags", ()))]
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    body, _ = _exporter(code=not pages).from_notebook_node(notebook)
    loader = jinja2.PackageLoader("alhelpers.report", ".")
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("page.html.j2")
    html = template.render(title=title, corpus=study.name, body=_marked(body), pages=pages)
    with replacing(executed.with_suffix(".html")) as draft:
        draft.write_text(html, "utf-8")
    return title


def write_index(file: Path, study: Study, pages: Mapping[str, str]) -> None:
    write_page(file.with_suffix(".ipynb"), study, pages)


@functools.cache
def _exporter(code: bool) -> HTMLExporter:
    # The other templates load MathJax and require.js from the network.
    return HTMLExporter(template_name="basic", exclude_input=not code)


def _marked(html: str) -> Markup:
    """Trusted HTML, with each cell that holds a verdict coloured."""
    for verdict, kind in {HOLDS: "holds", FAILS: "fails", INCONCLUSIVE: ""}.items():
        badge = f'<span class="verdict {kind}">{verdict}</span>'
        html = html.replace(f"<td>{verdict}</td>", f"<td>{badge}</td>")
    return Markup(html)
