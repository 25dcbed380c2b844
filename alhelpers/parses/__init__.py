"""What a feature set reads: a `parse`, with its `trees`, `semantics` and `dependencies`."""
