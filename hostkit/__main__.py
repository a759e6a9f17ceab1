"""`python -m hostkit`."""

import os
import sys

# `-m` puts the working directory on the path, where a cloned repository could declare plugins.
if not sys.flags.safe_path and sys.path[0] == os.getcwd():  # noqa: PTH109
    del sys.path[0]

from hostkit.cli.entry import run

run()
