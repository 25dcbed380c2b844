"""The libraries that only some jobs need. make installs each for the targets that do."""

from collections.abc import Iterator
from contextlib import contextmanager

from alhelpers.errors import AlhelpersError


@contextmanager
def extra(name: str, what: object) -> Iterator[None]:
    """Around the imports of one of the extras in pyproject.toml."""
    try:
        yield
    except ImportError:
        raise AlhelpersError(
            f"{what}: this needs the `{name}` extra. In a clone: pip install '.[{name}]'"
        ) from None
