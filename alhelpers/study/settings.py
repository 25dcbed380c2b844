"""All that a study's results depend on, but for the corpus: checked, named and recorded."""

import platform
import re
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from typing import Any

from alhelpers import cache
from alhelpers.errors import AlhelpersError
from alhelpers.models.loglinear import TOLERANCE
from alhelpers.study.dataset import FOLDS
from alhelpers.study.presets import PRESETS
from alhelpers.study.simulation import Protocol

_PACKAGES = ("alhelpers", "numpy", "scipy", "pandas", "numba", "pydelphin")
_TUNABLE = ("batch", "subset", "variance", "folds")
_CORE = ("corpus", "features", "models", "selection", "study")


@dataclass(frozen=True)
class Settings:
    preset: str
    seed: int
    batch: int
    subset: int
    variance: float
    folds: int
    own: tuple[str, ...] = ()  # the names of a user's feature sets and models

    def __post_init__(self) -> None:
        if self.seed < 0 or not 1 <= self.folds <= FOLDS:
            raise AlhelpersError(
                f"The seed is {self.seed}, and the folds are {self.folds}. Give a seed of 0 or "
                f"more, and 1 to {FOLDS} folds."
            )
        self.protocol()

    def protocol(self, baseline: bool = False) -> Protocol:
        preset = PRESETS[self.preset]
        return replace(
            preset.baseline if baseline else preset.protocol,
            batch=self.batch,
            subset=self.subset,
            variance=self.variance,
            seed=self.seed,
        )

    @property
    def suffix(self) -> str:
        """What is not the default, so that no trial overwrites a published result."""
        defaults = asdict(Protocol()) | {"folds": PRESETS[self.preset].folds}
        words = [f"{k}{v:.12g}" for k, v in self.tunable.items() if v != defaults[k]]
        if self.own:
            words += ["with", *(re.sub(r"\W", "_", name) for name in self.own)]
        if self.seed:
            words.append(f"seed{self.seed}")
        if self.preset != "paper":
            words.append(self.preset)
        return "".join(f"-{word}" for word in words)

    @property
    def tunable(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _TUNABLE}

    def record(self) -> dict[str, Any]:
        """Their part of the provenance, with the code that they are run by."""
        parameters = self.tunable | {"tolerance": TOLERANCE}
        for kind, protocol in {"protocol": self.protocol(), "random": self.protocol(True)}.items():
            fields = asdict(protocol).items()
            parameters[kind] = ", ".join(
                f"{k} {v:g}" for k, v in fields if k not in ("seed", "repeat")
            )
        if self.own:
            parameters["own"] = ", ".join(self.own)
        versions = {"python": platform.python_version()} | {p: version(p) for p in _PACKAGES}
        versions["code"] = cache.code_version(*(f"alhelpers.{name}" for name in _CORE))
        return {
            "preset": self.preset,
            "seed": self.seed,
            "parameters": parameters,
            "versions": versions,
        }

    def as_recorded(self, provenance: dict[str, Any]) -> "Settings":
        """The settings of stored results. Those of the first release give only their folds."""
        given = {k: v for k, v in provenance["parameters"].items() if k in _TUNABLE}
        return replace(self, preset=provenance["preset"], seed=provenance["seed"], **given)
