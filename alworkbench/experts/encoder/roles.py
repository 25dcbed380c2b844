"""The encoder's view of a parse: its nodes, each with the words at its ends and at its split."""

from array import array
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from tqdm import tqdm

from alhelpers.errors import AlhelpersError
from alhelpers.numerics.arrays import places_in
from alhelpers.packed import chains, packing
from alhelpers.packed.matrix import Packed
from alhelpers.packed.patterns import numbering, tabulate
from alhelpers.parses.parse import Parse, Result
from alhelpers.parses.trees import Tree, retyped
from alworkbench import cache
from alworkbench.cache import cached
from alworkbench.corpus import Candidates, Treebank
from alworkbench.corpus.forests import Types
from alworkbench.corpus.words import Words
from alworkbench.experts.encoder.matrices import Encoded, Roles
from alworkbench.experts.encoder.pretrained import Encoder, Text
from alworkbench.experts.forests.counting import Forests, rows_of, tabulate_rows
from alworkbench.experts.forests.unfolding import Site
from alworkbench.experts.lists import chunks, without_collection
from alworkbench.experts.vocabulary import Named, Vocabulary
from alworkbench.parallel import parallel_map


def roles(label: str, start: int, end: int, split: int | None) -> Iterator[tuple[str, int]]:
    """Each role that a node gives to a word, such as "hd-cmp first", with that word's place."""
    yield f"{label} first", start
    if end - start > 1:
        yield f"{label} last", end - 1
    if split is not None:
        yield f"{label} before the split", split - 1
        yield f"{label} after the split", split


def roles_in_tree(derivation: Tree) -> Iterator[tuple[str, int]]:
    for node in derivation.nodes():
        ends = node.leaves() if node.start < 0 else [node]  # a root symbol has no span
        split = node.children[1].start if node.children[1:] else None
        yield from roles(node.label, ends[0].start, ends[-1].end, split)


def roles_at_site(site: Site, words: Sequence[str]) -> Iterator[tuple[str, int]]:
    (*upper, lowest), start, end = site.chain.labels, site.start, site.end
    if start < 0:
        start, end = 0, len(words) - 2
    for label in upper:
        yield from roles(label, start, end, None)
    if lowest:  # or else it stands in for a root symbol
        yield from roles(lowest, start, end, site.splits[0] if site.splits else None)


def of_table(table: Candidates, items: pd.DataFrame, encoder: Encoder) -> Named:
    """A candidate is one part with one word: its whole text, read after its item's."""
    if not table.candidates["candidate_text"].any():
        raise AlhelpersError(
            f"{table.path}: no candidate has a `candidate_text`, so an encoder has nothing to read."
        )
    parses = items["parses"].to_numpy()
    answers = table.candidates["candidate_text"].to_numpy()[table.rows_of(items)]
    texts: list[Text] = [
        (f"{before} {text}", ((len(before) + 1, len(before) + 1 + len(text)),))
        for before, text in zip(np.repeat(items["text"].to_numpy(), parses), answers, strict=True)
    ]
    ones = np.ones(len(answers)), (np.arange(len(answers)), places_in(parses))
    matrix, place = chains.pack(
        sparse.csr_array(ones, (len(answers), parses.max(initial=1))), parses
    )
    one_role = Packed(*matrix)._replace(
        column=np.zeros_like(matrix.column), size=np.ones(1, np.float32)
    )
    vectors = _stacked(encoder.encode(texts))
    return Encoded(one_role, place[matrix.column], parses, vectors), Vocabulary.of(["text"])


