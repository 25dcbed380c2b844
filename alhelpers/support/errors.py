"""The package's one exception."""


class AlhelpersError(Exception):
    """Input that cannot be used. The message names the file, the cause and the remedy."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows. The fault is in the input, so our own frames would not help."""
        return [f"{type(self).__name__}: {self}"]
