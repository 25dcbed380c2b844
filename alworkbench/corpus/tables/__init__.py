"""Tables of any `candidates`, from their `files` to their `rows` and `features`."""
