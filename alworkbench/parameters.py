"""A notebook's parameters: checked, and with their paths resolved."""

import ast
import difflib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from alhelpers.errors import AlhelpersError
from alworkbench import paths
from alworkbench.corpus import downloads


def checked(namespace: Mapping[str, Any], **types: type) -> dict[str, Any]:
    """A notebook's parameters, checked: papermill only warns of an unknown one."""
    cells = [cell for cell in namespace.get("In", []) if cell.startswith("# Parameters")]
    nodes = ast.walk(ast.parse(cells[-1] if cells else ""))
    for name in (n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)):
        if name not in types:
            hint = "".join(
                f" Did you mean `{n}`?" for n in difflib.get_close_matches(name, types, 1)
            )
            raise AlhelpersError(f"Unknown parameter `{name}`.{hint} Known: {', '.join(types)}.")
    for name, kind in types.items():
        # `-p stored false` arrives as a true string.
        if type(namespace.get(name)) not in ((int, float) if kind is float else (kind,)):
            raise AlhelpersError(
                f"The parameter `{name}` is {namespace.get(name)!r}. Give a Python {kind.__name__}."
            )
    return {name: namespace[name] for name in types}


def path(given: str) -> str:
    """A notebook's relative paths start at the checkout, like those given to make."""
    if given in downloads.NAMES and not (paths.project_root() / given).exists():
        return str(downloads.locate(given))
    return str(paths.project_root() / given) if given and not given.startswith("~") else given


def encoder_named(given: str) -> str:
    """A folder as `path` finds it, or else a name on the hub. By default it is `make lab`'s."""
    given = given or os.environ.get("ENCODER", "")
    return path(given) if given and Path(path(given)).expanduser().is_dir() else given
