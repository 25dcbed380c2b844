"""Where the project's files are: in a checkout, or else in the installed package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent


def project_root() -> Path:
    """The nearest folder with the study's notebooks, from here up, or else this folder."""
    here = Path.cwd()
    return next(
        (p for p in (here, *here.parents) if (p / "notebooks/01-corpus.ipynb").exists()), here
    )


def shipped(name: str) -> Path:
    """A file or folder of the repository, as this release has it. A wheel holds it in `bundled`."""
    if (_PACKAGE / "bundled").is_dir():
        return _PACKAGE / "bundled" / name
    return _PACKAGE.parent / name


def find(name: str) -> Path:
    """The user's own copy of a shipped file, if there is one."""
    copy = project_root() / name
    return copy if copy.exists() else shipped(name)
