"""A key covers all the code that made its entry."""

import grimp
import pytest

from alworkbench import cache


@pytest.mark.parametrize("module", ["alworkbench.treebanker.export", "alworkbench.experts.lists"])
def test_a_change_in_any_module_that_is_imported_changes_the_key(module, monkeypatch):
    imported = grimp.build_graph(*cache._PACKAGES, cache_dir=None).find_upstream_modules(module)
    version, source = cache.code_version.__wrapped__, cache._source
    before = version(module)
    assert "alhelpers.parses.trees" in imported
    for edited in imported:
        monkeypatch.setattr(cache, "_source", lambda m, e=edited: source(m) + "#" * (m == e))
        assert version(module) != before, edited
    monkeypatch.setattr(cache, "_source", lambda m: source(m) + "#" * (m == "alworkbench.cli"))
    assert version(module) == before