def of_lists(
    treebank: Treebank, items: pd.DataFrame, encoder: Encoder, jobs: int, types: Types | None
) -> Named:
    """With `types`, leaves are labelled by those and not as they are."""
    whole = treebank.covering(items)
    content = (
        whole["section"].map(treebank.keys).tolist(),
        whole[["parse_id", "text"]].to_csv(index=False),
    )
    key = "roles", cache.code_version(__name__), content, types
    matrix, word, names, texts = cached(key, lambda: _pack(treebank, whole, jobs, types))
    rows, words = whole.index.get_indexer(items.index), np.array([len(t[1]) for t in texts], int)
    blank = Encoded(matrix, word, words, np.zeros((words.sum(), 0))).take(rows)
    vectors = _stacked(encoder.encode([texts[row] for row in rows]))
    return Encoded(blank.cells, blank.word, blank.words, vectors), Vocabulary.of(names)


def of_forests(sentences: Forests, encoder: Encoder) -> Named:
    characters = [forest.words.characters or ((0, 0),) for forest in sentences.forests]
    lengths = np.array([len(words) for words in characters])

    def tabulate_cells() -> tuple:
        index, blocks, role, word = numbering(), [], array("i"), array("i")
        firsts = np.cumsum(lengths) - lengths
        for forest, first, length in zip(sentences.forests, firsts, lengths, strict=True):
            block, cells = tabulate_rows(rows_of(forest, roles_at_site))
            blocks.append(block)
            role.extend(index[name] for name, _ in cells)
            # ACE can misplace a span, and the kernels do not check bounds.
            word.extend(first + min(max(place, 0), length - 1) for _, place in cells)
        return sparse.block_diag(blocks, "csr"), np.array(role), np.array(word), list(index)

    counts, role, word, names = sentences.remember(roles_at_site, tabulate_cells)
    vectors = np.vstack(encoder.encode(list(zip(sentences.texts, characters, strict=True))))
    local = sentences.forests, sentences.key + encoder.revision, *sentences.sites, counts
    return Roles(*local, len(names), role, word, lengths, vectors), Vocabulary.of(names)


def _stacked(vectors: list[np.ndarray]) -> np.ndarray:
    return np.vstack(vectors or [np.zeros((0, 0), np.float16)])


def _pack(
    treebank: Treebank, items: pd.DataFrame, jobs: int, types: Types | None
) -> tuple[Packed, np.ndarray, list[str], list[Text]]:
    """The cells, each member's word, each column's role, and each item's text."""
    if items.empty:
        return packing.pack([], 0)[0], np.zeros(0, int), [], []
    tasks = (
        ([(label, items["text"][label], results) for label, results in chunk], types)
        for chunk in chunks(treebank.results(items, tokens=True))
    )
    read: dict[int, tuple] = {}
    with tqdm(desc="roles", total=len(items), unit="sentence", delay=2) as bar:
        for chunk in parallel_map(_read, tasks, jobs):
            read |= chunk
            bar.update(len(chunk))
    index: dict[str, int] = numbering()
    parts, words, texts = [], [], []
    for cells, pattern, tree, text in (read[label] for label in items.index):
        column = np.array([index[role] for role, _ in cells], int)
        order = np.argsort(column, kind="stable")  # as `kernels.Dense` needs them
        members = {"column": column[order], "member_of": pattern[order]}
        parts.append(tree | members | {"mass": np.bincount(pattern)})
        # ACE can misplace a span, and the kernels do not check bounds.
        words.append(np.array([place for _, place in cells], int)[order].clip(0, len(text[1]) - 1))
        texts.append(text)
    return packing.join(parts, np.ones(len(index))), np.concatenate(words), list(index), texts


@without_collection()
def _read(chunk: list[tuple[int, str, list[Result]]], types: Types | None) -> dict[int, tuple]:
    read = {}
    for label, text, results in chunk:
        parses = [Parse(result) for result in results]
        trees = [p.derivation if types is None else retyped(p.derivation, types) for p in parses]
        cells, pattern, patterns = tabulate(map(roles_in_tree, trees))  # type: ignore[arg-type]
        characters = Words.of(parses, text).characters or ((0, 0),)
        read[label] = cells, pattern, packing.span(patterns), (text, characters)
    return read
