"""The documented interface gives what is recorded, and changes only when that is meant."""

from io import StringIO

import pandas as pd
import pytest
from behaviour import CORPORA, RECORDED, behaviour


@pytest.mark.parametrize("kind", CORPORA)
def test_behaviour_is_as_recorded(kind, tmp_path):
    tables = behaviour(kind, CORPORA[kind](tmp_path / "corpus"), tmp_path)
    assert len(tables) == len(list(RECORDED.glob(f"{kind}-*")))
    for name, table in tables.items():
        recorded = pd.read_csv(RECORDED / f"{kind}-{name}.csv.gz")
        now = pd.read_csv(StringIO(table.to_csv(index=False)))
        if name == "mem":  # whether a weight that cancels out is exactly 0 depends on the processor
            now, recorded = (
                t[t["weight"].abs() > 1e-12].reset_index(drop=True) for t in (now, recorded)
            )
        close = {"rtol": 1e-7, "atol": 1e-8, "check_dtype": False}
        pd.testing.assert_frame_equal(now, recorded, obj=name, **close)
