"""What to annotate next, and how far annotation has come."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import joblib
import pandas as pd

from alhelpers.beyond import stopping
from alhelpers.beyond.forecast import Forecast, check_target
from alhelpers.beyond.guard import FEW, guarded
from alhelpers.corpus import Corpus, Treebank, demo, writing
from alhelpers.corpus.base import USABLE
from alhelpers.corpus.inventory import MAX_PARSES
from alhelpers.corpus.reading import Source, as_corpus
from alhelpers.corpus.sections import SUGGESTED
from alhelpers.desk.advisor import Advisor
from alhelpers.desk.origin import CORPUS
from alhelpers.desk.workcopy import copy_from
from alhelpers.encoder.pretrained import usual
from alhelpers.models import VARIANCE, Model
from alhelpers.packed.extraction import FeatureSets
from alhelpers.selection import Method
from alhelpers.simulation import FOLDS
from alhelpers.study.accuracy import mean_accuracy, product_by_fold, quality_in_words
from alhelpers.study.experts import check_telling
from alhelpers.study.recipe import Recipe
from alhelpers.study.study import method_named
from alhelpers.support.errors import AlhelpersError
from alhelpers.support.estimate import Estimate
from alhelpers.support.files import check_own, replacing, replacing_own, scratch_in, write_csv

COLUMNS = ["section", "id", "text", "parses", "expected_decisions", "score"]
_BY_UNCERTAINTY = re.compile("us-|lbp-|qbc|kl-mean")


@dataclass(frozen=True, eq=False)
class Suggestions:
    treebank: Corpus
    table: pd.DataFrame  # section, id, text, parses, expected_decisions and score, best first
    accuracy: Estimate | None  # of the product in tenfold cross-validation, in percent
    signal: float | None  # see `stopping`
    unreadable: dict[str, int] = field(default_factory=dict)  # parses, by field
    forecast: Forecast | None = None  # for the `target`, if one was given
    experts: str = ""
    quality: str = ""  # of the top candidate, in words

    def __str__(self) -> str:
        terms = self.treebank.terms
        annotated = f"{terms.annotated} {terms.items}"
        accuracy = f"{self.accuracy} percent" if self.accuracy else f"needs {FOLDS} {annotated}"
        signal = f"needs over {stopping.WINDOW} {annotated}, and some open ones"
        if self.signal is not None:
            advice = "consider stopping" if self.signal < stopping.THRESHOLD else "keep going"
            signal = (
                f"the last {stopping.WINDOW} {annotated} changed the top {terms.candidate} of "
                f"{self.signal:.1f}% of the open ones, and the threshold is "
                f"{stopping.THRESHOLD:g}%: {advice}"
            )
        cost = self.table["expected_decisions"].sum()
        in_decisions = isinstance(self.treebank, Treebank)
        lines = [
            repr(self.treebank),
            f"Ranker: {self.experts}",
            f"Cross-validated accuracy: {accuracy}",
            *filter(None, [self.quality]),
            f"Stopping signal: {signal}",
            f"Forecast: {self.forecast or 'give a target accuracy, such as TARGET=80'}",
            f"Suggested: {len(self.table)} {terms.items}, for about "
            + (f"{cost:.0f} decisions" if in_decisions else f"{cost:,.4g} in the table's `cost`"),
        ]
        if self.table.empty:
            rivals = (
                f"2 to {MAX_PARSES} parses, or a forest," if in_decisions else "several candidates"
            )
            lines[-1] = (
                f"Suggested: 0 {terms.items}, since no open item has {rivals} to choose from."
            )
        elif in_decisions:
            batch, whole = (rows["parses"] <= FEW for rows in (self.table, self.treebank.ambiguous))
            lines.append(
                f"With 2 to {FEW} parses: {batch.mean():.0%} of those, and {whole.mean():.0%} of "
                "the corpus's ambiguous sentences"
            )
        if demo.is_demo(self.treebank):
            lines.insert(0, demo.NOTE)
        for name, count in self.unreadable.items():
            lines.append(f"Parses kept although their {name} could not be read: {count:,}")
        return "\n".join(lines)

    def write(self, out: str | Path) -> None:
        """Write `suggestions.csv`, and for a treebank `profile`, which holds those items alone."""
        out, table = Path(out).expanduser(), self.table
        check_output(self.treebank, out)
        if (out / "profile" / SUGGESTED).is_file():
            # Moved away first, since a half-removed profile would look like one that was worked in.
            with scratch_in(out) as scratch:
                (out / "profile").rename(scratch / "old")
        if isinstance(self.treebank, Treebank) and len(table):
            self._write_profile(self.treebank, out / "profile")
            table = table.round({"expected_decisions": 1})
        with replacing_own(out / "suggestions.csv") as draft:
            write_csv(table, draft, "utf-8-sig")  # or Excel would not read it as UTF-8

    def _write_profile(self, treebank: Treebank, folder: Path) -> None:
        with replacing(folder) as draft:
            for section, rows in self.table.groupby("section"):
                profile = treebank.profiles[str(section)]
                place = writing.place(draft, profile, treebank.profiles.values())
                copy_from(treebank, profile, set(rows["id"]), place)
            (draft / SUGGESTED).write_text(_digest(draft))
            (draft / CORPUS).write_bytes(bytes(treebank.path))


def check_output(corpus: Corpus, out: Path) -> None:
    """Refuse a folder in which the next suggestions would replace anybody's work."""
    profile, stamp = out / "profile", out / "profile" / SUGGESTED
    corpus.check_outside(profile)
    if out.resolve() == corpus.path:
        raise AlhelpersError(f"{out}: the output would become part of the corpus. Give another.")
    in_the_way = stamp.is_file() or (profile.exists() and isinstance(corpus, Treebank))
    if in_the_way and not (stamp.is_file() and stamp.read_text() == _digest(profile)):
        raise AlhelpersError(
            f"{profile}: it has changed since it was suggested, and may hold annotations. "
            "Move it, or give another OUT."
        )
    check_own(out / "suggestions.csv")


