"""`python -m alhelpers`: the commands are the workbench's."""

from alworkbench.cli import main

if __name__ == "__main__":
    main()
