"""Where the `hostkit` process begins."""

import gc
import io
import os
import sys

from hostkit.cli.exit_codes import INTERRUPTED
from hostkit.cli.overview import overview

# Imports make many objects and no garbage, so the default of 700 has the collector run for nothing.
_OBJECTS_BETWEEN_COLLECTIONS = 150_000


def run() -> None:
    # Windows gives a pipe or a file its legacy code page, which cannot hold most scripts.
    for stream in (sys.stdout, sys.stderr) if sys.platform == "win32" else ():
        if isinstance(stream, io.TextIOWrapper) and "PYTHONIOENCODING" not in os.environ:
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Importing click takes three times as long as starting Python.
    if sys.argv[1:] in (["--help"], ["-h"]):
        print(overview())
        return
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        from hostkit.cli.main import main

        # On Windows, click would expand `*`, `~` and `%NAME%` inside a tool's arguments.
        main(prog_name="hostkit", windows_expand_args=False)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
