"""Reading other people's files without hanging, running out of memory or leaving a folder."""

import errno
import os
import stat
from io import FileIO
from pathlib import Path

from attrs import Factory, define

from hostkit.errors import Diagnostic, Level
from hostkit.text import clip, visible

_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


class Refused(Exception):
    """A file cannot be used. The text goes after the file's name, and says what to do."""


@define
class Findings:
    """Collects diagnostics about files, which it names relative to `base`."""

    source: str
    base: Path | None = None
    diagnostics: list[Diagnostic] = Factory(list)

    def add(self, level: Level, file: str | Path, message: str) -> None:
        if self.base is not None:
            file = str(file).removeprefix(f"{self.base}{os.sep}")
        self.diagnostics.append(Diagnostic(self.source, level, visible(f"{file}: {message}")))


def quote(value: object) -> str:
    """Someone else's value, short enough for a message."""
    return f'"{clip(str(value), 80)}"'


def explain(error: OSError) -> str:
    if error.errno == errno.ELOOP:
        return "is a link that leads in a circle. Remove the link."
    if error.errno == errno.ENOENT:
        return "does not exist, or is a link to nothing. Check the path."
    return f"cannot be read: {error.strerror}. Check the path and its permissions."


def resolve_inside(path: str | Path, root: Path, what: str = "the package") -> Path:
    """Follow every link in `path`, which need not exist. `root` is already resolved."""
    try:
        real = os.path.realpath(path)
        # `realpath` gives up at a link loop, and returns what follows it unresolved.
        settled = os.path.realpath(real) == real
    except (ValueError, RecursionError):
        raise Refused("is not a usable path. Check its characters and links.") from None
    if not (settled and Path(real).is_relative_to(root)):
        raise Refused(f"leads outside {what}. Only what lies inside it can be used.")
    return Path(real)


def read_start(path: str | Path, size: int) -> bytes:
    """The first `size` bytes of a regular file. A pipe or a device is never opened."""
    try:
        status = os.stat(path)  # noqa: PTH116 (discovery makes no Path until it has a skill)
        if not stat.S_ISREG(status.st_mode):
            raise Refused("is not a regular file. Put a plain file in its place.")
        with FileIO(os.open(path, _OPEN_FLAGS)) as file:
            return file.read(min(size, status.st_size))
    except OSError as error:
        raise Refused(explain(error)) from None


def read_whole(path: Path, limit: int) -> bytes:
    data = read_start(path, limit + 1)
    if len(data) > limit:
        raise Refused(f"is larger than {limit // 2**20} MiB. Shorten or split it.")
    return data


def decode(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refused(f"is not UTF-8 text (line {line}). Save it as UTF-8.") from None
