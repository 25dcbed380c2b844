"""Tools for a treebanker: `suggest` what to annotate, annotate in a panel, and `explain` a parse.

An `Advisor` ranks the open sentences. An `Annotator` narrows one at a time, and saves it in a
`WorkingCopy`. The `Panel` only shows an annotator.
"""
