"""The package's one exception."""

from collections.abc import Callable
from functools import partial


class AlhelpersError(Exception):
    """Input that cannot be used. The message names the file, the cause and the remedy."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows. The fault is in the input, so our own frames would not help."""
        return [f"{type(self).__name__}: {self}"]


def name_of(part: Callable) -> str:
    """What a message calls a method, a model or an annotator."""
    if isinstance(part, partial):
        return name_of(part.func)
    return getattr(part, "__name__", None) or getattr(part, "name", type(part).__name__)
