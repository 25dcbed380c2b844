"""A toy grammar with real kinds of ambiguity: attachment, coordination, compounds, word class."""

import functools
from collections.abc import Sequence

from alhelpers.parses.trees import Tree

# lexical type: (category, words). A word under two types is ambiguous in its class.
LEXICON = {
    "n_person_le": ("N", "cook pilot baker guide farmer clerk sailor tailor"),
    "n_thing_le": ("N", "crate lamp kettle basket map ladder bell sail paint file pack"),
    "n_tool_le": ("N", "brush hammer rope needle crane scales"),
    "n_place_le": ("N", "harbour garden cellar market tower barn store"),
    "n_time_le": ("N", "morning evening winter holiday"),
    "n_stuff_le": ("N", "copper wool oak paper salt light"),
    "pron_le": ("NP", "we they you"),
    "det_le": ("DET", "the a every that"),
    "adj_le": ("ADJ", "old green heavy quiet light broken"),
    "v_trans_le": ("V", "mend carry weigh paint file pack store guide brush cook watch"),
    "v_intrans_le": ("VP", "wait sail cook rest paint"),
    "p_place_le": ("P", "in near behind"),
    "p_time_le": ("P", "before during in"),
    "p_with_le": ("P", "with"),
    "p_source_le": ("P", "from"),
    "conj_le": ("CONJ", "and or"),
}
# rule: (mother, daughters)
RULES = {
    "subj-head": ("S", ("NP", "VP")),
    "imperative": ("S", ("VP",)),
    "verb-comp": ("VP", ("V", "NP")),
    "verb-adjunct": ("VP", ("VP", "PP")),
    "vp-coord": ("VP", ("VP", "VP-CONJ")),
    "conj-vp": ("VP-CONJ", ("CONJ", "VP")),
    "det-noun": ("NP", ("DET", "N")),
    "bare-np": ("NP", ("N",)),
    "np-coord": ("NP", ("NP", "NP-CONJ")),
    "conj-np": ("NP-CONJ", ("CONJ", "NP")),
    "adj-noun": ("N", ("ADJ", "N")),
    "compound": ("N", ("N", "N")),
    "noun-adjunct": ("N", ("N", "PP")),
    "noun-coord": ("N", ("N", "N-CONJ")),
    "conj-noun": ("N-CONJ", ("CONJ", "N")),
    "prep-comp": ("PP", ("P", "NP")),
}


class TooAmbiguous(Exception):
    pass


def category(node: Tree) -> str:
    return RULES[node.label][0] if node.children else LEXICON[node.label][0]


def leaf(kind: str, word: str, place: int = 0) -> Tree:
    return Tree(kind, (), place, place + 1, word, f"{word}_{kind.removesuffix('_le')}")


def parse(words: Sequence[str], limit: int) -> list[Tree]:
    """Every parse of a sentence. Raises `TooAmbiguous` if some phrase has over `limit`."""

    @functools.cache
    def phrases(wanted: str, start: int, end: int) -> list[Tree]:
        trees = [
            leaf(kind, words[start], start)
            for kind, (mother, forms) in LEXICON.items()
            if end == start + 1 and mother == wanted and words[start] in forms.split()
        ]
        for rule, (mother, daughters) in RULES.items():
            if mother == wanted and len(daughters) == 1:
                trees += [Tree(rule, (d,), start, end) for d in phrases(daughters[0], start, end)]
            elif mother == wanted:
                trees += [
                    Tree(rule, (left, right), start, end)
                    for split in range(start + 1, end)
                    for left in phrases(daughters[0], start, split)
                    for right in phrases(daughters[1], split, end)
                ]
        if len(trees) > limit:
            raise TooAmbiguous
        return trees

    return phrases("S", 0, len(words))


def derivation(tree: Tree) -> str:
    """The tree in UDX."""

    def show(node: Tree) -> str:
        name = node.label if node.children else f"{node.entry}@{node.label}"
        below = " ".join(map(show, node.children)) or f'("{node.form}")'
        return f"(0 {name} 0 {node.start} {node.end} {below})"

    return f"(root {show(tree)})"


def phrase_structure(tree: Tree) -> str:
    below = " ".join(map(phrase_structure, tree.children)) or f'("{tree.form}")'
    return f'("{category(tree)}" {below})'
