"""What an experiment is run with: folds, the simulator, stored runs and results, and statistics.

A `Study` holds a corpus and its settings. The experiments themselves are in the notebooks.
"""

import lazy_loader

# The names are in __init__.pyi. Loaded on demand, they let the simulator do without the corpus.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
