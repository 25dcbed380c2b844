"""The cache: values keyed by their inputs, and by the code that made them."""

import functools
import gzip
import hashlib
import os
import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from alhelpers.support.files import replacing

T = TypeVar("T")
Key = tuple | None  # a kind, and all that the value depends on. None is never stored

# The parts of the package whose source goes into a key: of features, and of a run.
EXTRACTION = (
    "corpus",
    "features",
    *(f"packed/{name}" for name in ("extraction", "layout", "packing", "patterns", "vocabulary")),
    *(f"forests/{name}" for name in ("counting", "hypergraph", "lexical", "sites", "unfolding")),
    "encoder/roles",
)
ENGINE = ("models", "selection", "simulation", "packed", "forests", "encoder", "beyond", "support")
_PACKAGE = Path(__file__).parent.parent


def cached(key: Key, make: Callable[[], T]) -> T:
    """What is stored under `key`, or else what `make` gives, which is then stored."""
    return cached_all([key], lambda _: [make()])[0]


def cached_all(keys: Sequence[Key], make: Callable[[list[int]], Iterable[T]]) -> list[T]:
    """`make` is given the places of those that are not stored. Each is stored as it comes."""
    values = [load(key) for key in keys]
    if missing := [k for k, value in enumerate(values) if value is None]:
        for k, value in zip(missing, make(missing), strict=True):
            save(keys[k], value)
            values[k] = value
    return values


def load(key: Key) -> Any:
    """The stored value, or None if it is absent or damaged and must be made again."""
    try:
        return pickle.loads(gzip.decompress(path_of(key).read_bytes())) if key else None
    except (OSError, EOFError, zlib.error, pickle.UnpicklingError):
        return None


def save(key: Key, value: Any) -> None:
    if key:
        with replacing(path_of(key)) as draft:
            draft.write_bytes(gzip.compress(pickle.dumps(value), compresslevel=1))


def path_of(key: tuple) -> Path:
    name = hashlib.sha256(ascii(key).encode()).hexdigest()[:40]
    return folder() / key[0] / name[:2] / f"{name}.pickle.gz"  # or a folder would hold too many


@functools.cache
def code_version(*parts: str) -> str:
    """A digest of the source of some of the package's modules or folders, as in "corpus/tadm"."""
    digest = hashlib.sha256()
    for path in map(_PACKAGE.joinpath, parts):
        files = sorted(path.rglob("[!.]*.py")) if path.is_dir() else [path.with_suffix(".py")]
        for file in (file for file in files if not file.parent.name.startswith(".")):
            digest.update(file.read_text("utf-8").encode())
    return digest.hexdigest()[:16]


def folder() -> Path:
    return Path(os.environ.get("ALHELPERS_CACHE") or platformdirs.user_cache_dir("alhelpers"))


@contextmanager
def kept_in(other: Path) -> Iterator[None]:
    """Use another folder for a while, here and in the processes that are started meanwhile."""
    before = os.environ.get("ALHELPERS_CACHE", "")
    os.environ["ALHELPERS_CACHE"] = str(other)
    try:
        yield
    finally:
        os.environ["ALHELPERS_CACHE"] = before
