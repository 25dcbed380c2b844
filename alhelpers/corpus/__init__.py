"""Treebanks: [incr tsdb()] profiles, their annotations, parses and discriminants.

`read_treebank` reads one. `recovery` and `redwoods` rebuild the competing parses of a thinned
treebank with ACE, and `demo` generates a toy one.
"""

from alhelpers.corpus.parses import Parse
from alhelpers.corpus.treebank import Treebank, read_treebank
from alhelpers.corpus.trees import Tree

__all__ = ["Parse", "Tree", "Treebank", "read_treebank"]
