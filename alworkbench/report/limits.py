"""What a reader must know about a corpus before trusting a result on it.

Its credit and limits stand in an `about.toml` beside its results, and its figures come from them.
"""

import tomllib
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any

from alhelpers.errors import AlhelpersError
from alworkbench.report import tables
from alworkbench.study.results import Results, committed_folders

_DEMO = (
    "A program wrote these sentences from a toy grammar, and simulated their annotator. The "
    "results show that the code runs, and say nothing about the paper. `make report` shows the "
    "committed results on real data."
)
_UNKNOWN = (
    "Results hold for this corpus's grammar, annotators and limit on parses. If it was parsed "
    "again, its decisions were recorded on another forest than the one studied."
)
_OF_A_TABLE = "Results hold for this table's candidates, features and labels."
_TEXTS = ("language", "text", "credit", "lost", "regenerate")


def about(provenance: Mapping[str, Any], results: Results | None = None) -> dict[str, Any]:
    """The `about.toml` beside `results`, or beside committed results of the very same corpus."""
    if results and (results.folder / "about.toml").is_file():
        return _read(results.folder / "about.toml")
    for folder in committed_folders():
        if Results(folder).fingerprint == provenance["fingerprint"]:
            return _read(folder / "about.toml")
    return {}


def _read(file: Path) -> dict[str, Any]:
    try:
        described = tomllib.loads(file.read_text("utf-8-sig"))
    except ValueError as error:
        raise AlhelpersError(f"{file}: it is not valid TOML ({error}). Correct it.") from None
    if not isinstance(described.get("limits", []), list):
        described["limits"] = [described["limits"]]
    texts = [(key, described[key]) for key in _TEXTS if key in described]
    texts += [
        (key, limit)
        for key, given in described.items()
        if isinstance(given, list)
        for limit in given
    ]
    for key, value in texts:
        if not isinstance(value, str):
            raise AlhelpersError(f"{file}: `{key}` holds {value!r}. Give a text in quotes.")
    return described


def limits(provenance: Mapping[str, Any], results: Results | None = None) -> list[str]:
    if provenance["demo"]:
        return [_DEMO]
    described = about(provenance, results)
    points = [described[key] for key in ("credit", "regenerate", "lost") if key in described]
    points += described.get("limits", [_OF_A_TABLE if "experts" in provenance else _UNKNOWN])
    if results and "corpus" in results:
        size = tables.group(results["corpus"], "corpus")
        if repeats := round(100 * (1 - size["distinct"] / size["sentences"])):
            points.append(
                f"{repeats}% of the sentences repeat another word for word, which raises accuracy."
            )
    return points


def footer(provenance: Mapping[str, Any], results: Results | None = None) -> str:
    """The limits and the provenance, as HTML."""
    points = "".join(f"<li>{escape(limit)}</li>" for limit in limits(provenance, results))
    facts = {key: provenance[key] for key in ("corpus", "fingerprint", "preset", "seed")}
    facts |= provenance["parameters"] | provenance["versions"]
    record = " · ".join(f"{key}: {value}" for key, value in facts.items())
    record = record.replace(" inf,", " unlimited,")
    return f"<h2>Limits of this corpus</h2><ul>{points}</ul><p><small>{escape(record)}</small></p>"
