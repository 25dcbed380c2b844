"""What an experiment is run with: a corpus's experts, stored runs and results, and statistics.

A `Study` holds a corpus and its settings. The experiments themselves are in the notebooks.
"""
