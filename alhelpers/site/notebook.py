"""What all notebooks share: checked parameters, and ways to show text, tables and figures."""

import ast
import difflib
import os
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import HTML, Image, Markdown, display
from matplotlib.figure import Figure

from alhelpers.corpus import downloads
from alhelpers.plots import style
from alhelpers.site import markup
from alhelpers.study.study import Study
from alhelpers.support import paths
from alhelpers.support.errors import AlhelpersError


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
        # `-p stored false` arrives as a true string.
        if type(namespace.get(name)) not in ((int, float) if kind is float else (kind,)):
            raise AlhelpersError(
                f"The parameter `{name}` is {namespace.get(name)!r}. Give a Python {kind.__name__}."
            )
    return {name: namespace[name] for name in types}


def path(given: str) -> str:
    """A notebook's relative paths start at the checkout, like those given to make."""
    if given in downloads.NAMES and not (paths.project_root() / given).exists():
        return str(downloads.locate(given))
    return str(paths.project_root() / given) if given and not given.startswith("~") else given


def encoder(given: str) -> str:
    """A folder as `path` finds it, or else a name on the hub. By default it is `make lab`'s."""
    given = given or os.environ.get("ENCODER", "")
    return path(given) if given and Path(path(given)).expanduser().is_dir() else given


def say(markdown: str) -> None:
    display(Markdown(markdown))


def show(content: pd.DataFrame | str) -> None:
    """A whole table without its index, or some HTML. JupyterLab must not take `$` for TeX."""
    if isinstance(content, pd.DataFrame):
        content = markup.as_html(content)
    show_html(content)


def show_html(html: str, **for_the_site: Any) -> None:
    wrapped = f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
    display(HTML(wrapped), metadata={markup.KEY: for_the_site})


def show_figure(figure: Figure, study: Study) -> None:
    """Show a figure without keeping it."""
    signed = style.sign(figure, f"Corpus {study.name}.", study.warnings)
    display(Image(style.png(signed), alt=f"{style.title_of(figure)}. {figure.get_label()}"))


def warn(*warnings: str, **for_the_site: Any) -> None:
    for text in warnings:
        show_html(f'<p style="color:{style.ALERT}"><b>{escape(text)}</b></p>', **for_the_site)
