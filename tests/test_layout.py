"""A folder imports only from those above it."""

import ast

from conftest import ROOT

ORDER = "errors paths cache parts corpus features models selection study plots desk report notebook"


def test_imports_point_up():
    rank = {name: place for place, name in enumerate(ORDER.split())}
    for file in (ROOT / "alhelpers").rglob("*.py"):
        home = file.relative_to(ROOT / "alhelpers").parts[0].removesuffix(".py")
        if home.startswith("_"):
            continue
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("alhelpers"):
                for alias in node.names:
                    assert rank[f"{node.module}.{alias.name}".split(".")[1]] <= rank[home], file
