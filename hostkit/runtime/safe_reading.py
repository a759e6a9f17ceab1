"""Reading a file without hanging on a pipe, running out of memory or leaving a given folder."""

import errno
import os
import stat
from io import FileIO
from pathlib import Path

_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


class Refused(Exception):
    """A file cannot be used. The message is written to follow the file's name."""


def explain(error: OSError) -> str:
    """Why a file cannot be read, in words that follow its name."""
    if error.errno == errno.ELOOP:
        return "is a link that leads in a circle. Remove the link."
    if error.errno == errno.ENOENT:
        return "does not exist, or is a link to nothing. Check the path."
    return f"cannot be read: {error.strerror}. Check the path and its permissions."


def resolve_inside(path: str | Path, root: Path, what: str = "the package") -> Path:
    """Follow every link in `path`, and refuse a result outside `root`.

    `path` need not exist. `root` must be resolved already, and `what` names it in the message.
    """
    outside = Refused(f"leads outside {what}. Only what lies inside it can be used.")
    # Resolving \\server\share would make Windows sign in to that server.
    if (drive := os.path.splitdrive(path)[0])[2:] and not root.is_relative_to(drive):
        raise outside
    try:
        if "\0" in str(path):  # `realpath` lets it pass on Windows.
            raise ValueError
        real = os.path.realpath(path)
        # `realpath` gives up at a link loop, and returns what follows it unresolved.
        settled = os.path.realpath(real) == real
    except (ValueError, RecursionError):
        raise Refused("is not a usable path. Check its characters and links.") from None
    if not (settled and Path(real).is_relative_to(root)):
        raise outside
    return Path(real)


def read_start(path: str | Path, size: int) -> bytes:
    """The first `size` bytes of a regular file. A pipe or a device is never opened."""
    try:
        status = os.stat(path)  # noqa: PTH116 (making a Path costs more than the call)
        if not stat.S_ISREG(status.st_mode):
            raise Refused("is not a regular file. Put a plain file in its place.")
        with FileIO(os.open(path, _OPEN_FLAGS)) as file:
            return file.read(min(size, status.st_size))
    except OSError as error:
        raise Refused(explain(error)) from None


def read_whole(path: Path, limit: int) -> bytes:
    """All of a regular file of at most `limit` bytes."""
    data = read_start(path, limit + 1)
    if len(data) > limit:
        raise Refused(f"is larger than {limit / 2**20:.3g} MiB. Shorten or split it.")
    return data


def decode(data: bytes) -> str:
    """UTF-8 text, without its byte-order mark if it has one."""
    if b"\0" in data:
        raise Refused("is not UTF-8 text: it holds NUL bytes, as UTF-16 does. Save it as UTF-8.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refused(f"is not UTF-8 text (line {line}). Save it as UTF-8.") from None
