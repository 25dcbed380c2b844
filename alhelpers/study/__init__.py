"""What an experiment is run with: folds, the simulator, stored runs and results, and statistics.

A `Study` holds a corpus and its settings. The experiments themselves are in the notebooks.
"""

from alhelpers.corpus.demo import NOTE as DEMO_NOTE
from alhelpers.paths import project_root
from alhelpers.study.study import METHODS, Study, default_corpus

__all__ = ["DEMO_NOTE", "METHODS", "Study", "default_corpus", "project_root"]
