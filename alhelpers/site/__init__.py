"""From results to what is read: the `tables` and `words` that several notebooks share.

`build` runs the notebooks, `markup` and `latex` set their tables, and `pages` makes a site of them
with the nbconvert `template`.
"""
