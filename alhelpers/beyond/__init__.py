"""Our own ideas, which the paper does not have.

`annotators` replays the recorded decisions with a guess on show. `benefit` has our two methods,
which rest on `ambiguity` and the `cost_model`, and `guard` mends a bias of the paper's. `stopping`
and `forecast` say when to stop, and what more will cost. `perceptron` is another family of model.
"""
