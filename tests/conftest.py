import os
from pathlib import Path

import pytest
from hypothesis import settings

from alhelpers import Study
from alhelpers.corpus.demo import write_demo

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ALHELPERS_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    return write_demo(tmp_path_factory.mktemp("corpora") / "small", items=260)


@pytest.fixture(scope="session")
def study(demo, tmp_path_factory):
    return Study(demo, preset="quick", out=tmp_path_factory.mktemp("out"), jobs=1)


@pytest.fixture(scope="session")
def data(study):
    return study.data


@pytest.fixture(scope="session")
def shared():
    """A folder with `redwoods/` and `samples/`, which cannot be committed."""
    path = Path(os.environ.get("ALHELPERS_TEST_DATA", ROOT.parent / "shared"))
    if not (path / "redwoods").is_dir():
        pytest.skip("needs the real corpus: set ALHELPERS_TEST_DATA")
    return path
