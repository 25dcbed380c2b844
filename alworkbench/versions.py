"""How the cache knows a part of a study: a feature set, a model, a method or an annotator.

One of ours is known by its name and its source. A user's own may call anything, so no digest would
notice every edit: its results are cached only under a version that the user gives.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import partial
from io import BytesIO
from types import CodeType, FunctionType, ModuleType
from typing import Any

from alhelpers.errors import name_of
from alhelpers.methods.guard import Guarded
from alhelpers.selection import WholePool
from alworkbench import cache


@dataclass(frozen=True)
class Versioned:
    """A part under a version. The part itself is left as it was."""

    part: Callable
    version: str

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.part(*arguments, **options)

    @property
    def name(self) -> str:
        return name_of(self.part)

    @property
    def whole_pool(self) -> bool:
        return getattr(self.part, "whole_pool", False)


def versioned(version: str | int) -> Callable[[Callable], Versioned]:
    """Have a method's, feature set's or model's results cached. Change `version` with its code."""
    return partial(Versioned, version=str(version))


def identify(part: Callable) -> str | None:
    """The part's key in the cache, or None if its results must not be cached."""
    if not _is_known(part):
        return None
    try:
        _Describer(stream := BytesIO()).dump(part)
    except Exception:  # it holds something like an open file, which cannot be described
        return None
    return hashlib.sha256(stream.getvalue()).hexdigest()


def _is_known(value: Any) -> bool:
    """Whether it has a version, or is made of nothing but our own code and plain values."""
    if isinstance(value, Versioned | str | int | float):
        return True
    if isinstance(value, tuple):
        return all(map(_is_known, value))
    if isinstance(value, partial):
        return _is_known((value.func, *value.args, *value.keywords.values()))
    if is_dataclass(value) and not isinstance(value, type):
        return _is_known((type(value), *vars(value).values()))
    return _is_imported(value) and cache.is_ours(value.__module__)


def _is_imported(value: Any) -> bool:
    # `functools.wraps` gives a user's function the name of ours, but not its place.
    home = getattr(value, "__module__", None)
    found = getattr(sys.modules.get(home or ""), name_of(value), None)
    return home != "__main__" and found is value


def _innermost(part: Any) -> Any:
    match part:
        case Versioned(inner) | WholePool(inner) | Guarded(inner) | partial(func=inner):
            return _innermost(inner)
    return part


class _Describer(pickle.Pickler):
    """Writes all that tells two parts apart. Nothing is ever read back.

    Pickle would write a function's name, and two lambdas or closures have one name. So what stands
    in a versioned part's own file or notebook is spelt out: its code, and the values that it names.
    What it imports stays a name, with a digest of the source if that is ours.
    """

    def __init__(self, stream: BytesIO):
        super().__init__(stream)
        self._own_files: set[str | None] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Versioned):
            self._own_files.add(getattr(_innermost(value), "__module__", None))
        description = self._describe(value)
        # As an empty dict with a state, so that a function may name itself.
        return NotImplemented if description is None else (dict, (), description)

    def _describe(self, value: Any) -> tuple | None:
        """None where pickle's own way will do."""
        match value:
            case ModuleType():
                return value.__name__, cache.code_version(value.__name__)
            case CodeType():
                return value.co_code, value.co_consts, value.co_names
            case staticmethod() | classmethod():
                return (value.__func__,)
            case property():
                return (value.fget,)
            case FunctionType() | type() if _is_imported(value):
                if cache.is_ours(value.__module__):
                    return value.__qualname__, cache.code_version(value.__module__)
                return _spelt_out(value) if value.__module__ in self._own_files else None
            case FunctionType() | type():
                return _spelt_out(value)
        return None


def _spelt_out(value: FunctionType | type) -> tuple:
    if isinstance(value, type):
        members = {k: v for k, v in vars(value).items() if callable(v) or not k.startswith("__")}
        return value.__bases__, members
    named = sorted(_names_in(value.__code__) & value.__globals__.keys())
    held = [cell.cell_contents for cell in value.__closure__ or ()]
    defaults = value.__defaults__, value.__kwdefaults__
    return value.__code__, defaults, vars(value), held, [value.__globals__[n] for n in named]


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)
