"""The parts that a study is made of (feature sets, models, methods), and how the cache knows them.

A built-in part is known by its name and the package's source. A user's own may call anything, so
no digest would notice every edit: its results are cached only under a version that the user gives.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass, is_dataclass, replace
from functools import partial
from io import BytesIO
from types import CodeType, FunctionType, ModuleType
from typing import Any

from alhelpers.support.errors import AlhelpersError

TAKEN = ("product", "chance", "monolithic")  # the tables' own names for models


def check_names(names: Collection[str]) -> None:
    if taken := set(TAKEN).intersection(names):
        raise AlhelpersError(f"The name {min(taken)!r} is taken. Give your part another.")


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
    return getattr(part, "__name__", None) or getattr(part, "name", type(part).__name__)


def identify(part: Callable) -> str | None:
    """The part's key in the cache, or None if its results must not be cached."""
    if not _is_known(part):
        return None
    try:
        _Describer(stream := BytesIO(), part).dump(part)
    except Exception:  # it holds something like an open file, which cannot be described
        return None
    return hashlib.sha256(stream.getvalue()).hexdigest()


def _is_known(part: Any) -> bool:
    """Whether it is ours, or has a version."""
    if isinstance(part, Marked):
        return bool(part.version) or _is_known(part.part)
    if isinstance(part, partial):
        values = [*part.args, *part.keywords.values()]
        return _is_known(part.func) and all(map(_is_plain, values))
    if is_dataclass(part) and not isinstance(part, type):
        return _is_known(type(part)) and all(map(_is_plain, vars(part).values()))
    return _is_imported(part) and part.__module__.startswith("alhelpers.")


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    return isinstance(value, str | int | float) or (callable(value) and _is_known(value))


def _is_imported(value: Any) -> bool:
    # `functools.wraps` gives a user's function the name of ours, but not its place.
    home = getattr(value, "__module__", None)
    return (
        home != "__main__" and getattr(sys.modules.get(home or ""), name_of(value), None) is value
    )


class _Describer(pickle.Pickler):
    """Writes all that tells two parts apart: code, arguments, and the values that they refer to.

    Pickle would name a function, and two lambdas or closures have one name. What is imported from
    another file stays a name, so the version must stand for that. Nothing is ever read back.
    """

    def __init__(self, stream: BytesIO, part: Any):
        super().__init__(stream)
        while isinstance(part, Marked | partial):
            part = part.part if isinstance(part, Marked) else part.func
        self._home = None if _is_known(part) else getattr(part, "__module__", None)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            return str, (value.__name__,)
        if isinstance(value, CodeType):
            return dict, (), (value.co_code, value.co_consts, value.co_names)
        if isinstance(value, staticmethod | classmethod | property):
            return dict, (), [getattr(value, "__func__", None), getattr(value, "fget", None)]
        if not isinstance(value, FunctionType | type):
            return NotImplemented
        if _is_imported(value) and value.__module__ != self._home:
            return NotImplemented
        if isinstance(value, type):
            members = {
                k: v for k, v in vars(value).items() if callable(v) or not k.startswith("__")
            }
            return dict, (), (value.__bases__, members)
        names = sorted(_names_in(value.__code__) & value.__globals__.keys())
        held = [cell.cell_contents for cell in value.__closure__ or ()]
        given = value.__defaults__, value.__kwdefaults__, vars(value)
        return dict, (), (value.__code__, given, held, [value.__globals__[n] for n in names])


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)
