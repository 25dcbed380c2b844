"""A pretrained language model as one more expert. Only `pretrained` needs torch.

A node gives `roles` to words, the `pretrained` encoder gives words vectors, and the `matrices` hold
the two. The `expert` learns which vectors suit each role, after a `projection`.
"""
