"""One corpus under one set of settings: its data, its runs, and the tables that it stores."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from alhelpers import parts, paths, selection
from alhelpers.corpus import Candidates, Corpus, Treebank, decisions, demo, downloads, rows
from alhelpers.corpus.reading import Source, as_corpus
from alhelpers.corpus.sections import find_profiles
from alhelpers.errors import AlhelpersError
from alhelpers.features import VIEWS, Features, FeatureSet
from alhelpers.features.matrices import check_telling, features_of
from alhelpers.features.views import third_view
from alhelpers.models import Model
from alhelpers.paths import project_root
from alhelpers.study import notices, statistics
from alhelpers.study.accuracy import score_fold, with_monolithic
from alhelpers.study.annotators import Annotator, recorded
from alhelpers.study.dataset import FOLDS, Dataset
from alhelpers.study.presets import PRESETS
from alhelpers.study.results import OPTIONAL, Results, committed_folders, table_name
from alhelpers.study.runs import run_all
from alhelpers.study.settings import Settings
from alhelpers.study.simulation import Protocol, Run, simulate

DEMO_NOTE = demo.NOTE
METHODS = selection.METHODS | {"frugal": selection.frugal, "thrift": selection.thrift}
Methods = Iterable[str] | Mapping[str, selection.Method]


def default_corpus() -> Path:
    real = project_root() / "data" / "redwoods"
    return real if real.is_dir() else demo.demo_profile()


def method_named(name: str, experts: Iterable[str] = ()) -> selection.Method:
    """One of `METHODS`, or us- or lbp- before the name of any of these experts."""
    known = dict(METHODS)
    for expert in experts:
        known[f"us-{expert}"] = selection.uncertainty(expert)
        known[f"lbp-{expert}"] = selection.lowest_best_probability(expert)
    if name not in known:
        raise AlhelpersError(f"No method {name!r}. Choose from: {', '.join(known)}.")
    return known[name]


@lru_cache(maxsize=1)
def _read(corpus: Path, stamp: str) -> Corpus:
    """The notebooks of a report share a kernel, and each would read the corpus again."""
    return as_corpus(corpus)


def _stamp(corpus: Path) -> str:
    if rows.is_table(corpus):
        files = [corpus]
    else:
        files = [file for profile in find_profiles(corpus) for file in profile.path.iterdir()]
    digest = hashlib.sha256()
    for file in sorted(file for file in files if file.is_file()):
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
        # Of a table's plain and zipped files, the newer counts.
        digest.update(repr((file, file.stat().st_mtime_ns)).encode())
    return digest.hexdigest()


class Study:
    """The study on `corpus`: by default `data/redwoods` if it is there, or else the demo treebank.

    That is a folder of profiles, or a table of candidates as a DataFrame or a `.jsonl` file.
    `"redwoods-2004"` and `"spanish"` are downloaded, where no folder has that name.

    Each round takes the best `batch` of `subset` sentences, and `variance` is the prior's. Curves
    are run on the first `folds` of the ten, by default the preset's. `feature_sets` and `models`
    join the paper's, or replace those of the same name. An `encoder` joins them as one more expert.

    With `stored`, `corpus` is the name of a folder in `data/results`, and nothing is computed.
    `jobs` counts processes (-1 is all cores), and `scheduler` is the address of a Dask cluster.
    """

    def __init__(
        self,
        corpus: Source = "",
        *,
        preset: str = "paper",
        out: str | Path = "",
        jobs: int = -1,
        scheduler: str = "",
        seed: int = 0,
        stored: bool = False,
        batch: int = Protocol.batch,
        subset: int = Protocol.subset,
        variance: float = Protocol.variance,
        folds: int = 0,
        feature_sets: Mapping[str, FeatureSet] | None = None,
        models: Mapping[str, Model] | None = None,
        encoder: str | Path = "",
    ):
        if preset not in PRESETS:
            raise AlhelpersError(f"There is no preset {preset!r}. Choose {' or '.join(PRESETS)}.")
        if jobs == 0:
            raise AlhelpersError("`jobs` must be positive, or -1 for all cores.")
        self.feature_sets, self.models = dict(feature_sets or {}), dict(models or {})
        own = tuple(dict.fromkeys([*self.feature_sets, *self.models]))
        parts.check_names(own)
        self.encoder = encoder
        if encoder:
            own += (Path(encoder).name,)
        folds = folds or PRESETS[preset].folds
        self.settings = Settings(preset, seed, batch, subset, float(variance), folds, own)
        self.jobs, self.scheduler, self.stored = jobs, scheduler, stored
        self.out = Path(out or project_root()).expanduser().resolve()
        self._tables: dict[Callable, pd.DataFrame] = {}
        if isinstance(corpus, pd.DataFrame | Corpus):
            self.treebank = as_corpus(corpus)
            self.corpus = self.treebank.path
        elif stored:
            self.corpus = Path(corpus or "verbmobil")
        else:
            self.corpus = downloads.locate(corpus or default_corpus()).absolute()
        if stored:
            self.settings = self.settings.as_recorded(self.provenance)

    @cached_property
    def name(self) -> str:
        """Of its folders of results, figures and pages, which belong to one fingerprint.

        That is the corpus's own name, unless another corpus has it, here or among the committed
        results. Then the start of the fingerprint is added.
        """
        base = self.corpus.resolve().name if self.corpus.name == ".." else self.corpus.name
        base, suffix = rows.SUFFIX.sub("", base), self.settings.suffix
        if self.stored:
            return base + suffix
        ours = self.treebank.fingerprint
        plain, marked = base + suffix, f"{base}-{ours[:8]}{suffix}"
        places = [self._folder(plain), *(p for p in committed_folders() if p.name == base)]
        taken = any(Results(place).fingerprint not in (None, ours) for place in places)
        return marked if taken or self._folder(marked).exists() else plain

    @cached_property
    def results(self) -> Results:
        return self.results_of(self.name) if self.stored else Results(self._folder(self.name))

    @property
    def preset(self) -> str:
        return self.settings.preset

    @property
    def seed(self) -> int:
        return self.settings.seed

    @property
    def seeds(self) -> int:
        """How many runs of each fold a headline figure is the mean of. The demo has no headline."""
        return 1 if self.provenance["demo"] else PRESETS[self.preset].seeds

    @cached_property
    def treebank(self) -> Corpus:
        if self.stored:
            raise AlhelpersError(f"{self.results.folder}: stored results hold no sentences.")
        return _read(self.corpus, _stamp(self.corpus))

    @cached_property
    def features(self) -> Features:
        if len(self.treebank.sentences) < FOLDS:
            raise AlhelpersError(
                f"{self.corpus}: tenfold cross-validation needs {FOLDS} annotated ambiguous "
                f"sentences, and this is {self.treebank}. `make suggest` says what to annotate."
            )
        features = features_of(self.treebank, None, self.jobs, self.feature_sets, self.encoder)
        return check_telling(self.treebank, features)

    @cached_property
    def data(self) -> Dataset:
        data = Dataset.of(self.treebank.annotated("study"), self.features.matrices, self.models)
        return replace(data, in_decisions=self.has_trees and self.has_decisions)

    @cached_property
    def records(self) -> list[decisions.Record]:
        """Each sentence's recorded decisions, applied to its parses."""
        if not isinstance(self.treebank, Treebank):
            raise AlhelpersError(
                f"{self.corpus}: a table of candidates records no decisions, so only its recorded "
                "cost can be paid. Leave out the `annotator`."
            )
        return decisions.records(self.treebank, self.jobs)

    def run_all(
        self, work: Callable, tasks: Sequence[tuple], prepare: Callable | None = None
    ) -> list[Any]:
        """`work(self.data, *task)` for each task, on this study's processes or cluster."""
        return run_all(work, self.data, tasks, self.jobs, self.scheduler, prepare)

    def cross_validate(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """With all the training data: each model's accuracy, and how often two of them agree."""
        tasks = [(fold, self.seed, self.settings.variance) for fold in range(FOLDS)]
        accuracy, agreement = zip(*self.run_all(score_fold, tasks, with_monolithic), strict=True)
        table = pd.concat(accuracy, ignore_index=True)
        if self.third_view != "conglom":
            table["view"] = table["model"].replace("conglom", self.third_view)
        return notices.attach(table, self.warnings), pd.concat(agreement, ignore_index=True)

    def runs(
        self, methods: Methods, folds: int = 0, annotator: Annotator = recorded, **settings: Any
    ) -> dict[tuple[str, int], Run]:
        """The run of each (method, fold). `settings` override fields of the study's `Protocol`."""
        tasks = {}
        for name in methods:
            if isinstance(methods, Mapping):
                method = methods[name]
            else:
                method = method_named(name, self.data.matrices)
            protocol = replace(self.settings.protocol(method is selection.random), **settings)
            for fold in range(folds or self.settings.folds):
                tasks[name, fold] = method, fold, protocol, annotator
        data = self.data if annotator is recorded else self.data.with_records(self.records)
        runs = run_all(simulate, data, list(tasks.values()), self.jobs, self.scheduler)
        return dict(zip(tasks, runs, strict=True))

    def simulate(
        self,
        methods: Methods,
        folds: int = 0,
        annotator: Annotator = recorded,
        seeds: int = 1,
        **settings: Any,
    ) -> pd.DataFrame:
        """Every model's learning curves under some methods: named ones, or a dict of your own.

        With several `seeds` each fold is run that often, and a column tells the runs apart.
        """
        if seeds < 1:
            raise AlhelpersError(f"`seeds` is {seeds}. Give 1 or more.")
        methods = methods if isinstance(methods, Mapping) else list(methods)
        each = []
        for seed in range(seeds):
            runs = self.runs(methods, folds, annotator, repeat=seed, **settings)
            each += [run.curve.assign(method=m, fold=k, seed=seed) for (m, k), run in runs.items()]
        curves = pd.concat(each, ignore_index=True)
        if seeds == 1:
            del curves["seed"]
        # Runs that differ only in their budgets keep this when they are concatenated.
        ours = self.settings.tunable | {"seed": self.seed}
        ran = ours | settings | {"folds": folds or self.settings.folds}
        curves.attrs["settings"] = {setting: ran[setting] for setting in ours}
        notices.attach(curves, self.warnings)
        first = ["method", "model", "fold"]
        return curves[first + [column for column in curves if column not in first]]

    @cached_property
    def _full(self) -> pd.DataFrame:
        accuracy = self.results["accuracy"] if self.stored else self.cross_validate()[0].round(4)
        return accuracy.query("model == 'product'").set_index("fold")

    @property
    def full_accuracy(self) -> pd.Series:
        """The product's accuracy with all the training data, by fold, rounded as it is stored."""
        return self._full["accuracy"]

    def costs(self, curves: pd.DataFrame, new_text: bool = False) -> statistics.Costs:
        """What some curves cost at the three levels, which hang from `full_accuracy`.

        With `new_text`, curves and levels count only text that is not in the training folds.
        """
        full = self._full
        if new_text:
            curves, full = statistics.on_new_text(curves), statistics.on_new_text(full)
        return statistics.Costs(curves, statistics.levels(full["accuracy"]))

    def save(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        """Store a table as `<name>.csv`, with its provenance. Returns it as stored."""
        for setting, value in table.attrs.get("settings", {}).items():
            if value != (own := self.settings.tunable.get(setting, value)):
                raise AlhelpersError(
                    f"{name}: it was run with {setting} {value}, and this study has {own}. Make "
                    "the study with that setting, so that its results get a folder of their own."
                )
        if not self.stored:
            self._write(name, table)
        return self.results[name]

    def _write(self, name: str, table: pd.DataFrame) -> None:
        seed = table.attrs.get("settings", {}).get("seed", self.seed)
        if seed != self.seed and self.results.provenance.get(name, {}).get("seed") == self.seed:
            raise AlhelpersError(
                f"{name}: it was run with seed {seed}, and would replace a table of seed "
                f"{self.seed}. Give another name, or make the study with that seed."
            )
        self.results.write(name, table, self.provenance | {"seed": seed})

    def table(self, experiment: Callable[["Study"], pd.DataFrame]) -> pd.DataFrame:
        """A function's table, as stored under its name. The function is run unless `stored`."""
        if experiment not in self._tables:
            name = table_name(experiment)
            if not self.stored:
                self._write(name, experiment(self))
            self._tables[experiment] = self.results[name]
        return self._tables[experiment].copy()

    def results_of(self, name: str) -> Results:
        """Some corpus's stored results: those under `out`, or else the committed ones."""
        own = Results(self._folder(name))
        return own if own.provenance else Results(paths.find(f"data/results/{name}"))

    def _folder(self, name: str) -> Path:
        return self.out / "data" / "results" / name

    @cached_property
    def provenance(self) -> dict[str, Any]:
        if not self.stored:
            corpus = self.treebank
            record: dict[str, Any] = {"corpus": self.name, "fingerprint": corpus.fingerprint}
            record["demo"] = demo.is_demo(corpus)
            if isinstance(corpus, Candidates):
                record["experts"] = list(corpus.values)
            elif isinstance(corpus, Treebank):
                record["third_view"] = third_view(corpus.missing)
            return record | self.settings.record()
        records = {k: v for k, v in self.results.provenance.items() if k not in OPTIONAL}
        if not records:
            raise AlhelpersError(
                f"{self._folder(self.name)}: no stored results. Give the name of a folder in "
                "data/results, or run `make reproduce` first."
            )
        return records.get("curves") or next(iter(records.values()))

    @property
    def has_trees(self) -> bool:
        """Whether the corpus is a treebank, and not a table of candidates."""
        return "experts" not in self.provenance

    @cached_property
    def has_decisions(self) -> bool:
        return (self.results if self.stored else self.treebank).has_decisions

    @property
    def unit(self) -> str:
        """What a cost counts on this corpus, in words."""
        return "decisions" if self.has_decisions else "sentences"

    @property
    def experts(self) -> list[str]:
        """The corpus's feature sets. The first is the single model, as config is in the paper."""
        return list(self.provenance.get("experts", VIEWS))

    @property
    def third_view(self) -> str:
        """What the model that tables call conglom really sees on this corpus."""
        return self.provenance.get("third_view", "conglom")

    @property
    def warnings(self) -> list[str]:
        """What every figure and page of this study must say."""
        return notices.of(self.provenance)
