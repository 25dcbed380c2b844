"""The parts that a study is made of (feature sets, models, methods), and how the cache knows them.

A built-in part is known by its name and the package's source. A user's own may call anything, so
no digest would notice every edit: its results are cached only under a version that the user gives.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any


@dataclass(frozen=True)
class Marked:
    """A part with its marks. The part itself is left as it was."""

    part: Callable
    version: str = ""
    whole_pool: bool = False

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.part(*arguments, **options)


def mark(part: Callable, **marks: Any) -> Marked:
    if not isinstance(part, Marked):
        part = Marked(part, whole_pool=getattr(part, "whole_pool", False))
    return replace(part, **marks)


def versioned(version: str | int) -> Callable[[Callable], Marked]:
    """Have a method's, feature set's or model's results cached. Change `version` with its code."""
    return partial(mark, version=str(version))


def name_of(part: Callable) -> str:
    if isinstance(part, Marked):
        return name_of(part.part)
    if isinstance(part, partial):
        return name_of(part.func)
    return getattr(part, "__name__", type(part).__name__)


def identify(part: Callable) -> str | None:
    """The part's key in the cache, or None if its results must not be cached."""
    if isinstance(part, Marked):
        key = f"{name_of(part)} {part.version}" if part.version else identify(part.part)
        return key and f"{key} {part.whole_pool}"
    if isinstance(part, partial):
        key, values = identify(part.func), [*part.args, *part.keywords.values()]
        if key and all(isinstance(value, str | int | float) for value in values):
            return f"{key} {part.args} {part.keywords} {getattr(part, 'whole_pool', False)}"
        return None
    home = getattr(part, "__module__", None) or ""
    # `functools.wraps` gives a user's function the name of ours, but not its place.
    if home.startswith("alhelpers.") and getattr(sys.modules[home], name_of(part), None) is part:
        return f"{home}.{name_of(part)} {getattr(part, 'whole_pool', False)}"
    return None


def labelled(label: str, part: Callable) -> Callable:
    """Two lambdas, or two closures of one function, differ only in what the user calls them."""
    if isinstance(part, Marked) and part.version:
        return mark(part, version=f"{part.version} as {label}")
    return part
