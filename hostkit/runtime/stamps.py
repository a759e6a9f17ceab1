"""Telling whether files have changed, by their times and sizes."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress

# By path, the time of the last change in nanoseconds, and the size.
Stamps = dict[str, tuple[int, int]]

# Hidden files, and the backups and locks that editors leave.
_SCRATCH = re.compile(r"[.#]|.*~$")
_SKIPPED_FOLDERS = (".", "__pycache__", "node_modules")


def stamps(paths: Iterable[str | os.PathLike[str]], ending: str = "") -> Stamps:
    """Those of these files, and of the files with this ending under these folders.

    Links are followed. A path that does not exist is left out.
    """
    found: Stamps = {}
    visited: set[str] = set()
    pending = [os.fspath(path) for path in paths]
    for path in pending:
        with suppress(OSError):
            facts = os.stat(path)  # noqa: PTH116 (pathlib would double the time of a lazy start)
            if not stat.S_ISDIR(facts.st_mode):
                found[path] = (facts.st_mtime_ns, facts.st_size)
            elif (real := os.path.realpath(path)) not in visited:
                visited.add(real)
                pending += sorted(_entries(path, ending))
    return found


def _entries(folder: str, ending: str) -> Iterator[str]:
    with os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):  # A link that leads to itself, for one.
                if entry.is_dir():
                    if not entry.name.startswith(_SKIPPED_FOLDERS):
                        yield entry.path
                elif entry.name.endswith(ending) and not _SCRATCH.match(entry.name):
                    yield entry.path
