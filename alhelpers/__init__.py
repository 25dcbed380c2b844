"""Ensemble-based active learning for parse selection (Osborne and Baldridge, 2004).

The paper's system is four files: `features`, `models`, `selection` and `simulation`. Read those
first. The folders beside them hold everything else, and docs/development.md says what each is for.
"""

import warnings
from importlib.metadata import version

import lazy_loader

# joblib renews a worker whose memory has grown. No work is lost, so it is nothing to warn of.
warnings.filterwarnings("ignore", "A worker stopped while some jobs were given to the executor")
__version__ = version("alhelpers")
# The names are in __init__.pyi. Each is loaded on demand, so that training loads no plotting.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
