"""HTML pages that need no network: one for each executed notebook, and the index."""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import nbformat
from markupsafe import Markup
from nbconvert import HTMLExporter

from alhelpers.cache import replacing
from alhelpers.report import findings, limits, tables
from alhelpers.study.claims import FAILS, HOLDS, INCONCLUSIVE
from alhelpers.study.study import Study


def _marked(html: str) -> Markup:
    """Trusted HTML, with each cell that holds a verdict coloured."""
    for verdict, kind in {HOLDS: "holds", FAILS: "fails", INCONCLUSIVE: ""}.items():
        badge = f'<span class="verdict {kind}">{verdict}</span>'
        html = html.replace(f"<td>{verdict}</td>", f"<td>{badge}</td>")
    return Markup(html)


def _write(template: str, file: Path, **context: Any) -> None:
    loader = jinja2.PackageLoader("alhelpers.report", ".")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["marked"] = _marked
    environment.filters["table"] = lambda table: _marked(table.to_html(index=False, border=0))
    with replacing(file) as draft:
        draft.write_text(environment.get_template(template).render(context), "utf-8")


def write_page(executed: Path, study: Study) -> str:
    """Render an executed notebook beside itself, and return its title."""
    notebook = nbformat.read(executed, 4)
    title = str(notebook.cells[0].source.splitlines()[0].lstrip("# "))
    # Parameters hold local paths, and stderr holds progress bars.
    hidden = {"parameters", "injected-parameters"}
    notebook.cells = [c for c in notebook.cells if not hidden & set(c.metadata.get("tags", ()))]
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    # The other templates load MathJax and require.js from the network.
    body, _ = HTMLExporter(template_name="basic").from_notebook_node(notebook)
    _write("page.html.j2", executed.with_suffix(".html"), title=title, corpus=study.name, body=body)
    return title


def write_index(file: Path, study: Study, pages: Mapping[str, str]) -> None:
    def figure(name: str, description: str) -> Markup:
        image = (study.out / "figures" / study.name / f"{name}.png").read_bytes()
        tag = Markup('<p style="max-width:none"><img alt="{}" src="data:image/png;base64,{}"></p>')
        return tag.format(description, base64.b64encode(image).decode())

    _write(
        "index.html.j2",
        file,
        title="Which sentences should a treebanker see?",
        corpus=study.name,
        warnings=study.warnings,
        results=study.results,
        footer=limits.footer(study.provenance),
        provenance=study.provenance,
        ecommerce=study.results_of("ecommerce"),
        pages=pages,
        figure=figure,
        findings=findings,
        tables=tables,
    )
