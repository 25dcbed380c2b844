"""Building the Verbmobil part of Redwoods from the 2025 release of the ERG."""

import bz2
import shutil
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tqdm import tqdm

from alhelpers.errors import AlhelpersError
from alworkbench import cache
from alworkbench.corpus import downloads
from alworkbench.files import replacing
from alworkbench.treebanker.ace.process import ace_version
from alworkbench.treebanker.ace.recovery import recover

PROFILES = "https://raw.githubusercontent.com/delph-in/erg/2025/tsdb/gold/"
GRAMMAR = "https://github.com/delph-in/erg/releases/download/2025/erg-2025-x86-64-0.9.34.dat.bz2"
_ADVICE = "Try again, or fetch the files yourself and run `make corpus`."


def build_redwoods(
    out: str | Path,
    *,
    grammar: str | Path = "",
    ace: str = "ace",
    profiles_url: str = PROFILES,
    grammar_url: str = GRAMMAR,
    known: Mapping[str, str] | None = None,
    **options: Any,
) -> Counter[str]:
    """Download the profiles, and the grammar unless one is given, and `recover` them to `out`."""
    ace_version(ace)
    folder = cache.folder() / "erg-2025"
    for file, checksum in tqdm(
        (known or downloads.checksums("redwoods")).items(), "downloading", delay=0.2
    ):
        downloads.download(profiles_url + file, checksum, folder / "gold" / file, _ADVICE)
    if not grammar and not (grammar := folder / "erg.dat").exists():
        # No checksum of the image is known. That of bzip2 at least catches a damaged download.
        packed = downloads.download(grammar_url, None, folder / "erg.dat.bz2", _ADVICE)
        try:
            with (
                replacing(Path(grammar)) as draft,
                bz2.open(packed) as source,
                draft.open("wb") as image,
            ):
                shutil.copyfileobj(source, image)
        except (OSError, EOFError) as error:
            raise AlhelpersError(
                f"{grammar_url}: cannot unpack it ({error}). Try again, or give GRAMMAR=<image>."
            ) from None
        finally:
            packed.unlink()
    return recover(folder / "gold", grammar, out, ace=ace, **options)
