"""What the notebooks share: checked parameters, and a way to show tables and keep figures."""

import ast
import difflib
from collections.abc import Mapping
from html import escape
from typing import Any

import pandas as pd
from IPython.display import HTML, Image, Markdown, display
from matplotlib.figure import Figure

from alhelpers.errors import AlhelpersError
from alhelpers.plots import style
from alhelpers.report import limits
from alhelpers.study.study import Study, project_root


def parameters(namespace: Mapping[str, Any], **types: type) -> dict[str, Any]:
    """A notebook's parameters, checked: papermill only warns of an unknown one."""
    cells = [cell for cell in namespace.get("In", []) if cell.startswith("# Parameters")]
    nodes = ast.walk(ast.parse(cells[-1] if cells else ""))
    for name in (n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)):
        if name not in types:
            hint = "".join(
                f" Did you mean `{n}`?" for n in difflib.get_close_matches(name, types, 1)
            )
            raise AlhelpersError(f"Unknown parameter `{name}`.{hint} Known: {', '.join(types)}.")
    for name, kind in types.items():
        if type(namespace.get(name)) is not kind:  # `-p stored false` arrives as a true string
            raise AlhelpersError(
                f"The parameter `{name}` is {namespace.get(name)!r}. Give a Python {kind.__name__}."
            )
    return {name: namespace[name] for name in types}


def path(given: str) -> str:
    """A notebook's relative paths start at the checkout, like those given to make."""
    return str(project_root() / given) if given and not given.startswith("~") else given


def say(markdown: str) -> None:
    display(Markdown(markdown))


def show(content: pd.DataFrame | str) -> None:
    """A whole table without its index, or some HTML. JupyterLab must not take `$` for TeX."""
    if isinstance(content, pd.DataFrame):
        content = content.to_html(index=False, border=0, na_rep="–")
    display(HTML(f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'))


def warn(*warnings: str) -> None:
    for warning in warnings:
        show(f'<p style="color:{style.ALERT}"><b>{escape(warning)}</b></p>')


class Page:
    """One notebook of the study. `name` is its file name, which each of its figures carries."""

    def __init__(self, name: str, namespace: Mapping[str, Any]):
        given = parameters(
            namespace,
            corpus=str,
            preset=str,
            stored=bool,
            out=str,
            jobs=int,
            scheduler=str,
            seed=int,
        )
        given["out"] = path(given["out"])
        if not given["stored"]:
            given["corpus"] = path(given["corpus"])
        self.name, self.study = name, Study(**given)
        show(f"<p>Corpus: <b>{escape(self.study.name)}</b></p>")
        warn(*self.study.warnings)

    def figure(self, name: str, figure: Figure) -> None:
        """Show a figure, and keep it in `figures/<corpus>/` as PNG and PDF."""
        study = self.study
        source = f"Corpus {study.name}. Drawn by notebooks/{self.name}.ipynb."
        file = style.save(figure, study.out / "figures" / study.name / name, source, study.warnings)
        title = figure.axes[0].get_title("left") or name
        display(Image(file.read_bytes(), alt=title))

    def close(self) -> None:
        """The corpus's limits, and what produced the results."""
        show(limits.footer(self.study.provenance))
