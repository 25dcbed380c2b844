"""The module names of earlier releases, so that programs written against them keep working.

Nothing in the package imports from here. Each old name is imported only when it is asked for.
"""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_FOLDERS = {
    "corpus": "annotations demo demo.grammar demo.semantics demo.speaker discriminants profile "
    "recovery redwoods reparsing treebank trees writing",
    "features": "counts extraction packing templates",
    "models": "distribution kernels perceptron",
    "selection": "ambiguity cost_model pool",
    "study": "accuracy claims dataset experiments extensions presets published results reuse runs "
    "simulation statistics stopping",
    "plots": "drawing",
    "desk": "advisor annotator example explanation narrowing panel suggestions workcopy",
}
MOVED = {
    f"alhelpers.{name}": f"alhelpers.{folder}.{name}"
    for folder, names in _FOLDERS.items()
    for name in names.split()
} | {
    "alhelpers.frugal": "alhelpers.selection.benefit",
}


class Forwards(MetaPathFinder, Loader):
    """Imports an old name as the very module that has taken its place."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in MOVED:
            return ModuleSpec(name, self)
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])


def forward(name: str) -> ModuleType:
    """An old module as an attribute, such as `alhelpers.demo`."""
    if name not in MOVED:
        raise AttributeError(f"There is no {name}.")
    return importlib.import_module(name)


sys.meta_path.insert(0, Forwards())
