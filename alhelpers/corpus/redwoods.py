"""Building the Verbmobil part of Redwoods from the 2025 release of the ERG."""

import bz2
import shutil
from collections import Counter
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import pooch

from alhelpers import cache
from alhelpers.corpus.recovery import recover
from alhelpers.corpus.reparsing import find_ace
from alhelpers.errors import AlhelpersError

PROFILES = "https://raw.githubusercontent.com/delph-in/erg/2025/tsdb/gold/"
GRAMMAR = "https://github.com/delph-in/erg/releases/download/2025/erg-2025-x86-64-0.9.34.dat.bz2"


def checksums() -> dict[str, str]:
    lines = files(__package__).joinpath("redwoods.sha256").read_text().splitlines()
    return dict(line.split() for line in lines)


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
    find_ace(ace)
    downloads = cache.folder() / "erg-2025"
    for name, checksum in (known or checksums()).items():
        _download(profiles_url + name, checksum, downloads / "gold" / name)
    if not grammar and not (grammar := downloads / "erg.dat").exists():
        # No checksum of the image is known. That of bzip2 at least catches a damaged download.
        packed = _download(grammar_url, None, downloads / "erg.dat.bz2")
        try:
            with (
                cache.replacing(Path(grammar)) as draft,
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
    return recover(downloads / "gold", grammar, out, ace=ace, **options)


def _download(url: str, checksum: str | None, file: Path) -> Path:
    try:
        pooch.retrieve(url, checksum, file.name, file.parent, progressbar=checksum is None)
    except (OSError, ValueError) as error:  # the errors of requests, and a wrong checksum
        raise AlhelpersError(
            f"{url}: the download failed ({error}). Try again, or fetch the files yourself and "
            "run `make corpus`."
        ) from None
    return file
