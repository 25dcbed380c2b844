"""Published treebanks, downloaded and checked against their checksums."""

import os
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

import pooch
from filelock import FileLock
from tqdm import tqdm

from alhelpers import paths
from alhelpers.errors import AlhelpersError

# Corpora that need no parser. $ALHELPERS_MIRROR stands for the address, where it is set.
PUBLISHED = {
    "spanish": "https://raw.githubusercontent.com/olzama/gauss/"
    "fb8ad4ebdd999c7097bcb61044d8f8270e30ec80/grammars/srg-mal/tsdb/gold/"
}
_PATIENCE = 5, 30  # seconds to connect, and between two packets


def checksums(name: str) -> dict[str, str]:
    lines = files(__package__).joinpath(f"{name}.sha256").read_text().splitlines()
    return dict(line.split() for line in lines)


def locate(corpus: str | Path) -> Path:
    """The folder `corpus`. Where there is none, a published corpus of that name, in `data/`."""
    name = str(corpus)
    if name not in PUBLISHED or Path(name).exists():
        return Path(corpus).expanduser()
    folder, known = paths.project_root() / "data" / name, checksums(name)
    url = os.environ.get("ALHELPERS_MIRROR", PUBLISHED[name]).rstrip("/") + "/"
    if not folder.exists():
        partial = folder.with_name(f".{name}-partial")  # which must not pass for the corpus
        by_hand = (
            f"The same command resumes. Or put the sections {', '.join(_sections(known))} from "
            f"{PUBLISHED[name]} into {folder} by hand."
        )
        with FileLock(folder.with_name(f".{name}.lock")):  # another command may be at it too
            if not folder.exists():
                download_all(url, known, partial, by_hand)
                partial.rename(folder)
    for file, checksum in known.items():
        if not (folder / file).is_file() or f"sha256:{pooch.file_hash(folder / file)}" != checksum:
            raise AlhelpersError(
                f"{folder / file}: it is missing, or not as published. Move {folder} away to "
                "download it again, or give that path as the corpus to study it as it is."
            )
    return folder


def _sections(known: Mapping[str, str]) -> list[str]:
    return sorted({file.partition("/")[0] for file in known})


def download_all(url: str, known: Mapping[str, str], folder: Path, advice: str) -> None:
    """A file that is there already, and whole, is not fetched again."""
    for name, checksum in tqdm(known.items(), "downloading", unit="file", delay=0.2):
        download(url + name, checksum, folder / name, advice)


def download(url: str, checksum: str | None, file: Path, advice: str) -> Path:
    pooch.get_logger().setLevel("WARNING")
    fetch = pooch.HTTPDownloader(progressbar=checksum is None, timeout=_PATIENCE)
    try:
        pooch.retrieve(url, checksum, file.name, file.parent, downloader=fetch)
    except ValueError:
        cause = "the file does not match its checksum"
    except OSError as error:  # the errors of requests are among these
        unreached = "Connect" in type(error).__name__ or "Proxy" in type(error).__name__
        cause = "no network, or the server cannot be reached" if unreached else str(error)
    else:
        return file
    raise AlhelpersError(f"{url}: the download failed ({cause}). {advice}")
