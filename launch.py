"""Start Speech Studio from a checkout: set up `.venv` if need be, then run the command given.

    python launch.py                                  open the page
    python launch.py say "Hello" -o hello.wav         any `speech-studio` command
    python launch.py test [--quick] [PYTEST ARGUMENTS]
    python launch.py setup [--torch BUILD] [--kernels]
    python launch.py pins [--upgrade [PACKAGE ...]] [--check]

This file uses no new syntax, so that an old Python gets as far as the version check.
"""

import os
import sys

if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(
            "Error: Speech Studio needs Python 3.11 to 3.14; this is "
            + sys.version.split()[0]
            + ". Get one from https://www.python.org/downloads/ and run launch.py with it."
        )
    # PYTHONSAFEPATH and embedded Pythons leave a script's folder off the path.
    sys.path.insert(0, os.path.dirname(os.path.realpath(__file__)))  # noqa: PTH120
    from bootstrap.commands import main

    main(sys.argv[1:])
