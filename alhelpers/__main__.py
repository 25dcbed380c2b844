"""The commands behind the Makefile's targets."""

import argparse
import logging
import shutil
import sys
import warnings
from pathlib import Path
from typing import Any

import alhelpers
from alhelpers import __version__, paths
from alhelpers.cache import replacing
from alhelpers.corpus import downloads, writing
from alhelpers.corpus.forms import FORMS
from alhelpers.corpus.recovery import recover, summary
from alhelpers.desk import suggestions
from alhelpers.desk.scores import write_ranking
from alhelpers.errors import AlhelpersError
from alhelpers.study import METHODS, Study, default_corpus
from alhelpers.study.presets import PRESETS


def reproduce(**options: Any) -> None:
    """Run the study, and write its results, figures and report."""
    from alhelpers.report.build import build

    study = Study(**options)
    print(f"Studying {study.name}.", *study.warnings, flush=True)
    print(f"Open {build(study)}")


def report(corpus: str = "", jobs: int = -1, **options: Any) -> None:
    """Write figures and a report from stored results alone, by default of every corpus."""
    from alhelpers.report import build, corpora

    names = [corpus] if corpus else corpora.stored(**options)
    studies = [Study(name, stored=True, **options) for name in names]
    for study in studies:
        print(f"Studying {study.name}.", *study.warnings, flush=True)
    print(f"Open {build.build_site(studies, jobs)}")


def verify(corpus: str = "spanish", **options: Any) -> None:
    """Run a corpus from an empty cache, and compare its tables with the committed ones."""
    from alhelpers.report import verification

    agrees, findings = verification.verify(corpus, **options)
    print(findings)
    if not agrees:
        sys.exit(1)


def notebooks(out: str = ".") -> None:
    """Copy the notebooks out for editing. Commands given in that folder then run the copies."""
    target = Path(out).expanduser() / "notebooks"
    if target.exists():
        raise AlhelpersError(f"{target}: it exists already, and is not overwritten. Give --out.")
    with replacing(target) as draft:
        shutil.copytree(paths.shipped("notebooks"), draft, ignore=shutil.ignore_patterns(".*"))
    print(f"The notebooks are in {target}")


def corpus(gold: str, grammar: str, out: str = "", **options: Any) -> None:
    """Recover a thinned treebank's competing parses with ACE."""
    target = (
        Path(out) if out else paths.project_root() / "data" / Path(gold).expanduser().resolve().name
    )
    print(f"{summary(recover(gold, grammar, target, **options))}\nThe corpus is in {target}")


def redwoods(**options: Any) -> None:
    """Download the ERG's Verbmobil profiles and grammar, and build data/redwoods."""
    from alhelpers.corpus.redwoods import build_redwoods

    target = paths.project_root() / "data" / "redwoods"
    print(f"{summary(build_redwoods(target, **options))}\nThe corpus is in {target}")


def suggest(
    corpus: str = "", out: str = "suggestions", method: str = "thrift", **options: Any
) -> None:
    """Choose the sentences to annotate next."""
    chosen = suggestions.suggest(
        downloads.locate(corpus or default_corpus()), method=METHODS[method], **options
    )
    chosen.write(out)
    print(f"{chosen}\nWritten to {Path(out, 'suggestions.csv')}")
    if len(chosen.table):
        print(f"Their profile is {Path(out, 'profile')}")


def train(corpus: str = "", out: str = "ranker.json.gz", jobs: int = -1) -> None:
    """Train a ranker on the annotated sentences, and save it."""
    treebank = _treebank(corpus)
    _check_file(treebank, out)
    trained = alhelpers.train(treebank, jobs=jobs)
    trained.save(out)
    print(f"{trained}\nWritten to {out}")


def rank(
    corpus: str = "", ranker: str = "ranker.json.gz", out: str = "ranked", jobs: int = -1
) -> None:
    """Rank a profile's parses with a saved ranker."""
    loaded, treebank, folder = (
        alhelpers.Ranker.load(ranker),
        _treebank(corpus),
        Path(out).expanduser(),
    )
    treebank.check_new(folder)
    ranking = loaded.rank(treebank, jobs=jobs)
    write_ranking(treebank, ranking, folder)
    print(f"{loaded}\nIt knows {ranking.attrs['known']:.0%} of these derivations' features.")
    print(f"Written to {folder / 'ranking.csv'} and {folder / 'profile'}")


