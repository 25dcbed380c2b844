"""Writing files whole or not at all."""

import errno
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

FULL = "The disk is full. Free some space, and run the same command again"
_DRAFT = ".draft-"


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


def write_csv(table: pd.DataFrame, file: Path, encoding: str = "utf-8") -> None:
    """Write atomically, with an apostrophe before text that a spreadsheet would run."""

    def as_text(cell: Any) -> Any:
        runs = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if runs else cell

    safe = table.assign(
        **{str(c): table[c].map(as_text) for c in table.select_dtypes(exclude="number")}
    )
    with replacing(file) as draft:
        safe.to_csv(draft, index=False, encoding=encoding)
