"""The encoder's view of a parse: its nodes, each with the words at its ends and at its split."""

from collections.abc import Iterator, Mapping

import joblib
import numpy as np
import pandas as pd
from scipy import sparse
from tqdm import tqdm

from alhelpers import cache
from alhelpers.corpus import Candidates, Corpus, Parse, Tree, Treebank
from alhelpers.corpus.parses import Result
from alhelpers.corpus.trees import retyped
from alhelpers.corpus.words import Words
from alhelpers.errors import AlhelpersError
from alhelpers.features import chains, counts, extraction, packing
from alhelpers.features.encoded import Encoded
from alhelpers.features.encoder import Encoder, Text
from alhelpers.features.packing import Packed

Types = Mapping[str, str] | None  # by entry, if leaves are to be named otherwise than they are
# The cells, each member's word, each column's role, and the text of each item or candidate.
_Layout = tuple[Packed, np.ndarray, list[str], list[Text]]


def cells(derivation: Tree) -> Iterator[tuple[str, int]]:
    """Each role that a node gives to a word, such as "hd-cmp first", with that word's place."""
    for node in derivation.nodes():
        ends = node.leaves() if node.start < 0 else [node]  # a root symbol has no span
        start, end = ends[0].start, ends[-1].end
        yield f"{node.label} first", start
        if end - start > 1:
            yield f"{node.label} last", end - 1
        for child in node.children[1:2]:
            yield f"{node.label} before the split", child.start - 1
            yield f"{node.label} after the split", child.start


def encoded_of(
    corpus: Corpus, items: pd.DataFrame, encoder: Encoder, jobs: int = -1, types: Types = None
) -> tuple[Encoded, list[str]]:
    """The matrix for some rows of `corpus.items`, and the role of each column."""
    if isinstance(corpus, Candidates):
        matrix, word, roles, texts = _of_candidates(corpus, items)
        vectors = _stacked(encoder.encode(texts))
        return Encoded(matrix, word, items["parses"].to_numpy(), vectors), roles
    assert isinstance(corpus, Treebank)
    whole = corpus.items[corpus.items["stored"] > 1]  # annotated or not, which keeps the cache
    key = (
        whole["section"].map(corpus.keys).tolist(),
        whole[["parse_id", "text"]].to_csv(index=False),
    )
    code = extraction.version(), cache.code_version("alhelpers.corpus")
    entry = cache.entry("phrases", code, key, types)
    if (layout := cache.load(entry)) is None:
        layout = _of_treebank(corpus, whole, jobs, types)
        cache.save(entry, layout)
    matrix, word, roles, texts = layout
    rows, words = whole.index.get_indexer(items.index), np.array([len(t[1]) for t in texts], int)
    own = Encoded(matrix, word, words, np.zeros((words.sum(), 0))).take(rows)
    vectors = _stacked(encoder.encode([texts[row] for row in rows]))
    return Encoded(own.cells, own.word, own.words, vectors), roles


def _stacked(vectors: list[np.ndarray]) -> np.ndarray:
    return np.vstack(vectors or [np.zeros((0, 0), np.float16)])


def _of_candidates(table: Candidates, items: pd.DataFrame) -> _Layout:
    """A candidate is one part with one word: its whole text, read after its item's."""
    parses = items["parses"].to_numpy()
    own = table.candidates["candidate_text"].to_numpy()[table.rows_of(items)]
    if not table.candidates["candidate_text"].any():
        raise AlhelpersError(
            f"{table.path}: no candidate has a `candidate_text`, so an encoder has nothing to read."
        )
    texts: list[Text] = [
        (f"{before} {text}", ((len(before) + 1, len(before) + 1 + len(text)),))
        for before, text in zip(np.repeat(items["text"].to_numpy(), parses), own, strict=True)
    ]
    place = chains.places(parses)
    shape = len(own), parses.max(initial=1)
    which = sparse.csr_array((np.ones(len(own)), (np.arange(len(own)), place)), shape)
    matrix, places = chains.pack(which, parses)
    one_role = matrix._replace(column=np.zeros_like(matrix.column), size=np.ones(1, np.float32))
    return one_role, places[matrix.column], ["text"], texts


def _of_treebank(treebank: Treebank, items: pd.DataFrame, jobs: int, types: Types) -> _Layout:
    if items.empty:
        return packing.pack([], 0)[0], np.zeros(0, int), [], []
    tasks = (
        joblib.delayed(_read)([(label, items["text"][label], own) for label, own in chunk], types)
        for chunk in extraction.chunks(treebank.results(items, tokens=True))
    )
    read: dict[int, tuple] = {}
    with tqdm(desc="phrases", total=len(items), unit="sentence", delay=2) as bar:
        for chunk in joblib.Parallel(jobs, backend="loky", return_as="generator")(tasks):
            read |= chunk
            bar.update(len(chunk))
    index: dict[str, int] = counts.numbering()
    parts, words, texts = [], [], []
    for found, pattern, tree, text in (read[label] for label in items.index):
        column = np.array([index[role] for role, _ in found], int)
        order = np.argsort(column, kind="stable")  # as `kernels.Dense` needs them
        members = {"column": column[order], "member_of": pattern[order]}
        parts.append(tree | members | {"mass": np.bincount(pattern)})
        # ACE can misplace a span, and the kernels do not check bounds.
        words.append(np.array([place for _, place in found], int)[order].clip(0, len(text[1]) - 1))
        texts.append(text)
    return packing.join(parts, np.ones(len(index))), np.concatenate(words), list(index), texts


@extraction.without_collection()
def _read(chunk: list[tuple[int, str, list[Result]]], types: Types) -> dict[int, tuple]:
    read = {}
    for label, text, results in chunk:
        parses = [Parse(result) for result in results]
        trees = [p.derivation if types is None else retyped(p.derivation, types) for p in parses]
        found, pattern, patterns = counts.tabulate(map(cells, trees))  # type: ignore[arg-type]
        characters = Words.of(parses, text).characters or ((0, 0),)
        read[label] = found, pattern, packing.span(patterns), (text, characters)
    return read
