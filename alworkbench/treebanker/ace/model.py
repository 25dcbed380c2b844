"""A model for ACE. It can score a local tree, under up to three of its ancestors."""

from collections.abc import Iterator, Mapping

from alhelpers.features import remembered
from alhelpers.parses.parse import Parse
from alhelpers.parses.trees import Tree
from alworkbench.experts.forests.unfolding import Configuration

_ANCESTORS = 3  # `^` included; beyond these ACE is inconsistent
_LONGEST = 480  # bytes of names, which must fit a buffer in ACE


def ace(parse: Parse) -> list[str]:
    return features(parse.derivation)


def features(derivation: Tree) -> list[str]:
    """Named as in a `.mem` file, such as `(1) ^ subj-head bare-np head-comp`, in lower case."""
    return [name for names, _ in local_trees(derivation) for name in names]


def local_trees(derivation: Tree, deep: bool = False) -> Iterator[tuple[list[str], bool]]:
    """The features at each node, and whether they consist of rules alone.

    At or just above an entry, ACE also matches `^` with three rules. `deep` adds those.
    """
    tops = derivation.children if derivation.start < 0 else (derivation,)  # a root is no node
    pending: list[tuple[Tree, tuple[str, ...]]] = [(top, ("^",)) for top in tops]
    while pending:
        node, above = pending.pop()
        daughters = node.children[:2]
        below = " ".join([child.label for child in daughters]) or f'"{node.form}"'
        rules_alone = bool(daughters) and all(child.children for child in daughters)
        all_match = deep and above[0] == "^" and not rules_alone
        yield (
            local_tree(above if all_match else above[-_ANCESTORS:], node.label, below),
            rules_alone,
        )
        above = (*above[-_ANCESTORS:], node.label)
        pending += [(child, above) for child in node.children]


@remembered
def local_tree(above: tuple[str, ...], node: str, below: str) -> list[str]:
    if any(character in below[1:-1] for character in '"\\\r\n'):  # the format has no escapes
        return []
    names = (
        " ".join([f"({count})", *above[len(above) - count :], node, below])
        for count in range(len(above) + 1)
    )
    return [name for name in names if len(name.encode()) <= _LONGEST]


def ace_of_hyperedge(configuration: Configuration) -> Iterator[str]:
    """Those of `ace` that have at most two ancestors."""
    above, chain, below = configuration
    path = (*("^" if label.startswith("^") else label for label in above), *chain.labels)
    for k, label in enumerate(chain.labels if above[1] else ()):  # a root symbol is no node
        children = " ".join(chain.labels[k + 1 : k + 2] or below[:2]) or f'"{chain.form}"'
        yield from local_tree(tuple(filter(None, path[k : k + 2])), label, children)


def spelt(feature: str, spelling: Mapping[str, str]) -> str:
    """The feature with its names in the grammar's own case. Its words were never folded."""
    names, quote, words = feature.partition(' "')
    return " ".join(spelling.get(name, name) for name in names.split(" ")) + quote + words


def as_mem(weights: Mapping[str, float], comment: str) -> bytes:
    lines = [f";; {' '.join(comment.split())}\n"]
    for number, (feature, weight) in enumerate(sorted(weights.items())):
        lines.append(f"({number}) [1 {feature}] {weight:.8g} {{0 0 0 0}} [0 1]\n")
    return "".join(lines).encode()
