"""The cache: values keyed by their inputs and by the code that made them, written atomically."""

import errno
import functools
import gzip
import hashlib
import os
import pickle
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import joblib
import platformdirs
from filelock import FileLock

FULL = "The disk is full. Free some space, and run the same command again"
_DRAFT = ".draft-"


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


def entry(kind: str, *key: Any) -> Path:
    return folder() / kind / f"{joblib.hash(repr(key), 'sha1')}.pickle.gz"


@functools.cache
def code_version(*modules: ModuleType | str) -> str:
    """A digest of the source of some modules, or of whole packages."""
    digest = hashlib.sha256()
    for module in modules:
        spec = find_spec(module if isinstance(module, str) else module.__name__)
        assert spec and spec.origin
        origin = Path(spec.origin)
        files = origin.parent.rglob("[!.]*.py") if origin.stem == "__init__" else [origin]
        for file in sorted(f for f in files if not f.parent.name.startswith(".")):
            digest.update(file.read_text("utf-8").encode())
    return digest.hexdigest()[:16]


def load(path: Path | None) -> Any:
    """The stored value, or None if it is absent or damaged and must be made again."""
    if path is None:
        return None
    try:
        return pickle.loads(gzip.decompress(path.read_bytes()))
    except (OSError, EOFError, zlib.error, pickle.UnpicklingError):
        return None


def save(path: Path | None, value: Any) -> None:
    """Store a value. With no path, it is one that must not be cached."""
    if path is not None:
        with replacing(path) as draft:
            draft.write_bytes(gzip.compress(pickle.dumps(value), compresslevel=1))


@contextmanager
def scratch_in(parent: Path) -> Iterator[Path]:
    """A hidden folder for a while. Those that killed processes left there are removed."""
    for left in parent.glob(f"{_DRAFT}*/"):
        with suppress(OSError), _owning(left):  # a live process still holds its lock
            pass
    with _owning(parent / f"{_DRAFT}{uuid.uuid4().hex[:12]}") as scratch:
        scratch.mkdir()
        yield scratch


@contextmanager
def _owning(scratch: Path) -> Iterator[Path]:
    lock = scratch.with_suffix(".lock")
    with FileLock(lock, timeout=0):
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            lock.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write. It replaces `path` whole on success, and never in part."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with scratch_in(path.parent) as scratch:
            draft = scratch / path.name
            yield draft
            draft.replace(path)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise OSError(error.errno, FULL, str(path)) from None
        raise
