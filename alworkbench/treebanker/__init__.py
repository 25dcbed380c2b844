"""Tools for a treebanker: parse, suggest, annotate, explain, audit, merge, and export."""
