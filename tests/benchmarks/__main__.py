"""Run every benchmark, or the named ones: `python -m tests.benchmarks [NAME ...]`."""

import asyncio
import compileall
import importlib
import logging
import os
import platform
import sys
import tempfile
from pathlib import Path

import hostkit
from tests.benchmarks.harness import Report

NAMES = [
    "shapes",
    "calls",
    "arguments",
    "users",
    "isolation",
    "masking",
    "startup",
    "scaling",
    "mcp",
    "skills",
    "search",
    "permissions",
    "screening",
    "bridges",
    "serve",
    "features",
    "conversations",
]


def main(names):
    if unknown := set(names) - set(NAMES):
        sys.exit(f"There is no benchmark {unknown.pop()}. Choose from {', '.join(NAMES)}.")
    # Every contender runs from compiled bytecode; a warm-up round writes whatever is missing.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    compileall.compile_dir(Path(hostkit.__file__).parent, quiet=1)
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    print("Each line: median, ± half the interquartile range, and hostkit's time over that one's.")
    # Most of the generated rules name tools that are not there, and each would be warned of.
    logging.getLogger("hostkit").addFilter(
        lambda record: "matches no tool" not in record.getMessage()
    )
    report = Report()
    for name in names or NAMES:
        with tempfile.TemporaryDirectory() as home:
            os.environ["HOSTKIT_HOME"] = home
            asyncio.run(importlib.import_module(f"tests.benchmarks.{name}").run(report))
    print("\nMissed:", *report.missed or ["nothing"], sep="\n  ")


if __name__ == "__main__":
    main(sys.argv[1:])
