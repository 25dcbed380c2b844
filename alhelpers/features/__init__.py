"""From parses to feature matrices.

A feature set is a function from a `Parse` to names, or to a mapping from names to numbers.
`views` has the paper's three, built from `templates`. `counts` tabulates one sentence, `extraction`
spreads that over the cores, and `packing` stores the result so that it is quick to score.
"""

from alhelpers.features.matrices import Features, Vocabulary, extract_features, version
from alhelpers.features.packing import Packed
from alhelpers.features.views import VIEWS, FeatureSet

__all__ = ["VIEWS", "FeatureSet", "Features", "Packed", "Vocabulary", "extract_features", "version"]
