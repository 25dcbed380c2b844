"""How a notebook shows text, tables and figures."""

from html import escape
from typing import Any

import pandas as pd
from IPython.display import HTML, Image, Markdown, display
from matplotlib.figure import Figure

from alworkbench.report import markup
from alworkbench.report.plots import style
from alworkbench.study.study import Study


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
