"""What makes lists of parses fast. Each part is tested against its plain form in `models`.

`patterns` counts one sentence's features, and `extraction` spreads that over the cores. `packing`,
or `chains` for a table, stores them in a `layout` that is quick to score. `matrix` gives that the
face of a plain matrix, and `dual` fits it with the `kernels`.
"""
