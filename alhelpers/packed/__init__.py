"""What makes lists of parses fast. Each part is tested against its plain form in `models`.

`patterns` counts one sentence's features. `packing`, or `chains` for a table, stores them in a
`layout` that is quick to score. `matrix` makes a `Matrix` of that, and `dual` fits it with the
`kernels`.
"""
