"""Learning on packed forests that are too large to list (Geman and Johnson, 2002).

`unfolding` makes a `hypergraph` of a sentence, and `inference` sums over its trees. `sites` has
the templates for one hyperedge, and `counting` tabulates them into `matrices`. The `exact` experts
give a `distribution` that answers as a list's does.
"""
