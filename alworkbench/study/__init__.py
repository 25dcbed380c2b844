"""What an experiment is run with: stored runs and results, and statistics.

A `Study` holds a corpus and its settings. The experiments themselves are in the notebooks.
"""
