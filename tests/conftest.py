import os
import threading
from contextlib import ExitStack
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from hypothesis import settings

from alhelpers import Study
from alhelpers.corpus.demo import write_demo

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
ROOT = Path(__file__).parent.parent
SLOWEST = ["test_reports", "test_site", "test_lab", "test_released"]


def pytest_collection_modifyitems(items):
    """The slowest files go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.stem not in SLOWEST)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ALHELPERS_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("ALHELPERS_ENCODER", "none")  # whatever this machine has installed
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


@pytest.fixture
def serve():
    """Serves a folder on the loopback address, and notes each request. Gives the URL."""
    with ExitStack() as stack:

        def start(folder, requests):
            class Handler(SimpleHTTPRequestHandler):
                def log_request(self, *_):
                    requests.append(self.path)

                def log_message(self, *_):
                    pass

            server = HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
            stack.enter_context(server)
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_port}/"

        yield start
