"""Choices in a linguist's terms: categories, functions, examples and dependencies."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
from delphin.tsdb import TSDBError

from alhelpers.parses.dependencies import dependencies
from alhelpers.parses.parse import Parse, unescape
from alhelpers.parses.semantics import read_semantics
from alhelpers.parses.trees import Tree
from alworkbench.corpus.decisions import as_set
from alworkbench.corpus.grammar import Grammar
from alworkbench.corpus.words import brief
from alworkbench.treebanker.annotation.examples import Example, Usage
from alworkbench.treebanker.annotation.narrowing import Choice, Narrowing
from alworkbench.treebanker.annotation.tree_sets import Option

Dependency = tuple[str, str, str]  # the head's predicate, the role, and the argument's predicate
_EXAMPLES = 2
# DELPH-IN grammars name a binary rule after its daughters, from left to right.
_FUNCTIONS = {
    short: function
    for function, names in {
        "head": "hd hdn head",
        "subject": "sb subj subject",
        "complement": "cmp comp complement",
        "modifier": "aj adj adjunct mod",
        "specifier": "sp spr spec specifier",
        "filler": "flr filler",
    }.items()
    for short in names.split()
}


class Code(NamedTuple):
    """A name from the grammar, and what it means."""

    name: str
    documentation: str
    examples: list[Example]

    def __str__(self) -> str:
        uses = [f"{e.before} [{'] ['.join(e.parts)}] {e.after}".strip() for e in self.examples]
        said = [f"{self.name}.", self.documentation, *(f"As in: {use}" for use in uses[:1])]
        return " ".join(filter(None, said))


class Legend(NamedTuple):
    usage: Usage
    grammar: Grammar
    text: str  # of the sentence at hand, which is no example for itself

    def code(self, name: str) -> Code:
        examples = [e for e in self.usage.get(name, ()) if e.text != self.text]
        said = self.grammar.documentation(name) or (
            "" if examples else self.grammar.description(name)
        )
        return Code(name, said, examples[:_EXAMPLES])


class Gloss(NamedTuple):
    """An option, by what sets it apart from its rivals."""

    summary: str  # such as: PP: “on” (head) + “Monday” (complement)
    codes: list[Code]
    dependencies: list[Dependency]


class Glosses:
    """For one sentence, whose `parses` are those of `narrowing`."""

    def __init__(self, parses: Sequence[Parse], narrowing: Narrowing, legend: Legend):
        self.parses, self.narrowing, self.legend = parses, narrowing, legend

    def of(self, choice: Choice) -> list[Gloss]:
        """One for each option. No two have the same summary and codes."""
        over = [self.narrowing.over(choice[:2], option) for option in choice.options]
        analyses = [set(option.has) for option in choice.options if option.has]
        phrases = sum(bool(chains[0]) for chains in over)
        shared = set.intersection(*analyses) if len(analyses) == phrases > 1 else set()
        lemmas = {chains[0][-1].form.lower() for chains in over if chains[0]} - {""}
        glosses = []
        for option, chains in zip(choice.options, over, strict=True):
            order = [name for node in chains[0] for name in (node.label, node.entry)]
            names = [d.name for d in option.has if d not in shared]
            names.sort(key=lambda name: order.index(name) if name in order else len(order))
            best = self.parses[option.parses[0] if len(option.parses) else 0]
            summary = self._summary(choice, best, chains, len(lemmas) > 1)
            for name in (name for name in names if "@" in name):
                summary += f", built in the order {', '.join(name.split('@')[::-1])}"
            if chains[0] and not names:  # its rivals have a rule more
                summary, names = f"{summary}, with no further rule", [chains[0][0].label]
            codes = [self.legend.code(name) for name in names if "@" not in name]
            glosses.append(Gloss(summary, codes, self._meaning(option)))
        return glosses

    def _summary(self, choice: Choice, best: Parse, over: list[list[Tree]], lemma: bool) -> str:
        """`over` has each of an option's parses' nodes over the span. It says what all share."""
        if choice.start < 0:
            return "The whole, of this kind"
        if not over[0]:
            return "Not one phrase" if choice.end - choice.start > 1 else "Part of a longer word"
        top, low = over[0][0], over[0][-1]
        splits = {tuple((c.start, c.end) for c in chain[-1].children) for chain in over}
        if not low.children:
            forms = {chain[-1].form.lower() for chain in over}
            what = f"a form of “{low.form}”" if lemma and len(forms) == 1 else "one word"
        elif len(splits) > 1:
            what = "one phrase"
        else:
            parts = [f"“{brief(self.narrowing.words.between(*span))}”" for span in splits.pop()]
            functions = [_FUNCTIONS.get(s) for s in re.split("[-_]", low.label)[: len(parts)]]
            if len(functions) == len(parts) and all(functions):
                parts = [f"{part} ({f})" for part, f in zip(parts, functions, strict=True)]
            what = " + ".join(parts)
        categories = dict.fromkeys(filter(None, (_category(best, node) for node in (top, low))))
        return f"{' from '.join(categories)}: {what}" if categories else what[0].upper() + what[1:]

    def _meaning(self, option: Option) -> list[Dependency]:
        """The dependencies that hold in just those remaining parses that have this option."""
        if not self._holders:
            return []
        remaining, with_option = (
            as_set(self._flags(self.narrowing.remaining)),
            as_set(self._flags(option.parses)),
        )
        telling = [d for d, holders in self._holders.items() if holders & remaining == with_option]
        return sorted(telling, key=lambda d: (-d[0].startswith("_") - d[2].startswith("_"), d))

    def _flags(self, parses: np.ndarray) -> np.ndarray:
        return np.bincount(parses, minlength=len(self.parses)) > 0

    @cached_property
    def _holders(self) -> dict[Dependency, int]:
        """Bit k stands for parse k."""
        holders: dict[Dependency, int] = defaultdict(int)
        for parse in range(len(self.parses)):
            for dependency in dependencies_of(self.parses[parse]):
                holders[dependency] |= 1 << parse
        return holders


def dependencies_of(parse: Parse) -> list[Dependency]:
    with suppress(ValueError, TSDBError):  # the parse is shown without an MRS that cannot be read
        if parse.result.mrs:
            nodes = dependencies(read_semantics(unescape(parse.result.mrs))).nodes
            return [
                (n.predicate, role, nodes[k].predicate)
                for n in nodes
                for role, k in n.edges.items()
                if role != "BV"
            ]
    return []


def _category(parse: Parse, wanted: Tree) -> str:
    """The node's label in the labelled tree, as far down as that has the derivation's shape."""
    top = parse.derivation
    pairs = [(top.children[0] if top.start < 0 else top, parse.tree)] if parse.tree else []
    for node, labelled in pairs:  # the list grows as it is read
        if (node.label, node.start, node.end) == (wanted.label, wanted.start, wanted.end):
            return labelled.label
        if len(node.children) == len(labelled.children):
            pairs += zip(node.children, labelled.children, strict=True)
    return ""
