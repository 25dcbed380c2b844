"""From candidates to feature matrices.

A feature set is a function from a `Parse` to names, or to a mapping from names to numbers.
`views` has the paper's three, built from `templates`. `counts` tabulates one sentence, `extraction`
spreads that over the cores, and `packing` stores the result so that it is quick to score. `chains`
does the same for a table of candidates, which brings its features with it. `phrases` is a
fourth view: it gives words roles, an `encoder` gives them vectors, and `encoded` holds the two.

Where a corpus has forests too large to list, `unfolding` makes a `hypergraph` of each sentence,
`sites` has the templates for one hyperedge, and `forests` counts them into the matrices of `local`.
"""

import lazy_loader

# The names are in __init__.pyi. Loaded on demand, they let the models do without the corpus.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
