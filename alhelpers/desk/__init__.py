"""Tools for a treebanker: `suggest`, annotate, `explain`, `audit`, `merge`, and export a model.

An `Advisor` ranks the open sentences. An `Annotator` narrows one at a time, and saves it in a
`WorkingCopy`. The `Panel` only shows an annotator.
"""
