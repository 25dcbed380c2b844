"""The package's one exception."""


class AlhelpersError(Exception):
    """Input that cannot be used. The message names the file, the cause and the remedy."""
