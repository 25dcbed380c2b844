"""The panel, with the separate widgets through which a program could read and click it."""

from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

import ipywidgets as widgets

from alhelpers.corpus import demo
from alhelpers.desk import panel
from alhelpers.desk.annotator import Annotator
from alhelpers.desk.narrowing import Narrowing, Question
from alhelpers.errors import AlhelpersError
from alhelpers.plots.drawing import draw
from alhelpers.plots.style import ALERT

_PAGE = 8  # discriminants on show; making widgets is slow, so these rows are reused


class Panel(panel.Panel):
    """Today's panel. The old widgets are made when a program asks for one, and stay unseen."""

    _widgets: "_Widgets | None" = None

    def __getattr__(self, name: str) -> Any:
        if name not in ("buttons", "rows", "more", "status", "sentence", "tree", "message"):
            raise AttributeError(name)
        self._widgets = self._widgets or _Widgets(self.annotator)
        return getattr(self._widgets, name)


class _Widgets(widgets.VBox):
    def __init__(self, annotator: Annotator):
        self.annotator, self._first, self._closed = annotator, 0, False
        self._questions: list[Question] = []
        self._warning = ""
        if demo.is_demo(annotator.copy.treebank):
            self._warning = f'<b style="color:{ALERT}">Generated demo treebank</b> · '
        self.status, self.sentence, self.tree, self.message = (_text() for _ in range(4))
        actions = {
            "Accept": annotator.accept,
            "Reject": annotator.reject,
            "Skip": annotator.skip,
            "Undo": annotator.undo,
            "Next tree": lambda: self._narrowing().show_next(),
            "Close": self._close,
        }
        self.buttons = {name: self._button(name, action) for name, action in actions.items()}
        self.buttons["Accept"].button_style = "primary"
        self.more = widgets.Button(layout={"width": "260px"})
        self.more.on_click(self._turn_page)
        self.rows = [
            widgets.HBox(
                [
                    self._button("Yes", partial(self._decide, k, True), "56px"),
                    self._button("No", partial(self._decide, k, False), "56px"),
                    _text(),
                ]
            )
            for k in range(_PAGE)
        ]
        top = [self.status, self.sentence, widgets.HBox(list(self.buttons.values())), self.message]
        super().__init__([*top, *self.rows, self.more, self.tree])
        self._refresh()

    def _button(self, name: str, action: Callable[[], None], width: str = "96px") -> widgets.Button:
        def click(_: widgets.Button) -> None:
            self.message.value, self._first = "", 0
            try:
                action()
            except (AlhelpersError, OSError) as error:  # else it would reach the log alone
                self.message.value = f'<b style="color:{ALERT}">{escape(str(error))}</b>'
            self._refresh()

        button = widgets.Button(description=name, layout={"width": width, "flex": "none"})
        button.on_click(click)
        return button

    def _narrowing(self) -> Narrowing:
        if self.annotator.narrowing is None:
            raise AlhelpersError("No sentence is left to annotate.")
        return self.annotator.narrowing

    def _decide(self, place: int, answer: bool) -> None:
        if place < len(self._questions):  # a second click can arrive after the row has gone
            self._narrowing().decide(self._questions[place].discriminant, answer)

    def _turn_page(self, _: widgets.Button) -> None:
        self._first += _PAGE
        self._refresh()

    def _close(self) -> None:
        self.annotator.close()
        self._closed = True

    def _refresh(self) -> None:
        annotator = self.annotator
        narrowing = None if self._closed else annotator.narrowing
        self.status.value = (
            f"{self._warning}Decisions spent: <b>{annotator.spent}</b> · "
            f"Annotated: <b>{len(annotator.advisor.annotated):,}</b> · "
            f"Open: {len(annotator.advisor.open):,} · Left in this batch: {annotator.left_in_batch}"
        )
        for button in self.buttons.values():
            button.disabled = narrowing is None
        self.buttons["Undo"].disabled = self._closed or not annotator.can_undo
        self.buttons["Close"].disabled = self._closed
        self._show_questions(narrowing.questions() if narrowing else [])
        if narrowing is None:
            state = "Closed" if self._closed else "No sentence is left"
            self.sentence.value = f"{state}. Your work is in {escape(str(annotator.copy.path))}."
            self.tree.value = ""
            return
        item, left = annotator.item, narrowing.remaining.tolist()
        self.buttons["Next tree"].disabled = len(left) == 1
        self.sentence.value = (
            f'<span style="font-size:1.5em">{escape(item["text"])}</span><br>'
            f"{escape(item['section'])}, item {item['id']}: "
            f"{len(left)} of {item['parses']} parses left"
        )
        confirmed = {d[:3] for d, answer in narrowing.decisions if answer}
        self.tree.value = (
            f"<b>Tree {left.index(narrowing.shown) + 1} of {len(left)}</b>, best first. "
            "Accept saves this one.<br>"
            f"{draw(narrowing.derivations[narrowing.shown], confirmed)}"
        )

    def _show_questions(self, questions: list[Question]) -> None:
        if self._first >= len(questions):
            self._first = 0
        self._questions = questions[self._first : self._first + _PAGE]
        for k, row in enumerate(self.rows):
            row.layout.display = None if k < len(self._questions) else "none"
        for row, question in zip(self.rows, self._questions, strict=False):
            before, inside, after = map(escape, question.words)
            row.children[2].value = (
                '<code style="display:inline-block;min-width:13em">'
                f"{escape(question.discriminant.name)}</code> "
                f'<span style="opacity:.55">{before}</span> <b><u>{inside}</u></b> '
                f'<span style="opacity:.55">{after}</span> '
                f"<small>({question.probability:.0%} likely; yes leaves {question.parses})</small>"
            )
        last = self._first + len(self._questions)
        self.more.description = (
            f"{self._first + 1} to {last} of {len(questions)} discriminants: more"
        )
        self.more.layout.display = None if len(questions) > _PAGE else "none"


def _text() -> widgets.HTML:
    """JupyterLab must not take a `$` in a sentence for TeX."""
    return widgets.HTML().add_class("mathjax_ignore").add_class("tex2jax_ignore")
