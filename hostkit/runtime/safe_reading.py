"""Reading a file without hanging on a pipe, running out of memory or leaving a given folder.

`read_text` and `read_pipe` are for the user's own files, and raise `ConfigError`. The rest is for
the files of skills and packages, and raises `Refused`, so that the caller can skip one and go on.
"""

import errno
import os
import select
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path

from hostkit.errors import ConfigError
from hostkit.runtime.files import retry_while_in_use

MAX_FILE_BYTES = 4_000_000
PIPE_SECONDS = 10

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
        size = min(size, _size_of(path))
        with FileIO(os.open(path, _OPEN_FLAGS)) as file:
            return file.read(size)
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
        return data.decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refused(f"is not UTF-8 text (line {line}). Save it as UTF-8.") from None


def decode_lines(data: bytes) -> str:
    """As `decode`, with a line feed for every kind of line ending."""
    return decode(data).replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """Read a UTF-8 file, with or without a BOM and with any line endings."""
    with _as_config_error(path):
        _check_size(_size_of(path), limit)
        return decode_lines(retry_while_in_use(path.read_bytes))


def is_pipe(path: Path) -> bool:
    """Whether a path is a named pipe, as password managers offer in place of an env file."""
    try:
        return stat.S_ISFIFO(path.stat().st_mode)
    except OSError:
        return False


def read_pipe(path: Path) -> str:
    """Like `read_text`, for what one writer sends through a named pipe within the time limit."""
    if sys.platform == "win32":  # pragma: no cover
        raise ConfigError(f"{path} is a named pipe, which hostkit cannot read on Windows.")
    deadline, content, had_writer = time.monotonic() + PIPE_SECONDS, bytearray(), False
    # A blocking `open` would wait for a writer for ever.
    with _as_config_error(path), FileIO(os.open(path, _OPEN_FLAGS)) as pipe:
        readable = select.poll()
        readable.register(pipe, select.POLLIN)
        while time.monotonic() < deadline:
            readable.poll(50)
            # This gives None while a writer is silent, and no bytes while there is no writer.
            chunk = pipe.read(65_536)
            if chunk == b"" and had_writer:
                return decode_lines(bytes(content))
            had_writer = chunk != b""
            content += chunk or b""
            _check_size(len(content), MAX_FILE_BYTES)
    raise ConfigError(
        f"{path} is a named pipe, and its text did not arrive within {PIPE_SECONDS} s. "
        "Is the program that feeds it running and unlocked?"
    )


@contextmanager
def _as_config_error(path: Path) -> Iterator[None]:
    try:
        yield
    except Refused as error:
        raise ConfigError(f"{path} {error}") from None
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None


def _size_of(path: str | Path) -> int:
    status = os.stat(path)  # noqa: PTH116 (making a Path costs more than the call)
    if not stat.S_ISREG(status.st_mode):
        raise Refused("is not a regular file. Put a plain file in its place.")
    return status.st_size


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise Refused(f"is larger than the limit of {limit:,} bytes.")
