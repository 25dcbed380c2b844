"""The cache: values keyed by their inputs, and by the code that made them."""

import functools
import gzip
import hashlib
import os
import pickle
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from alworkbench.files import replacing

T = TypeVar("T")
Key = tuple | None  # a kind, and all that the value depends on. None is never stored

_PACKAGES, _ROOT = ("alhelpers", "alworkbench"), Path(__file__).parent.parent
_IMPORT = re.compile(r"^ *from ((?:alhelpers|alworkbench)[\w.]*) import (\([^)]*\)|.*)", re.M)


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


def is_ours(module: str) -> bool:
    return module.partition(".")[0] in _PACKAGES


@functools.cache
def code_version(*modules: str) -> str:
    """A digest of the source of these modules, and of all ours that they import, at any depth."""
    found, waiting = set[str](), list(modules)
    while waiting:
        if (module := waiting.pop()) not in found and _source(module):
            found.add(module)
            waiting += _imports(module)
    return hashlib.sha256("".join(map(_source, sorted(found))).encode()).hexdigest()[:16]


@functools.cache
def whole_version() -> str:
    """The same of both packages."""
    files = (file for package in _PACKAGES for file in (_ROOT / package).rglob("*.py"))
    names = (file.relative_to(_ROOT).with_suffix("").parts for file in files)
    return code_version(*(".".join(name).removesuffix(".__init__") for name in names))


@functools.cache
def _source(module: str) -> str:
    """Nothing, unless it is a module of ours."""
    path = _ROOT.joinpath(*module.split("."))
    file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return file.read_text("utf-8") if is_ours(module) and file.is_file() else ""


@functools.cache
def _imports(module: str) -> list[str]:
    """Some of these are no modules. Our code imports in this one form, as a test checks."""
    return [
        name
        for home, names in _IMPORT.findall(_source(module))
        for name in (home, *(f"{home}.{each}" for each in re.findall(r"\w+", names)))
    ]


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
