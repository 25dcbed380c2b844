"""The study's notebooks, and what each says of itself."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from alworkbench import paths
from alworkbench.experts.encoder.pretrained import is_wanted
from alworkbench.study.study import Study

OVERVIEW = "overview"
RESULTS = "results"  # the tag of the cell at which a shared notebook turns to all corpora
CHECKS = "checks"  # that from which a page checks our own choices, and need not delay a verdict


@dataclass(frozen=True)
class Notebook:
    """Its metadata says whether it is `shared`, what it `needs`, and how many `seconds` it takes.

    A shared one has one page for all corpora. Any other has a page for each.
    """

    path: Path
    code: str
    tags: set[str]  # of its cells
    shared: bool
    needs: list[str]  # any of: trees, decisions, seconds, encoder, large
    seconds: dict[str, float]  # computing and drawing, on `spanish`

    @classmethod
    def read(cls, path: Path) -> "Notebook":
        content = json.loads(path.read_bytes())
        cells, metadata = content["cells"], content["metadata"]
        return cls(
            path,
            code="\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "code"),
            tags={tag for cell in cells for tag in cell["metadata"].get("tags", [])},
            shared=metadata.get("shared", False),
            needs=metadata.get("needs", []),
            seconds=metadata.get("seconds", {}),
        )

    @classmethod
    def named(cls, name: str) -> "Notebook":
        return cls.read(paths.find(f"notebooks/{name}.ipynb"))

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def exhibits(self) -> list[str]:
        """The names of the figures and tables that it keeps."""
        return re.findall(r'page\.(?:figure|curves|table|by_corpus)\(\s*"([\w-]+)"', self.code)

    @property
    def results(self) -> list[str]:
        """The names of the results that it stores."""
        return re.findall(r"^@page\.(?:result|experiment).*\ndef (\w+)", self.code, re.M)

    @property
    def version(self) -> str:
        """A digest of its code, but for the parameters."""
        return hashlib.sha256(self.code.partition("import ")[2].encode()).hexdigest()[:16]

    def takes(self, parameter: str) -> bool:
        return f"\n{parameter} = " in self.code.partition("import ")[0]

    def obstacle(self, study: Study, parameters: Mapping[str, str]) -> str:
        """Why it cannot be run on this study, if it cannot."""
        conditions = {
            "trees": (study.has_trees, "it has no trees"),
            "decisions": (study.has_decisions, "it records no decisions"),
            "seconds": (study.is_timed, "it has no usable times"),
            "encoder": (is_wanted(parameters.get("encoder")), "no ENCODER was given"),
            "large": (parameters.get("large"), "no LARGE was given"),
        }
        needed = (conditions[need] for need in self.needs)
        return next((cause for is_met, cause in needed if not is_met), "")


def numbered() -> list[Notebook]:
    """In the order of reading. The others are overviews and tools."""
    folder = paths.find("notebooks/01-corpus.ipynb").parent
    return [Notebook.read(path) for path in sorted(folder.glob("[0-9][0-9]*-*.ipynb"))]


def shared() -> list[Notebook]:
    return [Notebook.named(OVERVIEW), *(notebook for notebook in numbered() if notebook.shared)]


def of_corpus(study: Study) -> dict[str, Notebook]:
    """By the name of its page. The index comes last, since it sums up the others."""
    pages = {notebook.name: notebook for notebook in numbered() if not notebook.shared}
    index = pages.pop("01-corpus") if study.has_trees else Notebook.named("overview-of-a-table")
    return dict(sorted(pages.items(), key=lambda page: page[0] == "01-corpus")) | {"index": index}


def figures_folder(notebook: Notebook, corpus: str) -> str:
    """Its name in `figures/`. A shared notebook has one of its own."""
    return f"_{re.sub(r'^[0-9]+[a-z]?-', '', notebook.name)}" if notebook.shared else corpus
