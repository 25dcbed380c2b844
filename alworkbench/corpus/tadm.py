"""`redwoods-2004`: the Redwoods sentences that Jason Baldridge published with the trainer TADM.

A file has a line with a sentence's number of parses, and then a line for each parse: 1 if it is
the preferred one or else 0, and its ngram features. Those of one node spell out the derivation.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

from delphin import tdl
from delphin.exceptions import PyDelphinException
from filelock import FileLock

from alhelpers.errors import AlhelpersError
from alworkbench import cache
from alworkbench.corpus import writing
from alworkbench.files import replacing

SECTIONS = {name: f"redwoods.ngram.{name}" for name in ("vm6", "vm32", "ecoc", "ecpa")}
LEXICON = "lexicon.tdl"


class Entry(NamedTuple):
    lexical_type: str
    stem: list[str]


class Row(NamedTuple):
    """One parse."""

    preferred: bool
    features: Counter[str]  # the authors' own
    derivation: str  # in UDF, with lexical types
    words: list[str]


def is_here(folder: Path) -> bool:
    return any((folder / file).is_file() for file in SECTIONS.values())


def as_profiles(folder: Path) -> Path:
    """A folder in the cache, with a profile for each section."""
    files = [folder / name for name in (LEXICON, *SECTIONS.values())]
    if absent := [file for file in files if not file.is_file()]:
        raise AlhelpersError(f"{absent[0]}: it is missing, and belongs with the files beside it.")
    digests = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
    key = "tadm", cache.code_version(__name__), digests
    profiles = cache.path_of(key).with_suffix(".profiles") / "redwoods-2004"
    with FileLock(profiles.parent / ".lock"):  # two first commands may start at once
        if not profiles.is_dir():
            with replacing(profiles) as draft:
                _write_profiles(folder, draft)
    return profiles


def sentences(folder: Path) -> Iterator[tuple[str, list[Row]]]:
    """Each sentence's section and parses, in corpus order.

    In the files the preferred parse mostly stands first. So the parses are put in the order of
    their derivations' digests, which knows nothing of the annotator's choice or of the files.
    """
    lexicon = _read_lexicon(folder / LEXICON)
    for section, name in SECTIONS.items():
        lines = iter((folder / name).read_text("latin-1").splitlines())
        for number, size in enumerate(lines, 1):
            try:
                rows = [_read_row(line, lexicon) for line in islice(lines, int(size))]
                if len(rows) < int(size):
                    raise ValueError("the file ends too soon")
            except (ValueError, LookupError) as error:
                raise AlhelpersError(
                    f"{folder / name}: sentence {number} cannot be read ({error!r:.80}). Restore "
                    "the file from its source."
                ) from None
            rows.sort(key=lambda row: hashlib.sha256(row.derivation.encode()).digest())
            yield section, rows


def _write_profiles(folder: Path, target: Path) -> None:
    sections: dict[str, dict[str, list[writing.Row]]] = defaultdict(lambda: defaultdict(list))
    for item, (section, rows) in enumerate(sentences(folder), 1):
        tables = sections[section]
        key = {"i-id": item, "parse-id": item, "run-id": 1, "t-version": 1}
        words = rows[0].words  # rivals may spell a word differently, so not the preferred one's
        tables["item"].append(key | {"i-input": " ".join(words), "i-length": len(words)})
        tables["parse"].append(key | {"readings": len(rows)})
        tables["tree"].append(key | {"t-active": sum(row.preferred for row in rows)})
        for result, row in enumerate(rows):
            tables["result"].append(key | {"result-id": result, "derivation": row.derivation})
            if row.preferred:
                tables["preference"].append(key | {"result-id": result})
    for section, tables in sections.items():
        writing.write_profile(target / section, {"run": [{"run-id": 1}], **tables})


def _read_lexicon(file: Path) -> dict[str, Entry]:
    try:
        return {
            entry.identifier.lower(): Entry(
                str(entry.supertypes[0]), [str(word) for word in entry["STEM"].values()]
            )
            for kind, entry, _ in tdl.iterparse(file, "latin-1")
            if kind == "TypeDefinition"
        }
    except (PyDelphinException, LookupError) as error:
        raise AlhelpersError(
            f"{file}: it is no lexicon in TDL ({error!r:.80}). Restore it from its source."
        ) from None


def _read_row(line: str, lexicon: Mapping[str, Entry]) -> Row:
    """The features of one node walk the tree in preorder. Each is `a:b|name`.

    Where `b` is 0 the node is a child of the one before it. Otherwise `b - 1` are closed first.
    """
    preferred, *features = line.split()
    open_nodes: list[list] = [[]]  # each is a name and its children, under a list for the top
    for feature in features:
        if "#" not in feature:
            brackets, _, name = feature.partition("|")
            closed = max(int(brackets.partition(":")[2]) - 1, 0)
            del open_nodes[len(open_nodes) - closed :]
            node = [name]
            open_nodes[-1].append(node)
            open_nodes.append(node)
    (top,), ids = open_nodes[0], count(1)
    words: list[str] = []

    def written(node: list) -> str:
        (name, *children), start, number = node, len(words), next(ids)
        if children:
            body = " ".join(map(written, children))
        else:
            entry = lexicon[name.lower()]
            words.extend(entry.stem)
            name, body = f"{name}@{entry.lexical_type}", f'("{" ".join(entry.stem)}")'
        return f"({number} {name} 0 {start} {len(words)} {body})"

    return Row(preferred == "1", Counter(features), written(top), words)
