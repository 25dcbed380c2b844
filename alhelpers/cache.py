"""The cache: values keyed by their inputs and by the code that made them, written atomically."""

import ast
import functools
import gzip
import inspect
import os
import pickle
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import joblib
import platformdirs


def folder() -> Path:
    return Path(os.environ.get("ALHELPERS_CACHE") or platformdirs.user_cache_dir("alhelpers"))


def entry(kind: str, *key: Any) -> Path:
    return folder() / kind / f"{joblib.hash(repr(key), 'sha1')}.pickle.gz"


@functools.cache
def code_version(*modules: ModuleType) -> str:
    """Changes with the modules' code, but not with their comments, docstrings or layout."""
    trees = [ast.parse(inspect.getsource(module)) for module in modules]
    for node in (node for tree in trees for node in ast.walk(tree)):
        documented = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
        if documented and ast.get_docstring(node):  # type: ignore[arg-type]
            del node.body[0]  # type: ignore[attr-defined]
    return str(joblib.hash([ast.unparse(tree) for tree in trees]))


def load(path: Path) -> Any:
    """The stored value, or None if it is absent or damaged and must be made again."""
    try:
        return pickle.loads(gzip.decompress(path.read_bytes()))
    except (OSError, EOFError, zlib.error, pickle.UnpicklingError):
        return None


def save(path: Path, value: Any) -> None:
    with replacing(path) as draft:
        draft.write_bytes(gzip.compress(pickle.dumps(value), compresslevel=1))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write. It replaces `path` whole on success, and never in part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft-") as scratch:
        draft = Path(scratch, path.name)
        yield draft
        draft.replace(path)
