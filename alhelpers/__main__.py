"""The commands behind the Makefile's targets."""

import argparse
import sys
from typing import Any

from alhelpers.errors import AlhelpersError
from alhelpers.study import Study


def reproduce(**options: Any) -> None:
    """Run the study, and write its results, figures and report."""
    from alhelpers.report.build import build

    study = Study(**options)
    print(f"Studying {study.name}.", *study.warnings, flush=True)
    print(f"Open {build(study)}")


def report(**options: Any) -> None:
    """Write figures and a report from stored results alone."""
    reproduce(stored=True, **options)


_COMMANDS: dict[Any, str] = {
    reproduce: "corpus preset out jobs scheduler",
    report: "corpus preset out",
}
_INTEGERS = {"jobs"}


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
        if not options[name].removeprefix("-").isdecimal():
            sys.exit(f"error: {name.upper()} is {options[name]!r}. Give a whole number.")
        options[name] = int(options[name])
    try:
        options.pop("command")(**options)
    except (AlhelpersError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command resumes from here.")


if __name__ == "__main__":
    main()
