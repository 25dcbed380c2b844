"""The ways in: [incr tsdb()] profiles, forests, and tables of any candidates.

`read_treebank` and `read_candidates` each give a `Corpus`. `demo` generates a toy one.
"""

from alhelpers.corpus.base import Corpus
from alhelpers.corpus.candidates import Candidates, read_candidates
from alhelpers.corpus.parses import Parse
from alhelpers.corpus.treebank import Treebank, read_treebank
from alhelpers.corpus.trees import Tree

__all__ = ["Candidates", "Corpus", "Parse", "Tree", "Treebank", "read_candidates", "read_treebank"]
