"""The corpora that the two notebooks with no cap share."""

from functools import cached_property, partial
from typing import Any

from alworkbench.corpus.sections import find_profiles, named
from alworkbench.corpus.treebank import of_profiles, read_treebank
from alworkbench.experts.encoder import expert
from alworkbench.experts.encoder.matrices import EXPERT
from alworkbench.experts.extraction import features_of
from alworkbench.experts.forests.sites import BY_SITE
from alworkbench.ranker.ranker import Ranker, train
from alworkbench.study.study import Study
from alworkbench.study.uncapped import Uncapped
from alworkbench.versions import versioned


class Domains:
    """A study's corpus with its `large` forests, and perhaps those of some `other` domain."""

    def __init__(self, study: Study, large: str, other: str, encoder: str):
        self.study, self.encoder = study, encoder
        folders = study.corpus, large
        places = dict.fromkeys(p.path for folder in folders for p in find_profiles(folder))
        self.capped = of_profiles(folders[1], named([*places]))
        self.whole = self.capped.uncapped
        self.other = read_treebank(other).uncapped if other else None
        self.features = features_of(self.whole, jobs=study.jobs, encoder=self.encoder)
        self.own = Uncapped.of(self.whole, self.features, study.seed)

    def adapted(self, learning: bool = True) -> Uncapped:
        """The other domain, with each expert's prior centred on what the first has taught it."""
        assert self.other is not None
        features = self._first.features_for(
            self.other, self.other.having("usable"), self.study.jobs
        )
        models: dict[str, Any] = self._first.members(features)
        variances = dict.fromkeys(["config", *BY_SITE], self.study.settings.given.variance)
        for name, variance in (variances | {EXPERT: expert.VARIANCE}).items():
            if learning and name in models:
                models[name] = partial(models[name], variance=variance)
        cached = {name: versioned(1)(model) for name, model in models.items()}
        return Uncapped.of(self.other, features, self.study.seed, cached)

    @cached_property
    def _first(self) -> Ranker:
        return train(self.whole, jobs=self.study.jobs, encoder=self.encoder)
