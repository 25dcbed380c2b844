"""Ensemble-based active learning for parse selection (Osborne and Baldridge, 2004)."""

import warnings
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import lazy_loader

from alhelpers import _released  # noqa: F401

# joblib renews a worker whose memory has grown. No work is lost, so it is nothing to warn of.
warnings.filterwarnings("ignore", "A worker stopped while some jobs were given to the executor")

__version__ = version("alhelpers")
# The names are in __init__.pyi. Each is loaded on demand, so that training loads no plotting.
_offered, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name not in __all__ and name.isidentifier() and find_spec(f"{__name__}.{name}"):
        return import_module(f"{__name__}.{name}")
    return _offered(name)
