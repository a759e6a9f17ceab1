"""Finding and reading the text files that people write."""

import os
import select
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import TypeVar

from hostkit.errors import ConfigError

T = TypeVar("T")

MAX_FILE_BYTES = 4_000_000
PIPE_SECONDS = 10
IN_USE_SECONDS = 2


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """Read a UTF-8 file, with or without a BOM and with any line endings.

    Raises `ConfigError`, naming the file and the cause.
    """
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):
            raise ConfigError(f"{path} is not a regular file.")
        _check_size(path, found.st_size, limit)
        return _decode(path, retry_while_in_use(path.read_bytes))
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None


def retry_while_in_use(action: Callable[[], T]) -> T:
    """Windows refuses to replace a file that is being read, and to read one being replaced."""
    deadline = time.monotonic() + IN_USE_SECONDS
    while os.name == "nt" and time.monotonic() < deadline:
        with suppress(PermissionError):
            return action()
        time.sleep(0.005)
    return action()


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
    try:
        # A blocking `open` would wait for a writer for ever.
        with open(
            path, "rb", 0, opener=lambda name, how: os.open(name, how | os.O_NONBLOCK)
        ) as pipe:
            readable = select.poll()
            readable.register(pipe, select.POLLIN)
            while time.monotonic() < deadline:
                readable.poll(50)
                # This gives None while a writer is silent, and no bytes while there is no writer.
                chunk = pipe.read(65_536)
                if chunk == b"" and had_writer:
                    return _decode(path, bytes(content))
                had_writer = chunk != b""
                content += chunk or b""
                _check_size(path, len(content), MAX_FILE_BYTES)
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None
    raise ConfigError(
        f"{path} is a named pipe, and its text did not arrive within {PIPE_SECONDS} s. "
        "Is the program that feeds it running and unlocked?"
    )


@contextmanager
def appending_alone(descriptor: int) -> Iterator[None]:
    """Windows appends by seeking and then writing, so processes have to take turns there."""
    if sys.platform == "win32":  # pragma: no cover
        import msvcrt

        def set_lock(mode: int) -> None:
            # The locked byte lies far past the end, where it is in no reader's way.
            os.lseek(descriptor, 2**40, os.SEEK_SET)
            msvcrt.locking(descriptor, mode, 1)

        retry_while_in_use(lambda: set_lock(msvcrt.LK_NBLCK))
        try:
            yield
        finally:
            set_lock(msvcrt.LK_UNLCK)
    else:
        yield


def remove_tree(folder: Path, *, ignore_errors: bool = False) -> None:
    """`shutil.rmtree`, for read-only files too, which Windows refuses to remove."""
    shutil.rmtree(folder, ignore_errors=True)
    if os.path.lexists(folder):
        for parent, _, names in os.walk(folder) if os.name == "nt" else ():
            for name in names:
                with suppress(OSError):
                    Path(parent, name).chmod(stat.S_IWRITE)
        shutil.rmtree(folder, ignore_errors=ignore_errors)


def resolve(base: Path, path: str | os.PathLike[str]) -> Path:
    """A path as people mean it: `~` is the home folder, and a relative one starts from `base`."""
    return base / os.path.expanduser(path)  # noqa: PTH111 (Path's own raises on an unknown user)


def _check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise ConfigError(f"{path} is larger than the limit of {limit:,} bytes.")


def _decode(path: Path, content: bytes) -> str:
    try:
        text = TextIOWrapper(BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if "\0" in text:
        raise ConfigError(f"{path} holds NUL bytes, as UTF-16 text does. Save it as UTF-8.")
    return text
