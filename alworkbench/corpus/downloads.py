"""Published treebanks: downloaded or taken from a folder, and checked against their checksums."""

import os
import shutil
from collections import defaultdict
from collections.abc import Mapping
from importlib.resources import files as package_files
from pathlib import Path
from typing import Any

import pooch
import requests
from filelock import FileLock
from requests.adapters import HTTPAdapter, Retry
from tqdm import tqdm

from alhelpers.errors import AlhelpersError
from alworkbench import paths
from alworkbench.corpus import demo, tadm

_GITHUB = "https://raw.githubusercontent.com"
# The corpora that need no parser, and the address that their files lie under.
PUBLISHED = {
    "redwoods-2004": f"{_GITHUB}/pebbe/tadm/eda87c5c53c4bc5e6d0ffcf4917cedd03283205e/"
    "data/parse_selection/",
    "spanish": f"{_GITHUB}/olzama/gauss/fb8ad4ebdd999c7097bcb61044d8f8270e30ec80/"
    "grammars/srg-mal/tsdb/gold/",
}
_ELSEWHERE = {tadm.LEXICON: f"{_GITHUB}/delph-in/erg/7c0c9fbd42e01f7aaa8df2bb9978babe85ecc167/"}
NAMES = (*PUBLISHED, "demo")
_PATIENCE = 3, 10  # seconds to connect, and between two packets
# A busy server is asked again, and its Retry-After is heeded. With no network, nobody waits.
_RETRY = Retry(
    4,
    connect=0,
    status_forcelist=(429, 500, 502, 503, 504),
    backoff_factor=0.5,
    raise_on_status=False,
)
_GATEWAY = 403, 407, 502, 503  # what a closed network answers in the server's place


class Offline(AlhelpersError):
    """The server cannot be reached."""


def checksums(name: str) -> dict[str, str]:
    lines = package_files(__package__).joinpath(f"{name}.sha256").read_text().splitlines()
    return dict(line.split() for line in lines)


def locate(corpus: str | Path, files: str | Path = "") -> Path:
    """The folder `corpus`. Where there is none, the demo or the published corpus of that name."""
    if str(corpus) not in NAMES or Path(corpus).exists():
        return Path(corpus).expanduser()
    return demo.demo_profile() if str(corpus) == "demo" else published(str(corpus), files)


def default_corpus() -> Path:
    real = paths.project_root() / "data" / "redwoods"
    return real if real.is_dir() else demo.demo_profile()


def home(name: str) -> Path:
    return paths.project_root() / "data" / name


def published(name: str, files: str | Path = "") -> Path:
    """Its folder in `data/`. That is filled from the folder `files`, or else from the network."""
    folder, known = home(name), checksums(name)
    if not folder.exists():
        sources = _find(known, Path(files).expanduser()) if files else {}
        partial = folder.with_name(f".{name}-partial")  # which must not pass for the corpus
        with FileLock(folder.with_name(f".{name}.lock")):  # another command may be at it too
            if not folder.exists():
                for file, source in sources.items():
                    (partial / file).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(source, partial / file)
                if not sources:
                    _download_published(name, known, partial)
                partial.rename(folder)
    for file, checksum in known.items():
        if not _is_whole(folder / file, checksum):
            raise AlhelpersError(
                f"{folder / file}: it is missing, or not as published. Move {folder} away to "
                "download it again, or give that path as the corpus to study it as it is."
            )
    return folder


def _is_whole(file: Path, checksum: str) -> bool:
    return file.is_file() and f"sha256:{pooch.file_hash(file)}" == checksum


def _find(known: Mapping[str, str], folder: Path) -> dict[str, Path]:
    """Where each file lies, at any depth. Of several with its name, the checksum decides."""
    if not folder.is_dir():
        raise AlhelpersError(f"{folder}: no such folder. FILES must hold the published files.")
    named: dict[str, list[Path]] = defaultdict(list)
    visited = set()
    for parent, children, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in visited:  # a link may lead back up
            children.clear()
            continue
        visited.add(real)
        for name in names:
            named[name].append(Path(parent, name))
    places = {}
    for file, checksum in known.items():
        alike = sorted(path for path in named[Path(file).name] if path.match(file))
        if whole := [path for path in alike if _is_whole(path, checksum)]:
            places[file] = whole[0]
        elif alike:
            raise AlhelpersError(
                f"{', '.join(map(str, alike[:3]))}: it does not match the checksum of the "
                f"published {file}. Fetch that again."
            )
        else:
            raise AlhelpersError(
                f"{folder}: it has no {file}, at any depth. data/README.md lists the published "
                "files, and where to fetch them."
            )
    return places


def _download_published(name: str, known: Mapping[str, str], folder: Path) -> None:
    mirror = os.environ.get("ALHELPERS_MIRROR")
    advice = "The same command resumes. Or give FILES, a folder that holds the published files."
    for file, checksum in tqdm(known.items(), f"downloading {name}", unit="file", delay=0.2):
        url = mirror.rstrip("/") + "/" if mirror else _ELSEWHERE.get(file, PUBLISHED[name])
        download(url + file, checksum, folder / file, advice)


def download(url: str, checksum: str | None, file: Path, advice: str) -> Path:
    """A file that is there already, and whole, is not fetched again."""
    pooch.get_logger().setLevel("WARNING")
    offline = False
    try:
        return Path(pooch.retrieve(url, checksum, file.name, file.parent, downloader=_fetch))
    except (requests.ConnectionError, requests.Timeout):
        offline, cause = True, "no network, or the server cannot be reached"
    except requests.RequestException as error:
        offline, cause = getattr(error.response, "status_code", 0) in _GATEWAY, str(error)
    except ValueError:
        cause = "the file does not match its checksum"
    message = f"{url}: the download failed ({cause}). {advice}"
    raise Offline(message) if offline else AlhelpersError(message)


def _fetch(url: str, file: str, _: object) -> None:
    """Pooch's own downloader cannot be given retries."""
    with requests.Session() as session:
        session.mount(url, HTTPAdapter(max_retries=_RETRY))
        response = session.get(url, stream=True, timeout=_PATIENCE)
        response.raise_for_status()
        size = int(response.headers.get("content-length", 0)) or None
        bar: dict[str, Any] = {"total": size, "desc": Path(url).name, "delay": 2, "leave": False}
        with Path(file).open("wb") as stream, tqdm.wrapattr(stream, "write", **bar) as counted:
            for chunk in response.iter_content(2**16):
                counted.write(chunk)
