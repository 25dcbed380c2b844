"""A feature matrix, packed so that scoring a sentence touches few numbers. All of it is exact.

1. Within a sentence, features with the same counts in every parse share one *pattern*.
2. A parse is stored as its difference from a near neighbour: an *edge* of a minimum spanning tree.
3. One local ambiguity gives the same difference in many contexts, so equal edges are stored once.
4. Features that are equal in every sentence share one *column*. If m features each have a weight
   with prior variance v, their sum has prior variance m v, so a column records its `size` m.
"""

from typing import NamedTuple, Self

import numpy as np

from alhelpers.numerics.arithmetic import kernel
from alhelpers.numerics.arrays import read_only

PARSE, MEMBER, TERM, PATTERN, EDGE = range(5)
GROUP = 4  # terms come in groups that share an edge, filled up with counts of zero
PARTS = {
    PARSE: ("child", "parent", "edge"),
    MEMBER: ("column", "member_of"),
    TERM: ("term_edge", "term_pattern", "term_count"),
    PATTERN: ("mass", "bounds"),
}


class Layout(NamedTuple):
    """Flat arrays over all sentences. Patterns, edges and parses are numbered per sentence."""

    starts: np.ndarray  # (sentences + 1, 5): offsets of parses, members, terms, patterns, edges
    column: np.ndarray  # per member: this column...
    member_of: np.ndarray  # ...has this pattern in this sentence
    term_edge: np.ndarray  # per group of terms: this edge...
    term_pattern: np.ndarray  # ...changes the counts of these `GROUP` patterns...
    term_count: np.ndarray  # ...by this much each
    child: np.ndarray  # per parse, in spanning order: this parse...
    parent: np.ndarray  # ...is this earlier one...
    edge: np.ndarray  # ...plus this edge. Edge 2k + 1 is edge 2k reversed, and edge 0 is empty
    mass: np.ndarray  # per pattern: how many features have it
    size: np.ndarray  # per column: how many features it stands for
    bounds: np.ndarray  # per pattern: its least and greatest count, less that of the first parse

    @property
    def rows(self) -> np.ndarray:
        return np.arange(len(self.starts) - 1)

    def parses(self, sentences: np.ndarray) -> np.ndarray:
        """How many parses each of these sentences has."""
        starts = self.starts[:, PARSE]
        return (starts[1:] - starts[:-1])[sentences]

    def units(self) -> np.ndarray:
        """By which a model divides each column. The paper's features are counts."""
        return np.ones(len(self.size))

    def take(self, sentences: np.ndarray) -> Self:
        """A copy that holds these sentences alone, in this order, with the same columns."""
        lengths, arrays = np.diff(self.starts, axis=0)[sentences], {}
        for kind, names in PARTS.items():
            firsts, sizes = self.starts[sentences, kind], lengths[:, kind].copy()
            for name in names:
                whole = np.ascontiguousarray(getattr(self, name))
                arrays[name] = np.empty((sizes.sum(), *whole.shape[1:]), whole.dtype)
                width = whole.itemsize * int(np.prod(whole.shape[1:]))
                source, target = (a.reshape(-1).view(np.uint8) for a in (whole, arrays[name]))
                _copy_stretches(read_only(source), width * firsts, width * sizes, target)
        starts = np.cumsum(np.vstack([np.zeros(5, int), lengths]), axis=0)
        return self._replace(starts=starts, size=np.array(self.size), **arrays)


@kernel
def _copy_stretches(
    source: np.ndarray, firsts: np.ndarray, sizes: np.ndarray, target: np.ndarray
) -> None:
    at = np.uint64(0)
    for k in range(len(firsts)):
        first, size = np.uint64(firsts[k]), np.uint64(sizes[k])
        for i in range(size):
            target[at + i] = source[first + i]
        at += size


def part(matrix: Layout, name: str, sentence: int) -> np.ndarray:
    """One sentence's stretch of the array `name`."""
    kind = next(kind for kind, names in PARTS.items() if name in names)
    start, end = matrix.starts[sentence : sentence + 2, kind]
    return getattr(matrix, name)[start:end]


def member_patterns(matrix: Layout) -> np.ndarray:
    """Each member's pattern, numbered over the whole matrix and not within its sentence."""
    first, members = matrix.starts[:-1, PATTERN], np.diff(matrix.starts[:, MEMBER])
    return matrix.member_of + np.repeat(first, members)


def unpack(matrix: Layout, sentence: int) -> np.ndarray:
    """One sentence's (parses, patterns) counts, less those of its first parse."""
    child, parent, edge, rows, columns, counts = (
        part(matrix, name, sentence) for name in PARTS[PARSE] + PARTS[TERM]
    )
    lengths = matrix.starts[sentence + 1] - matrix.starts[sentence]
    kind = np.int32 if counts.dtype == np.int8 else float
    edges = np.zeros((lengths[EDGE], lengths[PATTERN]), kind)
    rows = np.repeat(rows, np.count_nonzero(counts, axis=1))
    columns, counts = columns[counts != 0], counts[counts != 0].astype(kind)
    edges[rows, columns], edges[rows + 1, columns] = counts, -counts
    patterns = np.zeros((lengths[PARSE], lengths[PATTERN]), kind)
    for this, earlier, step in zip(child.tolist(), parent.tolist(), edge.tolist(), strict=True):
        patterns[this] = patterns[earlier] + edges[step]
    return patterns
