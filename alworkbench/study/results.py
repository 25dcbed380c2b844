"""A corpus's results on disk: CSV tables, and `provenance.json` to say what made each."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from alhelpers.errors import AlhelpersError
from alworkbench import paths
from alworkbench.files import check_written, digest_of, replacing, write_csv
from alworkbench.study import stamps, statistics

FORMAT = 1
# The tables that not every run writes, and what each needs.
OPTIONAL = {f"lm_{name}": "the encoder" for name in ("curves", "accuracy", "race")} | {
    f"uncapped_{name}": "large forests" for name in ("corpora", "accuracy", "curves", "race")
}
_OLD_METHOD = "(?:(assisted|recorded) )?(.*)"
_GUARD = r"^'(?=\s*[=+@-])"  # the apostrophe that `write_csv` adds


@dataclass(frozen=True)
class Results:
    folder: Path

    @property
    def provenance(self) -> dict[str, dict[str, Any]]:
        """By table: the corpus and its fingerprint, the parameters, the seed and the versions.

        An earlier release could leave the tables of two corpora in one folder. The curves, or else
        the first table, say whose the folder is, and the other corpus's tables do not count.
        """
        records = self._records
        owner = _owner(records)
        return {
            name: record for name, record in records.items() if record.get("fingerprint") == owner
        }

    @property
    def fingerprint(self) -> str | None:
        """Of the corpus that the folder belongs to. None if it has no results yet."""
        return _owner(self._records)

    @property
    def has_decisions(self) -> bool:
        """Where every sentence costs 1, a cost is a number of sentences."""
        if "corpus" not in self:
            return "curves" not in self or statistics.unit_of(self["curves"]) != "sentences"
        facts = self["corpus"].set_index("quantity")["value"]
        return not facts["cost_min"] == facts["cost_max"] == 1

    @property
    def _records(self) -> dict[str, dict[str, Any]]:
        return self._stored["tables"]

    @property
    def _stored(self) -> dict[str, Any]:
        """The records, and by table the digests of what was `written` to its file."""
        file = self.folder / "provenance.json"
        if not file.exists():
            return {"tables": {}, "written": {}}
        try:
            stored = json.loads(file.read_bytes())
            version, tables = int(stored["format"]), dict(stored["tables"])
        except (ValueError, KeyError, TypeError) as error:
            raise AlhelpersError(
                f"{file}: it is damaged ({error}). Restore or delete it."
            ) from None
        if version > FORMAT:
            raise AlhelpersError(
                f"{file}: format {version} is newer than this release reads. Upgrade alhelpers."
            )
        return {"tables": tables, "written": stored.get("written", {})}

    def __contains__(self, name: str) -> bool:
        return name in self.provenance and (self.folder / f"{name}.csv").exists()

    def __getitem__(self, name: str) -> pd.DataFrame:
        file = self.folder / f"{name}.csv"
        if name in self._records and name not in self.provenance:
            raise AlhelpersError(
                f"{file}: it comes from another corpus than the tables beside it. Run "
                "`make reproduce` again, to the end."
            )
        try:
            table = pd.read_csv(file, keep_default_na=False, na_values=[""])
        except (OSError, ValueError) as error:
            raise AlhelpersError(
                f"{file}: cannot read this result ({error}). `make reproduce` writes it."
            ) from None
        for column in table.columns[table.dtypes.map(pd.api.types.is_string_dtype)]:
            if any(str(cell).startswith("'") for cell in table[column].unique()):
                table[column] = table[column].replace(_GUARD, "", regex=True)
        if name == "uncapped_curves" and "annotator" not in table:
            table = _with_annotator(table)
        return stamps.stamped(table, self.provenance.get(name, {})) if "fold" in table else table

    def write(self, name: str, table: pd.DataFrame, provenance: dict[str, Any]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"):  # another command may be writing here too
            if self.fingerprint not in (None, provenance.get("fingerprint")):
                raise AlhelpersError(
                    f"{self.folder}: another corpus has put its results here meanwhile. Run this "
                    "again, and it gets a folder of its own."
                )
            self.check_own(name)
            file, stored = self.folder / f"{name}.csv", self._stored
            with replacing(file) as draft:
                write_csv(table.round(4), draft)
                # A kill may leave either the old file or the new one, and both are ours.
                both = [digest_of(each) for each in (draft, file) if each.exists()]
                stored["written"][name] = both
                self._record(stored)
            stored["tables"][name], stored["written"][name] = provenance, both[:1]
            self._record(stored)

    def check_own(self, name: str) -> None:
        """Refuse to replace someone's own file, or a table that they have edited."""
        stored = self._stored
        if name in stored["written"] or name not in stored["tables"]:  # or no digest was kept
            check_written(self.folder / f"{name}.csv", stored["written"].get(name, []))

    def _record(self, stored: dict[str, Any]) -> None:
        content = {"format": FORMAT} | {key: dict(sorted(stored[key].items())) for key in stored}
        with replacing(self.folder / "provenance.json") as draft:
            draft.write_text(json.dumps(content, indent=1) + "\n")


def committed_folders() -> list[Path]:
    """Those of the results that come with the project."""
    return sorted(file.parent for file in paths.shipped("data/results").glob("*/about.toml"))


def _with_annotator(curves: pd.DataFrame) -> pd.DataFrame:
    """Before 0.5.0, `uncapped_curves.csv` had the annotator in the method's name."""
    said, method = (part for _, part in curves["method"].str.extract(_OLD_METHOD).items())
    is_assisted = (said == "assisted") | (said.isna() & method.str.contains("thrift"))
    annotator = is_assisted.map({True: "assisted", False: "recorded"})
    return curves.assign(method=method, annotator=annotator)


def _owner(records: dict[str, dict[str, Any]]) -> str | None:
    usual = [record for name, record in records.items() if name not in OPTIONAL]
    first = records.get("curves") or next(iter(usual or records.values()), {})
    return first.get("fingerprint")
