"""The MRS of a demo derivation, composed rule by rule."""

from itertools import count

from delphin.codecs import simplemrs
from delphin.mrs import EP, MRS, HCons

from alhelpers.parses.trees import Tree
from alworkbench.corpus.demo.grammar import category


def compose(tree: Tree) -> str:
    """The tree's meaning as SimpleMRS."""
    composer = _Composer()
    top, label, event, subject = map(composer.new, "hhex")
    if tree.label == "imperative":
        composer.quantify("pronoun_q", subject, composer.add("pron", composer.new("h"), subject))
    else:
        composer.phrase(tree.children[0], subject)
    composer.verb(tree.children[-1], label, event, subject)
    hcons = [HCons.qeq(top, label), *composer.hcons]
    return simplemrs.encode(MRS(top, event, composer.rels, hcons))


class _Composer:
    """Each method is handed the label and the variables that its phrase must use."""

    def __init__(self) -> None:
        self.rels: list[EP] = []
        self.hcons: list[HCons] = []
        self.numbers = count()

    def new(self, sort: str) -> str:
        return f"{sort}{next(self.numbers)}"

    def add(self, predicate: str, label: str, *arguments: str) -> str:
        self.rels.append(EP(predicate, label, {f"ARG{k}": v for k, v in enumerate(arguments)}))
        return label

    def quantify(self, predicate: str, x: str, label: str) -> None:
        handle, restriction, body = map(self.new, "hhh")
        self.rels.append(EP(predicate, handle, {"ARG0": x, "RSTR": restriction, "BODY": body}))
        self.hcons.append(HCons.qeq(restriction, label))

    def verb(self, node: Tree, label: str, event: str, subject: str) -> None:
        first, second = node.children or (node, node)
        if node.label == "verb-comp":
            self.add(f"_{first.form}_v_1", label, event, subject, self.phrase(second))
        elif node.label == "verb-adjunct":
            self.verb(first, label, event, subject)
            self.adjunct(second, label, event)
        elif node.label == "vp-coord":
            conjunction, last = second.children
            events = self.new("e"), self.new("e")
            for conjunct, its_event in zip((first, last), events, strict=True):
                self.verb(conjunct, label, its_event, subject)
            self.add(f"_{conjunction.form}_c", label, event, *events)
        else:
            self.add(f"_{node.form}_v_2", label, event, subject)

    def adjunct(self, node: Tree, label: str, head: str) -> None:
        preposition, complement = node.children
        sense = preposition.label.split("_")[1]
        self.add(
            f"_{preposition.form}_p_{sense}", label, self.new("e"), head, self.phrase(complement)
        )

    def phrase(self, node: Tree, x: str = "") -> str:
        """A nominal with its quantifier, overt or not. Returns its variable."""
        x, label = x or self.new("x"), self.new("h")
        if node.label == "det-noun":
            self.quantify(f"_{node.children[0].form}_q", x, label)
        else:
            self.quantify("pronoun_q" if node.label == "pron_le" else "udef_q", x, label)
        self.noun(node.children[-1] if node.label in ("det-noun", "bare-np") else node, label, x)
        return x

    def noun(self, node: Tree, label: str, x: str) -> None:
        first, second = node.children or (node, node)
        if node.label == "adj-noun":
            self.add(f"_{first.form}_a_1", label, self.new("e"), x)
            self.noun(second, label, x)
        elif node.label == "compound":
            self.add("compound", label, self.new("e"), x, self.phrase(first))
            self.noun(second, label, x)
        elif node.label == "noun-adjunct":
            self.noun(first, label, x)
            self.adjunct(second, label, x)
        elif node.children:
            conjunction, last = second.children
            self.add(f"_{conjunction.form}_c", label, x, self.phrase(first), self.phrase(last))
        else:
            self.add("pron" if category(node) == "NP" else f"_{node.form}_n_1", label, x)
