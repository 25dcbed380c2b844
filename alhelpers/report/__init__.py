"""From results to what is read: `tables`, `words`, the `evidence`, a `summary` and a `glossary`.

`build` runs the notebooks, `markup` sets their tables, and `pages` makes a site of them.
"""