def mem(corpus: str = "", out: str = "model.mem", jobs: int = -1) -> None:
    """Train a model that ACE can use, and write it as a .mem file."""
    treebank = _treebank(corpus)
    _check_file(treebank, out)
    print(f"{alhelpers.export_mem(treebank, out, jobs=jobs)}\nUse it with: ace --maxent={out}")


def merge(source: str, annotated: str, out: str = "merged", form: str = "versions") -> None:
    """Bring annotations back together with their source, as a new profile."""
    print(alhelpers.merge(downloads.locate(source), annotated, out, form=form))


def audit(corpus: str = "", out: str = "audit.csv", jobs: int = -1) -> None:
    """List the annotations that are most likely to be slips."""
    treebank = _treebank(corpus)
    _check_file(treebank, out)
    found = alhelpers.audit(treebank, jobs=jobs)
    found.write(out)
    print(f"{found}\nWritten to {out}")


def _treebank(corpus: str) -> alhelpers.Treebank:
    return alhelpers.read_treebank(downloads.locate(corpus or default_corpus()))


def _check_file(treebank: alhelpers.Treebank, out: str) -> None:
    """Before the long work, and not after it."""
    writing.check_outside(Path(out).expanduser(), treebank.profiles.values())
    if Path(out).expanduser().is_dir():
        raise AlhelpersError(f"{out}: this is a folder. Give the name of a file.")


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not above 0")
    return int(text)


def processes(text: str) -> int:
    return -1 if text == "-1" else count(text)


_SETTINGS = "preset batch subset variance folds seed"
_COMMANDS: dict[Any, str] = {  # with a ! after each option that must be given
    reproduce: f"corpus out jobs scheduler {_SETTINGS}",
    report: f"corpus out jobs {_SETTINGS}",
    verify: f"corpus jobs {_SETTINGS}",
    notebooks: "out",
    corpus: "gold! grammar! out ace ace_options timeout jobs",
    redwoods: "grammar ace timeout jobs",
    suggest: "corpus n method target out jobs",
    train: "corpus out jobs",
    rank: "corpus ranker out jobs",
    mem: "corpus out jobs",
    merge: "source! annotated! out form",
    audit: "corpus out jobs",
}
_OPTIONS: dict[str, dict[str, Any]] = {
    "corpus": {
        "help": "a profile or a folder of them, or spanish; for report, a name in data/results"
    },
    "out": {"help": "the folder or file to write"},
    "jobs": {"type": processes, "help": "processes; by default one for each core"},
    "scheduler": {"help": "the address of a Dask scheduler"},
    "preset": {"choices": list(PRESETS)},
    "batch": {"type": count, "help": "sentences annotated in each round"},
    "subset": {"type": count, "help": "sentences that a round chooses from"},
    "variance": {"type": float, "help": "of the models' prior"},
    "folds": {"type": count, "help": "how many of the ten folds get curves"},
    "seed": {"type": int},
    "gold": {"help": "the thinned profiles"},
    "grammar": {"help": "a grammar image for ACE"},
    "ace": {"help": "the ACE program"},
    "ace_options": {"help": "more options for ACE, such as --ace-options=\"-r 'root frag'\""},
    "timeout": {"type": count, "help": "seconds for one sentence"},
    "n": {"type": count, "help": "how many sentences"},
    "method": {"choices": list(METHODS)},
    "target": {"type": float, "help": "an accuracy in percent, whose cost is to be forecast"},
    "ranker": {"help": "a file that train wrote"},
    "source": {"help": "the corpus from which the annotated one came"},
    "annotated": {"help": "a working copy, or an annotated profile that suggest wrote"},
    "form": {"choices": FORMS, "help": "every version, the latest alone, or that for fftb --gold"},
}


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m alhelpers")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="command")
    for command, names in _COMMANDS.items():
        own = commands.add_parser(
            command.__name__, help=command.__doc__, argument_default=argparse.SUPPRESS
        )
        own.set_defaults(command=command)
        for name in names.split():
            option = name.rstrip("!")
            own.add_argument(_flag(option), required=option != name, **_OPTIONS[option])
    # Make passes every variable, and an empty one means the default.
    unset = {f"{_flag(option)}=" for option in _OPTIONS}
    given = [a for a in (sys.argv[1:] if arguments is None else arguments) if a not in unset]
    options = vars(parser.parse_args(given))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda text, *_, **__: print(f"warning: {text}", file=sys.stderr)
            options.pop("command")(**options)
    except AlhelpersError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(
            f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}"
        )
    except KeyboardInterrupt:
        logging.disable()  # asyncio would list the tasks of a notebook that was cut short
        sys.exit("\nStopped. The same command resumes from here.")


if __name__ == "__main__":
    main()
