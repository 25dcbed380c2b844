"""A whole run on the generated demo treebank, against the tables that it gave before.

After a change that is meant to alter results, set ALHELPERS_UPDATE_GOLDEN=1 and read the diff.
"""

import os
from pathlib import Path

import pandas as pd
import pytest

from alhelpers import experiments


@pytest.mark.parametrize("name", ["accuracy", "curves", "costs", "evidence", "claims"])
def test_the_demo_gives_the_golden_tables(study, name):
    table = study.table(getattr(experiments, name))
    file = Path(__file__).parent / "golden" / f"demo-{name}.csv"
    if os.environ.get("ALHELPERS_UPDATE_GOLDEN"):
        table.to_csv(file, index=False)
    pd.testing.assert_frame_equal(table, pd.read_csv(file), check_exact=True)
