"""Which words of a parse each of its features is about."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from alhelpers import features
from alhelpers.parses.parse import Parse
from alhelpers.parses.trees import Tree
from alworkbench.corpus.words import Words, brief
from alworkbench.experts import lexical
from alworkbench.experts.lexical import FEATURE_SETS

FeatureWords = dict[
    tuple[str, str], Counter[str]
]  # by view and feature, the words of each occurrence


def feature_words(parse: Parse, words: Words, text: str) -> FeatureWords:
    counts: FeatureWords = defaultdict(Counter)
    tree = words.put_in(parse.derivation)
    views = {
        "ngram": _runs(tree, ""),
        "config": _configurations(tree, "", ""),
        "conglom": _third_set(parse, words, text),
    }
    for view, occurrences in views.items():
        for name, said in occurrences:
            counts[view, name][said] += 1
    return counts


def _third_set(parse: Parse, words: Words, text: str) -> Iterator[tuple[str, str]]:
    if parse.tree:
        yield from _runs(words.put_in(parse.derivation, parse.tree), "tree: ")
    elif not parse.result.mrs:
        for nodes, names in lexical.by_node(parse.derivation):
            said = " + ".join(_quoted(words.around(node.start, node.end)[1]) for node in nodes)
            yield from ((name, said) for name in names)
    if not parse.mrs:
        return
    for name in FEATURE_SETS["conglom"](parse):
        if name.startswith(("mrs: ", "eds: ")):
            named = name.replace("(", " ").split()
            spoken = (
                _quoted(text[ep.cfrom : ep.cto] if 0 <= ep.cfrom < ep.cto else _lemma(ep.predicate))
                for ep in parse.mrs.rels
                if ep.predicate in named
            )
            yield name, ", ".join(filter(None, dict.fromkeys(spoken))) or "the whole"


def _configurations(node: Tree, parent: str, grandparent: str) -> Iterator[tuple[str, str]]:
    labels = [child.label for child in node.children]
    for name in features.configuration(grandparent, parent, node.label, *labels):
        yield name, " + ".join(_phrase(part) for part in node.children or [node])
    for child in node.children:
        yield from _configurations(child, node.label, parent)


def _runs(tree: Tree, prefix: str) -> Iterator[tuple[str, str]]:
    """The n-grams come node by node, each a node longer than the one before."""
    nodes = list(tree.nodes())
    runs = [
        nodes[k:end] for k in range(len(nodes)) for end in range(k + 1, min(k + 4, len(nodes)) + 1)
    ]
    for name, run in zip(features.ngrams(tree, prefix), runs, strict=True):
        yield name, _labelled(run)


def _labelled(nodes: Sequence[Tree]) -> str:
    """Such as: N “meeting”, PP “on Monday”. Nodes over the same words stand together."""
    phrases = defaultdict(list)
    for node in nodes:
        phrases[_phrase(node)].append(node.label)
    return ", ".join(f"{' '.join(labels)} {phrase}" for phrase, labels in phrases.items())


def _phrase(node: Tree) -> str:
    return _quoted(" ".join(leaf.form for leaf in node.leaves()))


def _quoted(phrase: str) -> str:
    return f"“{brief(phrase)}”" if phrase else ""


def _lemma(predicate: str) -> str:
    """Of `_meet_v_1`. An abstract predicate has none."""
    return predicate.split("_")[1] if predicate.startswith("_") else ""
