"""What goes beyond the paper.

`benefit` has frugal and thrift, which rest on the `cost_model`. `sampling` has soft, and `guard`
mends a bias of the paper's methods. `annotators` replays pre-annotation. `stopping` and `forecast`
say when to stop, and what more will cost. `perceptron` is another model, and `stacking` fits the
experts' weights.
"""
