from . import corpus as corpus
from . import features as features
from . import models as models
from . import plots as plots
from . import selection as selection
from . import simulation as simulation
from .ace.parsing import parse as parse
from .corpus.candidates import read_candidates as read_candidates
from .corpus.treebank import Treebank as Treebank
from .corpus.treebank import read_treebank as read_treebank
from .desk.annotator import Annotator as Annotator
from .desk.auditing import audit as audit
from .desk.explanation import explain as explain
from .desk.export import export_mem as export_mem
from .desk.merging import merge as merge
from .desk.ranker import Ranker as Ranker
from .desk.ranker import train as train
from .desk.suggestions import suggest as suggest
from .selection import Pool as Pool
from .selection import whole_pool as whole_pool
from .site.comparison import compare as compare
from .study.study import Study as Study
from .support.errors import AlhelpersError as AlhelpersError
from .support.parts import versioned as versioned

__version__: str
