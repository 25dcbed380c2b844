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
from .errors import AlhelpersError as AlhelpersError
from .parts import versioned as versioned
from .report.comparison import compare as compare
from .selection.pool import Pool as Pool
from .selection.pool import whole_pool as whole_pool
from .study.study import Study as Study

__version__: str
