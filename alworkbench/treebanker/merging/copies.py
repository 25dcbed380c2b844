"""Which working copies a merge reads, and which others it must name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from alhelpers.errors import AlhelpersError
from alworkbench.corpus import Treebank, saves
from alworkbench.corpus.forests import has_forests
from alworkbench.corpus.profile import Profile
from alworkbench.corpus.saves import Save
from alworkbench.corpus.sections import find_profiles
from alworkbench.treebanker.annotation import origin
from alworkbench.treebanker.merging.changes import Histories

BATCH = Path("suggestions/profile")


def unasked(source: Path | None) -> tuple[Path, list[Path]]:
    """For plain `make merge`: the corpus, with its last batch and all the panel's work on it."""
    panel = origin.panel_copies()
    of_batch = origin.suggested_from(BATCH)
    corpora = {
        copy: origin.suggested_from(place) or place
        for copy, sources in panel.items()
        for place in [place for place in sources if place.is_dir()][:1]
    }
    only = set(corpora.values())
    if not (corpus := source or of_batch or (only.pop() if len(only) == 1 else None)):
        raise AlhelpersError(
            f"{BATCH}: this is no batch from a corpus that is still there. Give SOURCE, the "
            "corpus, and ANNOTATED, the working copy."
        )
    places = [copy for copy in corpora if corpora[copy] == corpus.expanduser().resolve()]
    if BATCH.is_dir() and (not places or of_batch == corpus.expanduser().resolve()):
        places.append(BATCH)
    return corpus, places


def places_of(ours: Treebank, annotated: Iterable[str | Path]) -> list[Path]:
    """Those given. The panel never saves in a suggested profile, so its copies of one count too."""
    sentences = set(zip(ours.items["id"], ours.items["text"], strict=True))

    def related(place: Path) -> bool:
        profiles = find_profiles(place, copies=True)
        return any(
            tuple(row) in sentences for p in profiles for row in p.rows("item", "i-id", "i-input")
        )

    places = set()
    for place in (Path(given).expanduser().resolve() for given in annotated):
        if not related(place):
            raise AlhelpersError(
                f"{place}: none of its items is in {ours.path}. Give the corpus it came from."
            )
        places |= {place, *filter(related, origin.copies_of_batch(place))}
    if not places:
        raise AlhelpersError("There is nothing to merge. Give at least one annotated profile.")
    return sorted(places)


def left_out(ours: Treebank, histories: Histories, read: set[Path]) -> Iterator[Path]:
    """The panel's other copies in which someone has annotated our items, and we have not had it."""
    had: dict[tuple | None, set[str]] = defaultdict(set)
    for item in ours.items.itertuples():
        had[item.id, item.text] |= {"", *(_signature(save) for save in histories[item.Index])}

    def has_more(profile: Profile) -> bool:
        texts = {row[0]: row[1] for row in profile.rows("item", "i-id", "i-input")}
        items = {
            p: (item, texts.get(item)) for p, item in profile.rows("parse", "parse-id", "i-id")
        }
        base = origin.base_of(profile)[1]
        return any(
            items.get(p) in had
            and save.digest != base.get(str(p))
            and _signature(save) not in had[items[p]]
            for p, (*_, save) in saves.read_saves(profile, has_forests(profile)).items()
        )

    for copy in origin.panel_copies():
        with suppress(AlhelpersError):  # a damaged copy of something else must not stop a merge
            if any(p.path not in read and has_more(p) for p in find_profiles(copy, copies=True)):
                yield copy


def _signature(save: Save) -> str:
    """Who saved it and when, which no merge changes."""
    return save.digest and " ".join(
        save.tree[0].get(c, "") for c in ("t-author", "t-start", "t-end")
    )
