"""What the notebooks share: checked parameters, and a way to show tables and keep figures."""

import ast
import difflib
import os
import tempfile
from collections.abc import Collection, Mapping
from html import escape
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import PIL.Image
from IPython.display import HTML, Image, Markdown, display
from matplotlib.figure import Figure

from alhelpers.corpus import demo, downloads
from alhelpers.plots import style
from alhelpers.simulation import FOLDS
from alhelpers.site import latex, limits, markup, tables
from alhelpers.study.study import Study
from alhelpers.support import paths
from alhelpers.support.errors import AlhelpersError
from alhelpers.support.files import replacing

Named = TypeVar("Named", str, pd.DataFrame)
_ON_SCREEN = 0.56  # of a figure's pixels
_COMMON = {
    "corpus": str,
    "preset": str,
    "stored": bool,
    "out": str,
    "jobs": int,
    "scheduler": str,
    "seed": int,
}
_SETTINGS = {"batch": int, "subset": int, "variance": float, "folds": int}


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
    _display(content)


def _display(html: str, **for_the_site: Any) -> None:
    wrapped = f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
    display(HTML(wrapped), metadata={markup.KEY: for_the_site})


def show_figure(figure: Figure, study: Study) -> None:
    """Show a figure without keeping it."""
    signed = style.sign(figure, f"Corpus {study.name}.", study.warnings)
    display(Image(style.png(signed), alt=f"{style.title_of(figure)}. {figure.get_label()}"))


def warn(*warnings: str) -> None:
    for warning in warnings:
        show(_warning(warning))


def _warning(text: str) -> str:
    return f'<p style="color:{style.ALERT}"><b>{escape(text)}</b></p>'


