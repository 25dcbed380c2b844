"""What the notebooks share: checked parameters, and a way to show tables and keep figures."""

import ast
import difflib
import os
import tempfile
from collections.abc import Callable, Mapping
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import PIL.Image
from IPython.display import HTML, Image, Markdown, display
from matplotlib.figure import Figure

from alhelpers import plots
from alhelpers.corpus import demo, downloads
from alhelpers.plots import style
from alhelpers.site import latex, limits, markup, words
from alhelpers.study.presets import PRESETS
from alhelpers.study.savings import Savings
from alhelpers.study.study import Study, lacks
from alhelpers.support import paths
from alhelpers.support.errors import AlhelpersError
from alhelpers.support.files import replacing

Named = TypeVar("Named", str, pd.DataFrame)
_ON_SCREEN = 0.56  # of a figure's pixels
_ON_NEW_TEXT = "Accuracy on new text (%)"
_PARAMETERS: dict[str, type] = {
    **dict.fromkeys(["corpus", "preset", "out", "scheduler"], str),
    **dict.fromkeys(["batch", "subset", "folds", "seed", "jobs"], int),
    "variance": float,
    "stored": bool,
}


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
    if not study.has_trees:
        style.reword(figure, study.worded)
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
    gives the types of parameters that are the notebook's own. A `shared` page is the same for
    all corpora.
    """

    def __init__(
        self,
        name: str,
        namespace: Mapping[str, Any],
        also: Mapping[str, type] | None = None,
        shared: bool = False,
        **parts: Any,
    ):
        checked = parameters(namespace, **_PARAMETERS, **(also or {}))
        given = {key: checked[key] for key in _PARAMETERS}
        given["out"] = paths.project_root() / Path(given["out"]).expanduser()
        if not given["stored"]:
            given["corpus"] = path(given["corpus"])
        self.name, self.shared, self.study = name, shared, Study(**given, **parts)
        self.results, self.preset = self.study.results, PRESETS[self.study.preset]
        self.warnings = [] if shared else self.study.warnings
        warnings = "".join(map(_warning, self.warnings))
        _display(f"<p>Corpus: <b>{escape(self.study.name)}</b></p>{warnings}", hidden=True)

    def needs(self, what: str) -> None:
        """Trees, decisions or seconds. A report leaves the notebook out where it lacks them."""
        if lack := lacks(self.study, what):
            raise AlhelpersError(f"{self.study.name}: {lack}, which this notebook needs.")

    def result(self, compute: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        """The table stored under this function's name. Unless `stored`, it is made first."""
        if not self.study.stored:
            return self.study.save(compute.__name__, compute())
        return self.results[compute.__name__]

    def result_if(self, wanted: object) -> Callable[[Callable], pd.DataFrame | None]:
        """For a table that not every run makes. Failing that, an earlier run's, or else None."""

        def optional(compute: Callable[[], pd.DataFrame]) -> pd.DataFrame | None:
            if wanted and not self.study.stored:
                return self.result(compute)
            is_stored = compute.__name__ in self.results
            return self.results[compute.__name__] if is_stored else None

        return optional

    def read(self, table: str, notebook: str) -> pd.DataFrame:
        """A table that another notebook writes. That one is run first, if the table is stale."""
        study = self.study
        current = table in self.results and self.results.provenance[table] == study.provenance
        if not (study.stored or current):
            if study.settings.added:
                raise AlhelpersError(
                    f"Run {notebook} first, with the same feature sets and models."
                )
            from alhelpers.site import execution

            source = paths.find(f"notebooks/{notebook}.ipynb")
            with tempfile.TemporaryDirectory() as scratch:
                execution.execute(
                    source, Path(scratch, source.name), **execution.parameters_of(study)
                )
        return self.results[table]

    def live_study(self) -> Study:
        """For cells that need sentences. Stored results hold none, so another corpus stands in."""
        study = self.study
        if study.stored:
            here = [name for name in downloads.PUBLISHED if downloads.home(name).is_dir()]
            study = Study(here[0] if here else "demo", jobs=1)
        self.warnings = [demo.NOTE] if study.provenance["demo"] else []
        self._source = f"Corpus {study.name}."
        warn(*self.warnings)
        return study

    def named(self, content: Named) -> Named:
        """A text or a table with the third expert under the name that it has on this corpus."""
        if isinstance(content, str):
            return content.replace("conglom", self.study.third_view)
        return content.replace("conglom", self.study.third_view, regex=True)

    def curves(
        self,
        name: str,
        title: str,
        saved: Savings,
        curves: list[str],
        data: str = "curves",
        replay: bool = False,
        **drawing: Any,
    ) -> None:
        """Learning curves on new text. `drawing` may give the `unit`, or where they `end`."""
        drawing = {"unit": saved.costs.unit, "levels": saved.levels} | drawing
        drawn = plots.learning_curves(saved.curves, curves, title, ylabel=_ON_NEW_TEXT, **drawing)
        self.figure(name, drawn, words.CURVES, data, replay)

    def figure(
        self,
        name: str,
        figure: Figure,
        caption: str = "",
        data: str = "",
        replay: bool = False,
        source: str = "",
    ) -> None:
        """Show a figure, and keep it as PNG and PDF. `data` names the CSV files that it comes from.

        `source` is for one that shows another corpus than the page's.
        """
        if self.study.third_view != "conglom" and not self.shared:
            style.reword(figure, self.named)
        if not self.study.has_trees:
            style.reword(figure, self.study.worded)
        signature = f"{source or self._source} Drawn by notebooks/{self.name}.ipynb."
        caption = f"{style.title_of(figure)}. {self.study.worded(caption)}".strip()
        file = style.save(figure, self._figures / name, signature, self._notes(replay), caption)
        show_kept(file, data)

    def table(
        self, name: str, table: pd.DataFrame, caption: str, data: str = "", replay: bool = False
    ) -> None:
        """Show a table, and keep it as LaTeX beside the figures."""
        if not self.study.has_trees:
            words_of = self.study.worded
            table = table.astype(object).map(
                lambda cell: words_of(cell) if isinstance(cell, str) else cell
            )
            table, caption = (
                table.rename(columns=lambda name: words_of(str(name))),
                words_of(caption),
            )
        signed = ". ".join([f"{caption} {self._source}".rstrip("."), *self._notes(replay)])
        folder = self._figures
        source = latex.as_latex(table, f"{signed}.", f"{folder.name}-{name}")
        with replacing(folder / f"{name}.tex") as draft:
            draft.write_text(source, "ascii")
        caption += " This is a replay of recorded decisions." if replay else ""
        html = f'<div id="{escape(name)}">{markup.as_html(table, escape(caption))}</div>'
        _display(html, table=name, latex=source, data=data.split())

    def close(self) -> None:
        """The corpus's limits, and what produced the results."""
        _display(limits.footer(self.study.provenance, self.results), hidden=True)

    @cached_property
    def _source(self) -> str:
        return "" if self.shared else f"Corpus {self.study.name}."

    @property
    def _figures(self) -> Path:
        """A shared page has a folder of its own."""
        return (
            self.study.out / "figures" / (f"_{self.name[3:]}" if self.shared else self.study.name)
        )

    def _notes(self, replay: bool) -> list[str]:
        return [*self.warnings, *([words.REPLAY] if replay else [])]


def show_kept(file: Path, data: str = "") -> None:
    """A figure that a `Page` has kept."""
    with PIL.Image.open(file) as image:
        caption = str(image.info["Title"])
        alt = str(image.info.get("Description") or caption)
        width, height = (round(side * _ON_SCREEN) for side in image.size)
    facts = {"figure": file.stem, "folder": file.parent.name, "caption": caption, "alt": alt}
    facts |= {"width": width, "height": height, "data": data.split()}  # type: ignore[dict-item]
    display(Image(file.read_bytes(), width=width, alt=alt), metadata={markup.KEY: facts})
    _display(f"<small>{escape(caption)}</small>", hidden=True)
