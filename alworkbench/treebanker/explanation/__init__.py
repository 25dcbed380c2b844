"""Why this parse? `explain` shows the `effects` of features, and the words behind each."""
