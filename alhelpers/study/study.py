"""One corpus under one preset: its data, its runs, and the tables that it stores."""

import platform
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from alhelpers.corpus import demo
from alhelpers.corpus.treebank import Treebank, read_treebank
from alhelpers.errors import AlhelpersError
from alhelpers.features.matrices import Features, extract_features
from alhelpers.models.loglinear import TOLERANCE
from alhelpers.selection import paper as selection
from alhelpers.selection.benefit import frugal
from alhelpers.selection.pool import Method
from alhelpers.study.dataset import FOLDS, Dataset
from alhelpers.study.presets import PRESETS
from alhelpers.study.results import Results
from alhelpers.study.runs import run_all
from alhelpers.study.simulation import Run, simulate

METHODS = selection.METHODS | {"frugal": frugal}
DEMO_NOTE = "GENERATED DEMO TREEBANK: not real language, and not a reproduction"
_PACKAGES = ("alhelpers", "numpy", "scipy", "pandas", "numba", "pydelphin")


def project_root() -> Path:
    """The checkout if the working directory is inside one, or else the working directory."""
    here = Path.cwd()
    return next(
        (p for p in (here, *here.parents) if (p / "notebooks/01-corpus.ipynb").exists()), here
    )


def default_corpus() -> Path:
    real = project_root() / "data" / "redwoods"
    return real if real.is_dir() else demo.demo_profile()


class Study:
    """The study on `corpus`: by default `data/redwoods` if it is there, or else the demo treebank.

    With `stored`, `corpus` is the name of a folder in `data/results`, and nothing is computed.
    `jobs` counts processes (-1 is all cores), and `scheduler` is the address of a Dask cluster.
    """

    def __init__(
        self,
        corpus: str | Path = "",
        *,
        preset: str = "paper",
        out: str | Path = "",
        jobs: int = -1,
        scheduler: str = "",
        seed: int = 0,
        stored: bool = False,
    ):
        if preset not in PRESETS:
            raise AlhelpersError(f"There is no preset {preset!r}. Choose {' or '.join(PRESETS)}.")
        if jobs == 0 or seed < 0:
            raise AlhelpersError("`jobs` must be positive, or -1 for all cores; `seed` 0 or more.")
        self.preset, self.jobs, self.scheduler, self.seed = preset, jobs, scheduler, seed
        self.stored, self.out = stored, Path(out or project_root()).expanduser().resolve()
        self._tables: dict[str, pd.DataFrame] = {}
        if stored:
            self.corpus = Path(corpus or "verbmobil")
            name = self.corpus.name
        else:
            self.corpus = Path(corpus or default_corpus()).expanduser().absolute()
            name = self.corpus.resolve().name if self.corpus.name == ".." else self.corpus.name
        self.name = name + f"-seed{seed}" * bool(seed) + f"-{preset}" * (preset != "paper")
        self.results = self.results_of(self.name) if stored else Results(self._folder(self.name))
        if stored and not self.results.provenance:
            raise AlhelpersError(
                f"{self._folder(self.name)}: no stored results. Give the name of a folder in "
                "data/results, or run `make reproduce` first."
            )

    def _folder(self, name: str) -> Path:
        return self.out / "data" / "results" / name

    def results_of(self, name: str) -> Results:
        """Some corpus's stored results: those under `out`, or else the committed ones."""
        own = Results(self._folder(name))
        return own if own.provenance else Results(project_root() / "data" / "results" / name)

    @cached_property
    def treebank(self) -> Treebank:
        if self.stored:
            raise AlhelpersError(f"{self.results.folder}: stored results hold no sentences.")
        return read_treebank(self.corpus)

    @cached_property
    def features(self) -> Features:
        if len(self.treebank.sentences) < FOLDS:
            raise AlhelpersError(
                f"{self.corpus}: tenfold cross-validation needs {FOLDS} annotated ambiguous "
                f"sentences, and this is {self.treebank}. `make suggest` says what to annotate."
            )
        return extract_features(self.treebank, jobs=self.jobs)

    @cached_property
    def data(self) -> Dataset:
        return Dataset.of(self.treebank, self.features.matrices)

    @cached_property
    def provenance(self) -> dict[str, Any]:
        if self.stored:
            records = self.results.provenance
            if len({record["fingerprint"] for record in records.values()}) > 1:
                raise AlhelpersError(
                    f"{self.results.folder}: its tables come from different corpora. Run "
                    "`make reproduce` again, to the end."
                )
            return records.get("curves") or next(iter(records.values()))
        preset = PRESETS[self.preset]
        protocols = {"protocol": preset.protocol, "random": preset.baseline}
        return {
            "corpus": self.name,
            "fingerprint": self.treebank.fingerprint,
            "demo": demo.is_demo(self.treebank),
            "preset": self.preset,
            "seed": self.seed,
            "parameters": {"folds": preset.folds, "tolerance": TOLERANCE}
            | {
                kind: ", ".join(f"{k} {v:g}" for k, v in asdict(protocol).items() if k != "seed")
                for kind, protocol in protocols.items()
            },
            "versions": {"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
        }

    @property
    def warnings(self) -> list[str]:
        """What every figure and page of this study must say."""
        notes = [DEMO_NOTE * self.provenance["demo"], PRESETS[self.provenance["preset"]].note]
        return [note for note in notes if note]

    def table(self, experiment: Callable[["Study"], pd.DataFrame]) -> pd.DataFrame:
        """An experiment's table, as stored in `<its name>.csv`. It is run unless `stored`."""
        name = experiment.__name__
        if name not in self._tables:
            if not self.stored:
                self.results.write(name, experiment(self), self.provenance)
            self._tables[name] = self.results[name]
        return self._tables[name].copy()

    def runs(
        self, methods: Iterable[str] | Mapping[str, Method], folds: int = 0, **settings: Any
    ) -> dict[tuple[str, int], Run]:
        """The run of each (method, fold). `settings` override fields of the preset's protocol."""
        preset, tasks = PRESETS[self.preset], {}
        for name in methods:
            method = methods[name] if isinstance(methods, Mapping) else METHODS.get(name)
            if method is None:
                raise AlhelpersError(f"No method {name!r}. Choose from: {', '.join(METHODS)}.")
            protocol = preset.baseline if method is selection.random else preset.protocol
            for fold in range(folds or preset.folds):
                tasks[name, fold] = method, fold, replace(protocol, seed=self.seed, **settings)
        runs = run_all(simulate, self.data, list(tasks.values()), self.jobs, self.scheduler)
        return dict(zip(tasks, runs, strict=True))

    def simulate(
        self, methods: Iterable[str] | Mapping[str, Method], folds: int = 0, **settings: Any
    ) -> pd.DataFrame:
        """All four models' learning curves under built-in methods by name, or your own."""
        runs = self.runs(methods, folds, **settings)
        curves = pd.concat(
            [run.curve.assign(method=name, fold=fold) for (name, fold), run in runs.items()],
            ignore_index=True,
        )
        first = ["method", "model", "fold"]
        return curves[first + [column for column in curves if column not in first]]
