import os
import signal
import subprocess
import sys
import time

import pytest
from distributed import LocalCluster

from alhelpers import AlhelpersError, Study
from alhelpers.study import runs

METHODS = ["random", "us-product", "qbc"]


@pytest.fixture
def fresh(study, tmp_path, monkeypatch):
    """Studies that share features with `study`, each with an empty cache of runs."""

    def make(cache, **options):
        other = Study(study.corpus, preset="quick", **options)
        other.data = data
        monkeypatch.setenv("ALHELPERS_CACHE", str(tmp_path / cache))
        return other

    data = study.data
    return make


def test_jobs_do_not_matter_and_the_seed_does(fresh):
    one = fresh("a", jobs=1).simulate(METHODS)
    assert fresh("b", jobs=2).simulate(METHODS).equals(one)
    assert not fresh("b", jobs=1, seed=1).simulate(METHODS).equals(one)


def test_a_cluster_needs_no_shared_cache(fresh, tmp_path):
    expected = fresh("a", jobs=1).simulate(METHODS)
    elsewhere = {"ALHELPERS_CACHE": str(tmp_path / "workers")}
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, env=elsewhere
    ) as cluster:
        study = fresh("b", scheduler=cluster.scheduler_address)
        assert study.simulate(METHODS).equals(expected)
        where = runs.run_all(
            lambda data, k: (os.getpid(), os.environ.get("ALHELPERS_CACHE", "")[-7:]),
            study.data,
            [(k,) for k in range(4)],
            scheduler=cluster.scheduler_address,
        )
    assert all(pid != os.getpid() and cache == "workers" for pid, cache in where)
    assert not (tmp_path / "workers").exists()


def test_a_killed_study_resumes_without_repeating(fresh, study, tmp_path):
    expected = fresh("a", jobs=1).simulate(METHODS, folds=10)
    resumed = fresh("b", jobs=1)
    script = f"import alhelpers; alhelpers.Study({str(study.corpus)!r}, preset='quick', jobs=1)"
    process = subprocess.Popen([sys.executable, "-c", f"{script}.runs({METHODS}, 10)"])
    stored = []
    while len(stored) < 3 and process.poll() is None:
        time.sleep(0.01)
        stored = list((tmp_path / "b/runs").glob("*.gz"))
    process.kill()
    assert process.wait() == -signal.SIGKILL
    times = [entry.stat().st_mtime_ns for entry in stored]
    assert resumed.simulate(METHODS, folds=10).equals(expected)
    assert [entry.stat().st_mtime_ns for entry in stored] == times
    assert len(list((tmp_path / "b/runs").glob("*.gz"))) == 30


def notebook(source, file="cell"):
    namespace = {"__name__": "__main__"}
    exec(compile(source, file, "exec"), namespace)
    return namespace["mine"]


SOURCE = """
import numpy as np
SIGN = 1
class Scale:
    def of(self, x): return 2 * x
def helper(pool): return np.log(pool.parses)
def mine(pool, power=1): return SIGN * Scale().of(helper(pool)) ** power
"""


@pytest.mark.parametrize(
    "change",
    [("SIGN = 1", "SIGN = -1"), ("np.log", "np.sqrt"), ("power=1", "power=2"), ("2 *", "3 *")],
)
def test_an_edited_method_is_run_again(change):
    key = runs.describe(notebook(SOURCE))
    assert runs.describe(notebook("\n\n" + SOURCE, "another kernel")) == key
    assert runs.describe(notebook(SOURCE.replace(*change))) != key


def test_a_notebook_method_runs_on_workers(fresh):
    study = fresh("a", jobs=2)
    mine, built_in = study.simulate({"m": notebook(SOURCE)}), study.simulate(["most-ambiguous"])
    assert mine.drop(columns="method").equals(built_in.drop(columns="method"))


def test_wrong_names_are_refused(study):
    with pytest.raises(AlhelpersError, match="No method 'us-prod'.*us-product"):
        study.simulate(["us-prod"])
    with pytest.raises(AlhelpersError, match="no preset 'fast'"):
        Study(preset="fast")