class Page:
    """One notebook of the study. `name` is its file name, which each of its figures carries.

    Its `study` is made from the notebook's parameters, and any `feature_sets` or `models`. `also`
    gives the types of parameters that are the notebook's own.
    """

    def __init__(
        self,
        name: str,
        namespace: Mapping[str, Any],
        also: Mapping[str, type] | None = None,
        **parts: Any,
    ):
        settings = {key: kind for key, kind in _SETTINGS.items() if key in namespace}
        checked = parameters(namespace, **_COMMON, **settings, **(also or {}))
        given = {key: checked[key] for key in _COMMON | settings}
        given["out"] = paths.project_root() / Path(given["out"]).expanduser()
        if not given["stored"]:
            given["corpus"] = path(given["corpus"])
        self.name, self.study = name, Study(**given, **parts)
        warnings = "".join(map(_warning, self.study.warnings))
        _display(f"<p>Corpus: <b>{escape(self.study.name)}</b></p>{warnings}", hidden=True)
        # From stored results, the first notebook shows the demo treebank.
        about_corpus = name != "overview" and not (self.study.stored and name.startswith("00"))
        if about_corpus and not self.study.has_trees:
            first, *others = map(escape, self.study.experts)
            cost = "<i>decisions</i> are its <code>cost</code>"
            if not self.study.has_decisions:
                cost = "a cost is a number of sentences"
            show(
                "<p>This corpus is a table of candidates. Here a <i>sentence</i> is one of its "
                f"items, a <i>parse</i> is a candidate, and {cost}. "
                f"Its experts are {', '.join([first, *others])}, and {first} takes the "
                "place of the paper's single model.</p>"
            )
        if about_corpus and self.study.has_trees and not self.study.has_decisions:
            say("This corpus records no decisions, so **a cost here is a number of sentences**.")
        if about_corpus and self.study.third_view != "conglom":
            say(
                "This corpus has derivations alone, so the paper's third model, conglom, cannot be "
                f"built. A model of word-to-word dependencies, **{self.study.third_view}**, stands "
                "in. The CSV files keep the name `conglom` for its place."
            )

    @property
    def pool(self) -> int:
        """How many sentences a fold has to choose from, at most."""
        if self.study.stored:
            sentences = int(tables.group(self.study.results["corpus"], "corpus")["sentences"])
        else:
            sentences = len(self.study.data)
        return sentences - sentences // FOLDS

    def needs_trees(self) -> None:
        """A report on a table of candidates leaves out each notebook that calls this."""
        if not self.study.has_trees:
            raise AlhelpersError(
                f"{self.study.name} is a table of candidates, and this notebook needs a treebank."
            )

    def needs_decisions(self) -> None:
        """A report on a corpus that records none leaves out each notebook that calls this."""
        self.needs_trees()
        if not self.study.has_decisions:
            raise AlhelpersError(
                f"{self.study.name} records no decisions, and this notebook replays them."
            )

    def named(self, content: Named) -> Named:
        """A text or a table with the third model under the name that it has on this corpus."""
        if isinstance(content, str):
            return content.replace("conglom", self.study.third_view)
        table = content.replace("conglom", self.study.third_view, regex=True)
        if {"quantity", "paper"} <= set(table):  # the paper's is not for the stand-in
            table["paper"] = table["paper"].where(table["quantity"] == content["quantity"])
        return table.rename(columns={"conglom": self.study.third_view})

    def read(self, table: str, notebook: str) -> pd.DataFrame:
        """A table that another notebook writes. That one is run first, if the table is stale."""
        study = self.study
        current = table in study.results and study.results.provenance[table] == study.provenance
        if not (study.stored or current):
            if study.settings.own:
                raise AlhelpersError(
                    f"Run {notebook} first, with the same feature sets and models."
                )
            from alhelpers.site import build

            source = paths.find(f"notebooks/{notebook}.ipynb")
            with tempfile.TemporaryDirectory() as scratch:
                build.execute(source, Path(scratch, source.name), **build.parameters_of(study))
        return study.results[table]

    def live_study(self) -> Study:
        """For cells that need sentences, which stored results do not hold."""
        if not self.study.stored:
            return self.study
        warn("Stored results hold no sentences, so what follows is on the generated demo treebank.")
        return Study(demo.demo_profile(), jobs=self.study.jobs, folds=3)

    def figure(
        self,
        name: str,
        figure: Figure,
        corpora: Collection[str] = (),
        caption: str = "",
        data: str = "",
    ) -> None:
        """Show a figure, and `keep` it. `data` names the CSV files that it comes from."""
        self.keep(name, figure, corpora, caption)
        self._show(name, data, again=False)

    def keep(
        self, name: str, figure: Figure, corpora: Collection[str] = (), caption: str = ""
    ) -> None:
        """Write a figure in `figures/<corpus>/`, as PNG and PDF.

        One that shows the stored results of other `corpora` carries their names instead.
        """
        if set(corpora) - {self.study.name}:
            source, warnings = f"Corpora {', '.join(corpora)}.", []
        else:
            source, warnings = f"Corpus {self.study.name}.", self.study.warnings
        if self.study.third_view != "conglom":
            style.reword(figure, self.named)
        source += f" Drawn by notebooks/{self.name}.ipynb."
        caption = f"{style.title_of(figure)}. {self.named(caption)}".strip()
        style.save(figure, self._figures / name, source, warnings, caption)

    def recall(self, name: str, description: str = "", data: str = "") -> None:
        """Show a figure that another notebook has kept, if it has."""
        if (self._figures / f"{name}.png").is_file():
            self._show(name, data, again=True, description=description)

    def table(
        self,
        name: str,
        table: pd.DataFrame,
        caption: str,
        data: str = "",
        shade: pd.DataFrame | None = None,
        keep: bool = True,
    ) -> None:
        """Show a table, and `keep` it in `figures/<corpus>/` as LaTeX: not if it quotes text."""
        signed = [caption, f"From the report on {self.study.name}.", *self.study.warnings]
        if self.study.stored and not keep:  # so its text is from `live_study`
            signed = [caption, demo.NOTE]
        source = latex.as_latex(table, " ".join(signed), f"{self.study.name}-{name}")
        if keep:
            with replacing(self._figures / f"{name}.tex") as draft:
                draft.write_text(source, "ascii")
        html = f'<div id="{escape(name)}">{markup.as_html(table, escape(caption), shade)}</div>'
        _display(html, table=name, latex=source, data=data.split())

    def _show(self, name: str, data: str, again: bool, description: str = "") -> None:
        file = self._figures / f"{name}.png"
        with PIL.Image.open(file) as image:
            caption = str(image.info.get("Title", description))
            alt = str(image.info.get("Description") or caption)
            width, height = (round(side * _ON_SCREEN) for side in image.size)
        own = {"figure": name, "caption": caption, "alt": alt, "width": width, "height": height}
        own |= {"again": again, "data": data.split()}
        display(Image(file.read_bytes(), width=width, alt=alt), metadata={markup.KEY: own})
        _display(f"<small>{escape(caption)}</small>", hidden=True)

    @property
    def _figures(self) -> Path:
        return self.study.out / "figures" / self.study.name

    def close(self) -> None:
        """The corpus's limits, and what produced the results."""
        _display(limits.footer(self.study.provenance, self.study.results), hidden=True)
