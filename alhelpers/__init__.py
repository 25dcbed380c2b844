"""Ensemble-based active learning for parse selection (Osborne and Baldridge, 2004).

This package is the method: parses and arrays in, arrays out. The paper's system is four files,
`features`, `models`, `selection` and `simulation`. Read those first.

All that touches a file, a process or a plot is in `alworkbench`. This file is the front door to
both: each name in `__init__.pyi` is fetched when it is first asked for.
"""

import ast
import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.metadata import version
from importlib.resources import files
from types import ModuleType
from typing import Any

__version__ = version(__name__)
_HOMES = {
    alias.name: str(statement.module)
    for statement in ast.parse(files(__name__).joinpath("__init__.pyi").read_text()).body
    if isinstance(statement, ast.ImportFrom)
    for alias in statement.names
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = import_module(_HOMES[name])
    return vars(home).get(name) or import_module(f"{home.__name__}.{name}")


def __dir__() -> list[str]:
    return __all__


class _Forward(MetaPathFinder, Loader):
    """So that `import` finds the two packages among those names, as in `alhelpers.corpus.demo`."""

    def find_spec(self, fullname: str, *_: Any, **__: Any) -> ModuleSpec | None:
        is_ours = f"{fullname}.".startswith(("alhelpers.corpus.", "alhelpers.plots."))
        return ModuleSpec(fullname, self) if is_ours else None

    def exec_module(self, module: ModuleType) -> None:
        _, *names = module.__name__.split(".")
        sys.modules[module.__name__] = import_module(".".join([_HOMES[names[0]], *names]))


sys.meta_path.insert(0, _Forward())
