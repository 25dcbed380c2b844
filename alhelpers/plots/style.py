"""One look for all figures, and one colour for each method."""

import zlib
from collections.abc import Callable, Sequence
from functools import wraps
from io import BytesIO
from pathlib import Path
from typing import Any, ParamSpec

import matplotlib as mpl
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from alhelpers.cache import replacing

P = ParamSpec("P")
INK, GREY, ALERT = "#222222", "#6b6b6b", "#a32800"
# From the palettes of Okabe and Ito and of Paul Tol, which are made for colour-blind readers.
COLOURS = {
    "random": "#444444",
    "us-product": "#0072B2",
    "us-config": "#E69F00",
    "lbp-product": "#56B4E9",
    "qbc": "#009E73",
    "kl-mean": "#CC79A7",
    "frugal": "#D55E00",
    "thrift": "#AA3377",
    "assisted random": "#997700",
    "assisted lbp-product": "#EE7733",
    "most-ambiguous": "#882255",
    "least-ambiguous": "#44AA99",
    "longest": "#332288",
    "shortest": "#999933",
    "sequential": "#CC6677",
}
_SPARE = ["#AA4499", "#117733", "#997700", "#6699CC"]
DASHES = {"product": "-", "config": "--", "ngram": ":", "conglom": "-."}
_STYLE = {
    "font.size": 10,
    "text.color": INK,
    "text.parse_math": False,  # a `$` in a corpus's name is a dollar
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "figure.constrained_layout.use": True,
    "pdf.fonttype": 42,
}


def colour(method: str) -> str:
    return COLOURS.get(method, _SPARE[zlib.crc32(method.encode()) % len(_SPARE)])


def dashes(model: str) -> Any:
    return DASHES.get(model, (0, (6, 1.5, *[1, 1.5] * (2 + zlib.crc32(model.encode()) % 2))))


def styled(draw: Callable[P, Figure]) -> Callable[P, Figure]:
    @wraps(draw)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> Figure:
        with mpl.rc_context(_STYLE):  # type: ignore[arg-type]
            return draw(*args, **kwargs)

    return in_style


@styled
def sign(figure: Figure, source: str, warnings: Sequence[str]) -> Figure:
    """Write the source and any warnings under the figure."""
    line = 0.17 / figure.get_figheight()
    for k, text in enumerate([*warnings, source]):
        style = {"color": ALERT, "weight": "bold"} if k < len(warnings) else {"color": GREY}
        figure.text(0.01, -line * (k + 0.3), text, fontsize=8, va="top", fontdict=style)
    return figure


def reword(figure: Figure, change: Callable[[str], str]) -> None:
    """Pass the labels of a figure through `change`."""
    for axes in figure.axes:
        for text in axes.texts:
            text.set_text(change(text.get_text()))
        for axis in (axes.xaxis, axes.yaxis):
            labels = [label.get_text() for label in axis.get_ticklabels()]
            if (changed := [*map(change, labels)]) != labels:
                axis.set_ticks(axis.get_ticklocs(), changed)


def save(figure: Figure, stem: Path, source: str, warnings: Sequence[str]) -> Path:
    """Write PNG and PDF, signed. Returns the PNG."""
    sign(figure, source, warnings)
    with mpl.rc_context(_STYLE):  # type: ignore[arg-type]
        frame = _laid_out(figure)
        # With no dates or versions inside, the same results give the same bytes.
        for kind, blank in (("pdf", "CreationDate"), ("png", "Software")):
            file = stem.parent / f"{stem.name}.{kind}"
            with replacing(file) as draft:
                figure.savefig(draft, dpi=140, bbox_inches=frame, metadata={blank: None})
    return file


def _laid_out(figure: Figure) -> Bbox:
    """Lay the figure out once for all formats, and return its frame. This is most of the work."""
    FigureCanvasAgg(figure)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    with mpl.rc_context({"figure.constrained_layout.use": False}):  # or None would mean that
        figure.set_layout_engine(None)
    return figure.get_tightbbox().padded(0.1)


def png(figure: Figure) -> bytes:
    figure.savefig(stream := BytesIO(), dpi=140, bbox_inches="tight")
    return stream.getvalue()
