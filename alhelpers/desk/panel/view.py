"""An annotator's state, as the panel's HTML."""

from functools import lru_cache
from html import escape
from pathlib import Path
from typing import Any

import jinja2

from alhelpers.corpus import Tree
from alhelpers.corpus.base import OPEN
from alhelpers.corpus.discriminants import differences, marks
from alhelpers.desk.annotator import Annotator
from alhelpers.desk.auditing import Audit
from alhelpers.desk.glosses import Glosses
from alhelpers.desk.narrowing import Narrowing
from alhelpers.plots.drawing import Drawing, Name

_LISTED = 100  # rows of a list; an id leads to any other
_TEMPLATE = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
).get_template("panel.html.j2")


def render(annotator: Annotator, audit: Audit | None, **given: Any) -> str:
    narrowing = None if annotator.copy.closed else annotator.narrowing
    if narrowing:
        given |= _sentence(annotator, narrowing, audit)
    return _TEMPLATE.render(
        annotator=annotator,
        advisor=annotator.advisor,
        copy=annotator.copy,
        narrowing=narrowing,
        finished=annotator.finished[:_LISTED].to_dict("records"),
        doubts=audit.table[:_LISTED].to_dict("records") if audit else None,
        **given,
    )


def _sentence(annotator: Annotator, narrowing: Narrowing, audit: Audit | None) -> dict[str, Any]:
    item, shown, parses = annotator.item, narrowing.shown, annotator.parses
    glosses, tree = _glosses(annotator, narrowing), narrowing.derivations[shown]
    number = {question.discriminant: k for k, question in enumerate(narrowing.questions())}
    compared, rival = narrowing.previous, None
    if audit and item["status"] != OPEN:
        rows = audit.table[(audit.table[["section", "id"]] == item[["section", "id"]]).all(axis=1)]
        for row in rows[rows["rival"] != rows["preferred"]].itertuples():
            rival = [parse.result.id for parse in parses].index(row.rival)
            compared = rival if compared is None else compared
    changed: set[Name] = set()
    if compared is not None:
        found, holds = differences([tree, narrowing.derivations[compared]])
        changed = marks(d for d, own in zip(found, holds[0], strict=True) if own)
    attributes = dict.fromkeys(changed, 'class="changed"')
    for discriminant, k in number.items():
        if narrowing.keeps((discriminant, True))[shown]:
            title = f"Rule this out. {glosses.question(discriminant)}"
            attributes[discriminant[:3]] = (
                f'class="open{" changed" if discriminant[:3] in changed else ""}" role="button" '
                f'tabindex="0" data-action="no" data-value="{k}" data-hint="{escape(title)}"'
            )
    before = glosses.dependencies(shown if compared is None else compared)
    labelled = parses[shown].tree
    return {
        "item": item,
        "result": parses[shown].result.id,
        "left": narrowing.remaining.tolist(),
        "glosses": glosses,
        "groups": narrowing.groups(),
        "number_of": number,
        "rival": rival,
        "changed": bool(changed),
        "derivation": _drawn(tree, attributes),
        "labelled": _drawn(labelled, {}) if labelled else None,
        "dependencies": [(*d, d not in before) for d in glosses.dependencies(shown)],
    }


@lru_cache(1)  # reading a sentence's MRSs once is enough
def _glosses(annotator: Annotator, narrowing: Narrowing) -> Glosses:
    return Glosses(annotator.parses, narrowing)


def _drawn(tree: Tree, attributes: dict[Name, str]) -> dict[str, Any]:
    drawing = Drawing(tree, attributes)
    return {"drawing": drawing, "svg": drawing.branches() + drawing.labels(attributes)}
