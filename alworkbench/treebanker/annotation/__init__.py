"""Real annotation, in a working copy. `annotator` has the loop, and the `panel` only shows it."""
