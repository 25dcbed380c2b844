"""What every figure must say of a demo or a quick run, even one that a user draws and saves."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from alworkbench.corpus import demo
from alworkbench.study.presets import PRESETS

_QUICK = PRESETS["quick"]


def of(provenance: Mapping[str, Any]) -> list[str]:
    notes = [demo.NOTE] if provenance.get("demo") else []
    if (preset := PRESETS.get(provenance.get("preset", ""))) and preset.note:
        notes.append(preset.note.format(folds=provenance["parameters"].get("folds", preset.folds)))
    return notes


def stamped(table: pd.DataFrame, provenance: Mapping[str, Any]) -> pd.DataFrame:
    """With a column for each, which stays with its rows whatever is done to the table."""
    marks = {"demo": provenance.get("demo"), "quick": provenance.get("preset") == "quick"}
    return table.assign(**{name: True for name, applies in marks.items() if applies})


def carried_by(table: pd.DataFrame) -> list[str]:
    notes = [demo.NOTE] if "demo" in table and table["demo"].any() else []
    if "quick" in table and "fold" in table and table["quick"].any():
        notes.append(_QUICK.note.format(folds=table["fold"].nunique()))
    return notes
