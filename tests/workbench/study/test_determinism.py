"""A seed gives one result, to the last bit, whatever compiles and computes it."""

import os
import pickle
import platform
import subprocess
import sys

import numpy as np
import pytest

SCRIPT = """
import pickle, sys
import numpy as np, pandas as pd
from alworkbench.study import statistics
from alhelpers.simulation import Protocol
from alhelpers.simulation import Run
from alhelpers.simulation import simulate
from alhelpers.methods.names import method_named

data = pickle.load(sys.stdin.buffer)
scores, curves = [], []
for name in ("random", "us-product", "qbc", "kl-mean", "frugal"):
    def spy(pool):
        scores.append(method_named(name)(pool))
        return scores[-1]
    for fold in range(3):
        run = simulate(Run(data, fold, Protocol()), spy)
        curves.append(run.curve.assign(method=name, fold=fold))
costs = statistics.Costs(pd.concat(curves), {"low": 50})
scores.append(costs.reduction("frugal", "rand-product", ["low"]))
pickle.dump(np.concatenate(scores), sys.stdout.buffer)
"""


def every_score(data, **environment):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        input=pickle.dumps(data),
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        check=True,
    )
    return pickle.loads(done.stdout)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names features of x86 processors")
def test_an_older_processor_and_a_cold_compiler_give_the_same_bits(data, tmp_path):
    here = every_score(data)
    older = every_score(
        data,
        NUMBA_CPU_NAME="generic",
        NUMBA_CACHE_DIR=str(tmp_path),
        NPY_DISABLE_CPU_FEATURES=" ".join(np.show_config("dicts")["SIMD Extensions"]["found"]),
        OPENBLAS_CORETYPE="Nehalem",
    )
    assert len(here) > 5000
    assert here.tobytes() == older.tobytes()
