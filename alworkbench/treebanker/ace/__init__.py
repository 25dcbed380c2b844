"""The parser ACE: parsing text, checking a tree, recovering a thinned treebank, and its models."""
