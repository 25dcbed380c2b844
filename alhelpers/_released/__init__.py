"""The module names of earlier releases, so that programs written against them keep working.

Nothing in the package depends on this folder. An old name is imported only when it is asked for.
"""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_FOLDERS = {
    "corpus": "annotations demo demo.grammar demo.semantics demo.speaker discriminants "
    "recovery redwoods reparsing trees writing",
    "features": "packing",
    "models": "distribution",
    "selection": "cost_model pool",
    "study": "accuracy claims dataset presets published results reuse simulation stopping",
    "plots": "drawing",
    "desk": "advisor annotator example explanation narrowing suggestions workcopy",
    "_released": "experiments extensions panel",
}
# An old module, and those that hold its names now. Where two have a name, the later one counts.
MOVED = {name: f"{folder}.{name}" for folder, old in _FOLDERS.items() for name in old.split()} | {
    "ambiguity": "selection.ambiguity _released.retired",
    "counts": "features.counts _released.retired",
    "extraction": "features.extraction _released.retired",
    "frugal": "selection.benefit",
    "kernels": "models.kernels _released.retired",
    "perceptron": "models.perceptron _released.retired",
    "precompile": "_released.retired",
    "profile": "corpus.sections corpus.profile",
    "report.findings": "report.words _released.findings",
    "runs": "study.runs _released.retired",
    "statistics": "study.statistics _released.retired",
    "templates": "features.templates",
    "treebank": "corpus.parses corpus.inventory corpus.items corpus.treebank",
}


class Forwards(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, old = name.partition(".")
        if package == "alhelpers" and old in MOVED:
            return ModuleSpec(name, self)
        return None

    def exec_module(self, module: ModuleType) -> None:
        names = MOVED[module.__name__.partition(".")[2]].split()
        homes = [importlib.import_module(f"alhelpers.{name}") for name in names]
        if len(homes) == 1:
            sys.modules[module.__name__] = homes[0]
        else:
            for home in homes:
                vars(module).update({k: v for k, v in vars(home).items() if not k.startswith("_")})


def forward(name: str) -> ModuleType:
    """An old module as an attribute, such as `alhelpers.demo`."""
    if name not in MOVED:
        raise AttributeError(f"module 'alhelpers' has no attribute {name!r}")
    return importlib.import_module(f"alhelpers.{name}")


sys.meta_path.insert(0, Forwards())
