"""Plumbing that knows nothing of parses: errors, files, the cache, processes and arrays."""
