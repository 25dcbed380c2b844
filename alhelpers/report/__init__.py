"""From results to what is read: `tables`, `words`, a `comparison`, and HTML `pages`.

`build` runs the notebooks in turn, and renders each.
"""
