"""The commands behind the Makefile's targets."""

import argparse
import re
import sys
from pathlib import Path
from typing import Any

from alhelpers.corpus.recovery import recover, summary
from alhelpers.desk import suggestions
from alhelpers.errors import AlhelpersError
from alhelpers.study.study import Study, default_corpus, project_root


def reproduce(**options: Any) -> None:
    """Run the study, and write its results, figures and report."""
    from alhelpers.report.build import build

    study = Study(**options)
    print(f"Studying {study.name}.", *study.warnings, flush=True)
    print(f"Open {build(study)}")


def report(**options: Any) -> None:
    """Write figures and a report from stored results alone."""
    reproduce(stored=True, **options)


def corpus(gold: str = "", grammar: str = "", out: str = "", **options: Any) -> None:
    """Recover a thinned treebank's competing parses with ACE."""
    if not (gold and grammar):
        raise AlhelpersError("Give both: make corpus GOLD=<thinned profiles> GRAMMAR=<ACE image>.")
    target = Path(out) if out else project_root() / "data" / Path(gold).expanduser().resolve().name
    print(f"{summary(recover(gold, grammar, target, **options))}\nThe corpus is in {target}")


def redwoods(**options: Any) -> None:
    """Download the ERG's Verbmobil profiles and grammar, and build data/redwoods."""
    from alhelpers.corpus.redwoods import build_redwoods

    target = project_root() / "data" / "redwoods"
    print(f"{summary(build_redwoods(target, **options))}\nThe corpus is in {target}")


def suggest(corpus: str = "", out: str = "suggestions", **options: Any) -> None:
    """Choose the sentences to annotate next."""
    chosen = suggestions.suggest(corpus or default_corpus(), **options)
    chosen.write(out)
    print(f"{chosen}\nWritten to {Path(out, 'suggestions.csv')}")
    if len(chosen.table):
        print(f"Their profile is {Path(out, 'profile')}")


_COMMANDS: dict[Any, str] = {
    reproduce: "corpus preset out jobs scheduler",
    report: "corpus preset out",
    corpus: "gold grammar out ace timeout jobs",
    redwoods: "grammar ace timeout jobs",
    suggest: "corpus n out jobs",
}
_INTEGERS = {"jobs", "n", "timeout"}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m alhelpers")
    commands = parser.add_subparsers(required=True)
    for command, names in _COMMANDS.items():
        own = commands.add_parser(command.__name__, help=command.__doc__)
        own.set_defaults(command=command)
        for name in names.split():
            own.add_argument(f"--{name}", default="")
    # Make passes every variable, and an empty one means the default.
    options = {name: value for name, value in vars(parser.parse_args(arguments)).items() if value}
    for name in _INTEGERS & options.keys():
        if not re.fullmatch("0*[1-9][0-9]*" + "|-1" * (name == "jobs"), options[name]):
            sys.exit(f"error: {name.upper()} is {options[name]!r}. Give a whole number above 0.")
        options[name] = int(options[name])
    try:
        options.pop("command")(**options)
    except (AlhelpersError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command resumes from here.")


if __name__ == "__main__":
    main()
