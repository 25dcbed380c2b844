"""What every figure must say of a demo or a quick run, even one that a user draws and saves."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from alhelpers.corpus import demo
from alhelpers.study.presets import PRESETS

# Those of the table that was handed out last. Some pandas operations drop a table's `attrs`, and a
# figure of the demo must not lose its mark that way.
_latest: list[str] = []


def of(provenance: Mapping[str, Any]) -> list[str]:
    notes = [demo.NOTE] if provenance.get("demo") else []
    if (preset := PRESETS.get(provenance.get("preset", ""))) and preset.note:
        notes.append(preset.note.format(folds=provenance["parameters"].get("folds", preset.folds)))
    return notes


def attach(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    table.attrs["warnings"] = notes
    _latest.clear()
    _latest.extend(notes)
    return table


def carried_by(table: pd.DataFrame) -> list[str]:
    return list(table.attrs.get("warnings", _latest))
