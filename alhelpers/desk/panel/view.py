"""An annotator's state, as the panel's HTML."""

import shlex
from dataclasses import dataclass, field
from functools import lru_cache
from html import escape
from itertools import count
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from alhelpers.corpus import Tree
from alhelpers.corpus.base import OPEN
from alhelpers.corpus.discriminants import differences, marks
from alhelpers.corpus.words import brief
from alhelpers.desk.annotator import Annotator
from alhelpers.desk.auditing import Audit
from alhelpers.desk.glosses import Glosses, Legend
from alhelpers.desk.narrowing import Narrowing
from alhelpers.plots.drawing import Drawing, Name
from alhelpers.support import paths

PAGE = 100  # rows of a list
CHOICES, OPTIONS = 12, 6  # that a large forest shows at first: it may have thousands
_TEMPLATE = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
).get_template("panel.html.j2")


@dataclass
class Lists:
    """What the tabs beside the tree have been asked for."""

    search: str = ""
    length: int = PAGE
    choices: int = CHOICES
    opened: int = -1  # the choice that shows all its options
    audit: Audit | None = None
    audited: dict[int, tuple[int, int]] = field(default_factory=dict)  # the annotations that it saw


def render(annotator: Annotator, lists: Lists, **given: Any) -> str:
    narrowing = None if annotator.copy.closed else annotator.narrowing
    legend, glosses = _glosses(annotator, narrowing)
    if narrowing and glosses:
        given |= _sentence(annotator, narrowing, glosses, lists)
    matches = _found(annotator, lists.search)
    return _TEMPLATE.render(
        annotator=annotator,
        advisor=annotator.advisor,
        copy=annotator.copy,
        narrowing=narrowing,
        legend=legend,
        brief=brief,
        lists=lists,
        found=len(matches),
        listed=matches[: lists.length].to_dict("records"),
        doubts=_doubts(annotator, lists),
        merge=_merge_command(annotator),
        **given,
    )


def _found(annotator: Annotator, search: str) -> pd.DataFrame:
    """The finished sentences, the latest first. A search finds open ones too, after them."""
    if not search:
        return annotator.finished
    advisor = annotator.advisor
    others = advisor.items.drop(list(advisor.finished))[["section", "id", "text"]]
    items = pd.concat([annotator.finished, others.assign(status=OPEN)])
    said = (items["text"] + " " + items["status"]).str.casefold()
    return items[
        said.str.contains(search.casefold(), regex=False) | (items["id"].astype(str) == search)
    ]


def _doubts(annotator: Annotator, lists: Lists) -> list[dict]:
    if not lists.audit:
        return []
    items = annotator.advisor.items[["section", "id"]].reset_index(names="row")
    doubts = lists.audit.table[: lists.length].merge(items).to_dict("records")
    for doubt in doubts:
        then, now = (
            a.get(doubt["row"], (None,))[0] for a in (lists.audited, annotator.advisor.annotated)
        )
        doubt["corrected"] = then != now
        doubt["contrasts"] = lists.audit.contrasts.get((doubt["section"], doubt["id"]), [])
    return doubts


def _merge_command(annotator: Annotator) -> str:
    if not (source := annotator.corpus or annotator.copy.source):
        return ""
    outs = (paths.project_root() / f"data/round{number}" for number in count(1))
    out = next(out for out in outs if not out.exists())
    places = {"SOURCE": source, "ANNOTATED": annotator.copy.path, "OUT": out}
    return shlex.join(["make", "merge", *(f"{name}={place}" for name, place in places.items())])


def _sentence(
    annotator: Annotator, narrowing: Narrowing, glosses: Glosses, lists: Lists
) -> dict[str, Any]:
    audit, large = lists.audit, not narrowing.trees.forest.listed
    item, shown, parses = annotator.item, narrowing.shown, annotator.parses
    tree, words = parses[shown].derivation, narrowing.words
    compared, rival = narrowing.previous, None
    if audit and item["status"] != OPEN:
        rows = audit.table[(audit.table[["section", "id"]] == item[["section", "id"]]).all(axis=1)]
        for row in rows[rows["rival"] != rows["preferred"]].itertuples():
            rival = narrowing.trees.number(audit.rivals[row.section, row.id])
            compared = rival if compared is None else compared
    changed: set[Name] = set()
    if compared is not None:
        telling, holds = differences([tree, parses[compared].derivation])
        changed = marks(d for d, has in zip(telling, holds[0], strict=True) if has)
    attributes = dict.fromkeys(changed, 'class="changed"')
    on_show = {(n.start, n.end, name) for n in tree.nodes() for name in (n.label, n.entry)}
    for k, (discriminant, (_, inside, _), *_) in enumerate(narrowing.questions()):
        if discriminant[:3] in on_show and narrowing.trees.holds(shown, discriminant):
            hint = f"Rule out, for “{inside}”: {glosses.legend.code(discriminant.name)}"
            attributes[discriminant[:3]] = (
                f'class="open{" changed" if discriminant[:3] in changed else ""}" role="button" '
                f'tabindex="0" data-action="no" data-value="{k}" data-hint="{escape(hint)}"'
            )
    before = glosses.dependencies(shown if compared is None else compared)
    labelled, choices, offered = parses[shown].tree, narrowing.choices(), []
    for k, choice in enumerate(choices[: lists.choices] if large else choices):
        options = choice.options[:OPTIONS] if large and k != lists.opened else choice.options
        offered.append((choice._replace(options=options), len(choice.options) - len(options)))
    return {
        "item": item,
        "result": parses[shown].result.id,
        "forest": item["section"] in annotator.copy.treebank.forests,
        "choices": [(choice, glosses.of(choice), hidden) for choice, hidden in offered],
        "more_choices": len(choices) - len(offered),
        "rival": rival,
        "changed": bool(changed),
        "derivation": _drawn(words.put_in(tree), attributes),
        "labelled": _drawn(words.put_in(tree, labelled), {}) if labelled else None,
        "dependencies": [(*d, d not in before) for d in glosses.dependencies(shown)],
    }


@lru_cache(1)  # gathering the examples and reading a sentence's MRSs once is enough
def _glosses(annotator: Annotator, narrowing: Narrowing | None) -> tuple[Legend, Glosses | None]:
    legend = Legend(
        annotator.examples(), annotator.grammar, annotator.item["text"] if narrowing else ""
    )
    return legend, Glosses(annotator.parses, narrowing, legend) if narrowing else None


def _drawn(tree: Tree, attributes: dict[Name, str]) -> dict[str, Any]:
    drawing = Drawing(tree, attributes)
    return {"drawing": drawing, "svg": drawing.branches() + drawing.labels(attributes)}
