from .extraction import version as version
from .matrices import Features as Features
from .matrices import Vocabulary as Vocabulary
from .matrices import extract_features as extract_features
from .packing import Packed as Packed
from .views import VIEWS as VIEWS
from .views import FeatureSet as FeatureSet
