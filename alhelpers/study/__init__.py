"""The experiments' machinery: folds, the simulator, stored runs and results, and statistics."""

from alhelpers.study.study import DEMO_NOTE, METHODS, Study, default_corpus, project_root

__all__ = ["DEMO_NOTE", "METHODS", "Study", "default_corpus", "project_root"]
