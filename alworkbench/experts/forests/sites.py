"""Templates that ask about one hyperedge of a forest. They serve listed parses alike."""

from collections.abc import Iterator, Sequence

from alhelpers import features
from alworkbench.experts import lexical
from alworkbench.experts.forests.unfolding import Configuration, Site

_FAR = 5  # longer spans count as this


def config(configuration: Configuration) -> Iterator[str]:
    """The paper's config, name for name."""
    above, chain, below = configuration
    path = (*(label.removeprefix("^") for label in above), *chain.labels)
    for k, label in enumerate(chain.labels):
        if label:  # or else it stands in for a root symbol
            children = chain.labels[k + 1 : k + 2] or below
            yield from features.configuration(*path[k : k + 2], label, *children)


def edges(site: Site, words: Sequence[str]) -> Iterator[str]:
    """Each rule with one word at or beside its ends or its split. `words` has a margin of one."""
    chain, start, end, splits = site
    if start < 0:
        yield f"edge: {chain.labels[0]} from {words[1]}"
        yield f"edge: {chain.labels[0]} to {words[-2]}"
        return
    around = words[start], words[start + 1], words[end], words[end + 1]
    for label in chain.labels:
        yield from lexical.at_edges(label, *around, min(end - start - 1, _FAR))
    for split in splits[:1]:
        yield from lexical.at_joint(chain.labels[-1], words[split], words[split + 1])
    if chain.entry:
        yield f"word: {chain.form.lower()} as {chain.entry}"


def chains(site: Site, words: Sequence[str]) -> Iterator[str]:
    """The whole chain, with its place in the sentence and with pairs of words."""
    chain, start, end, splits = site
    name = "@".join(chain.labels)
    if start < 0:
        yield f"chain: {name}"
        return
    before, first, last, after = words[start], words[start + 1], words[end], words[end + 1]
    yield f"chain: {name}"
    yield f"chain: {name} from {first}"
    yield f"chain: {name} after {before}"
    yield f"chain: {name} before {after}"
    yield f"chain: {name} of size {(end - start).bit_length()}"
    if chain.entry:
        yield f"chain: {name} of {chain.entry}"
        yield f"chain: {name} ending in {last[-2:]}"
    for split in splits[:1]:
        rule, left, right = chain.labels[-1], words[split], words[split + 1]
        sizes = (split - start).bit_length(), (end - split).bit_length()
        yield f"pair: {rule} of sizes {sizes[0]} and {sizes[1]}"
        yield f"pair: {rule} joins {left} and {right}"
        yield f"pair: {rule} from {first} to {right}"
        yield f"pair: {rule} joins a size {sizes[0]} to {right}"
        yield f"pair: {rule} joins {right} before {after}"


BY_SITE = {"edges": edges, "chains": chains}  # the experts that a corpus with large forests gains
