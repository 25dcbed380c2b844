from .study import DEMO_NOTE as DEMO_NOTE
from .study import METHODS as METHODS
from .study import Study as Study
from .study import default_corpus as default_corpus
from .study import project_root as project_root
