"""What the notebooks and docs of earlier releases use, and today's do not.

Nothing in the package depends on this folder. An old name is imported only when it is asked for.
"""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "alhelpers.demo": "alhelpers.corpus.demo",
    "alhelpers.example": "alhelpers._released.example",
    "alhelpers.experiments": "alhelpers._released.experiments",
    "alhelpers.extensions": "alhelpers._released.extensions",
    "alhelpers.panel": "alhelpers.desk.panel",
    "alhelpers.published": "alhelpers.study.published",
    "alhelpers.report.findings": "alhelpers._released.findings",
    "alhelpers.report.summary": "alhelpers._released.summary",
    "alhelpers.statistics": "alhelpers.study.statistics",
    "alhelpers.stopping": "alhelpers.study.stopping",
}


class Forwards(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])


sys.meta_path.insert(0, Forwards())
