"""From results to what is read.

A notebook has a `page`, which stores its results and keeps its figures and tables. `build` runs the
notebooks in `contents`, and `rendering` makes a site of them with the nbconvert `template`.
"""
