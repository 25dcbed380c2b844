"""The ways in: [incr tsdb()] profiles, forests, and tables of any candidates.

`read_treebank` and `read_candidates` each give a `Corpus`. `demo` generates a toy one.
"""

from alworkbench.corpus.base import Corpus
from alworkbench.corpus.tables.candidates import Candidates, read_candidates
from alworkbench.corpus.treebank import Treebank, read_treebank

__all__ = ["Candidates", "Corpus", "Treebank", "read_candidates", "read_treebank"]
