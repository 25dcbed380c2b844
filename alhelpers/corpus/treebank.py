"""A treebank: the sentences of some profiles, with their parses, preferences and costs."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

import pandas as pd

from alhelpers.corpus import writing
from alhelpers.corpus.base import Corpus
from alhelpers.corpus.forests import stream_forests
from alhelpers.corpus.inventory import MAX_PARSES, REPARSE
from alhelpers.corpus.items import REASONS, UNMATCHED, read_section
from alhelpers.corpus.parses import Result, stream_results
from alhelpers.corpus.profile import RESTORE, Profile
from alhelpers.corpus.sections import find_profiles
from alhelpers.errors import AlhelpersError

_COINCIDENCE = 5  # two dialogues may well open with the same few sentences


@dataclass(frozen=True, eq=False, repr=False)
class Treebank(Corpus):
    """What `read_treebank` returns. Parses stay on disk, and `results` streams them."""

    path: Path
    profiles: dict[str, Profile]
    items: pd.DataFrame
    missing: tuple[str, ...]  # what the study could use, but some section lacks
    parses_digest: str
    digests: dict[str, str] = field(default_factory=dict)  # of each section's parses
    cuts: dict[str, int] = field(default_factory=dict)  # sections that hold the best N parses alone
    forests: tuple[str, ...] = ()  # sections whose parses are packed in `edge`

    @property
    def left_out(self) -> pd.Series:
        """How many items are not usable, by reason."""
        reasons = (*REASONS, UNMATCHED) if self.forests else REASONS
        return self.items["status"].value_counts().reindex(reasons, fill_value=0)

    @property
    def ambiguous(self) -> pd.DataFrame:
        """The items with parses to choose from, whatever their annotation."""
        return self.items.query(f"2 <= stored <= parses <= {MAX_PARSES}")

    def find(self, item: int, section: str = "", least: int = 2) -> int:
        """The row label of the item with this id, which must have at `least` so many parses."""
        found = self.items[self.items["id"] == item]
        if section:
            found = found[found["section"] == section]
        if len(found) != 1:
            raise AlhelpersError(
                f"{self.path}: {len(found)} items have the id {item}. Give an id from the `item` "
                f"table, and its section if need be ({', '.join(self.profiles)})."
            )
        if not least <= found["stored"].item() <= found["parses"].item() <= MAX_PARSES:
            raise AlhelpersError(
                f"{self.path}: item {item} has no rivals to rank ({found['status'].item()}). "
                f"Give an item with {least} to {MAX_PARSES} parses."
            )
        return int(found.index[0])

    def check_outside(self, path: Path) -> None:
        writing.check_outside(path, self.profiles.values())
        super().check_outside(path)

    def check_new(self, path: Path) -> None:
        super().check_new(path)
        if path.resolve().parent == self.path:
            raise AlhelpersError(
                f"{path}: it would become a section of the corpus. Put it elsewhere."
            )

    def results(
        self, items: pd.DataFrame, tokens: bool = False
    ) -> Iterator[tuple[int, list[Result]]]:
        """Stream the parses of some rows of `self.items`, as (row label, results by id).

        A forest's trees come with their `tokens` only if those are asked for.
        """
        for section, rows in items.groupby("section", sort=False):
            wanted = dict(zip(rows["parse_id"], rows.index, strict=True))
            if section in self.forests:
                for parse_id, forest in stream_forests(self.profiles[str(section)], wanted):
                    small = forest.count <= MAX_PARSES
                    yield wanted[parse_id], forest.results(tokens) if small else []
                continue
            sizes = dict(zip(rows["parse_id"], rows["stored"], strict=True))
            pending: dict[int, list[Result]] = defaultdict(list)
            for parse_id, result in stream_results(self.profiles[str(section)], sizes):
                if parse_id in wanted:
                    pending[parse_id].append(result)
                    if len(pending[parse_id]) == sizes[parse_id]:
                        yield wanted.pop(parse_id), sorted(pending.pop(parse_id))
                        if not wanted:
                            break

    def _facts(self) -> list[str]:
        cuts = [f"lists of parses cut at {n}" for n in sorted(set(self.cuts.values()))]
        return super()._facts() + cuts


def read_treebank(path: str | Path) -> Treebank:
    """Read a profile, a folder of profiles, or a virtual profile. None of them is changed."""
    treebank = of_profiles(path, find_profiles(path))
    if not treebank.forests and not any(treebank.items["stored"] > 1):
        first = next(iter(treebank.profiles.values()))
        raise AlhelpersError(
            f"{first.file('result')}: no item has more than one parse, so the profile is "
            f"thinned or was never parsed. {REPARSE}"
        )
    _refuse_copies(treebank)
    return treebank


def of_profiles(path: str | Path, profiles: list[Profile]) -> Treebank:
    """Any profiles, even if they could not be studied together."""
    sections = {profile.name: read_section(profile) for profile in profiles}
    rows = [item for section in sections.values() for item in section.items]
    if not rows:
        raise AlhelpersError(f"{profiles[0].file('item')}: there is no item. {RESTORE}")
    forests = tuple(name for name, section in sections.items() if section.forest)
    digests = sorted(section.digest for section in sections.values())
    return Treebank(
        Path(path).expanduser().resolve(),
        {profile.name: profile for profile in profiles},
        pd.DataFrame(rows).sort_values(["id", "section"], ignore_index=True),
        tuple(sorted({what for section in sections.values() for what in section.missing})),
        hashlib.sha256("".join(digests).encode()).hexdigest(),
        {name: section.digest for name, section in sections.items()},
        {name: section.cut for name, section in sections.items() if section.cut},
        forests,
    )


def as_treebank(corpus: str | Path | Corpus) -> Treebank:
    if isinstance(corpus, Treebank):
        return corpus
    return read_treebank(corpus.path if isinstance(corpus, Corpus) else corpus)


def _refuse_copies(treebank: Treebank) -> None:
    """With a section twice in the corpus, its test sentences would also be trained on."""
    contents = {
        treebank.profiles[str(name)]: set(zip(items["id"], items["text"], strict=True))
        for name, items in treebank.items.groupby("section")
    }
    for (one, ours), (other, theirs) in combinations(contents.items(), 2):
        shared = len(ours & theirs)
        if shared >= _COINCIDENCE and 2 * shared > min(len(ours), len(theirs)):
            raise AlhelpersError(
                f"{one.path} and {other.path}: {shared:,} items have the same id and text in both, "
                "so one section is a copy of the other. Move the copy out of the corpus."
            )