def suggest(
    corpus: Source,
    n: int = 20,
    *,
    jobs: int = -1,
    method: Method | str = "",
    target: float | None = None,
    feature_sets: FeatureSets | None = None,
    encoder: str | Path = "",
    guard: bool | None = None,
    models: Mapping[str, Model] | None = None,
    variance: float = VARIANCE,
    weights: Mapping[str, float] | None = None,
) -> Suggestions:
    """Train on the annotated sentences of `corpus`, and choose `n` of the others with `method`.

    That is thrift by default, or soft on a table.
    With a `target` accuracy in percent, also forecast the decisions that it will take. The
    `guard` keeps some with few parses. It is on by default for the paper's uncertainty methods.
    `feature_sets`, `encoder`, `models`, `variance` and `weights` are as `Study` takes them.
    """
    if target is not None:
        check_target(target)
    if n < 1:
        raise AlhelpersError(f"Cannot suggest {n} sentences. Ask for one or more.")
    treebank = as_corpus(corpus).uncapped
    if isinstance(treebank, Treebank):  # it was not tested on tables of candidates
        encoder = encoder or usual()
    recipe = Recipe(variance, models or {}, weights or {})
    advisor = Advisor(treebank, jobs, feature_sets=feature_sets, encoder=encoder, recipe=recipe)
    matrices = check_telling(treebank, advisor.features).matrices
    method = method or ("thrift" if isinstance(treebank, Treebank) else "soft")
    advisor.method = (
        method_named(method, [*matrices, *recipe.models]) if isinstance(method, str) else method
    )
    if guard is None and isinstance(treebank, Treebank) and isinstance(method, str):
        guard = bool(_BY_UNCERTAINTY.match(method))
    if guard:
        advisor.method = guarded(advisor.method)
    usable = advisor.items[advisor.items["status"] == USABLE]
    known = {name: m.take(usable.index.to_numpy()) for name, m in matrices.items()}
    by_fold = product_by_fold(recipe.dataset(usable, known), recipe.protocol(), jobs)
    table = advisor.rank(n)[COLUMNS].reset_index(drop=True)
    forecast = advisor.outlook().forecast(target) if target else None
    if forecast and not treebank.has_decisions:
        forecast = forecast._replace(unit=treebank.terms.items)
    elif forecast and not isinstance(treebank, Treebank):
        forecast = forecast._replace(unit="units of cost")
    signal, unreadable = advisor.stopping_signal(), advisor.features.unreadable
    accuracy, quality = mean_accuracy(by_fold), quality_in_words(by_fold)
    return Suggestions(
        treebank, table, accuracy, signal, unreadable, forecast, advisor.experts, quality
    )


def _digest(folder: Path) -> str:
    files = sorted(f for f in folder.rglob("*") if f.is_file() and not f.name.startswith("."))
    return str(joblib.hash([(str(f.relative_to(folder)), f.read_bytes()) for f in files]))
