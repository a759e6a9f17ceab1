"""Operations on files and paths that need care, mostly for the sake of Windows."""

import os
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

IN_USE_SECONDS = 2


def retry_while_in_use(action: Callable[[], T]) -> T:
    """Repeat an action for as long as Windows refuses it because another process has the file."""
    deadline = time.monotonic() + IN_USE_SECONDS
    while os.name == "nt" and time.monotonic() < deadline:
        with suppress(PermissionError):
            return action()
        time.sleep(0.005)
    return action()


@contextmanager
def appending_alone(descriptor: int) -> Iterator[None]:
    """Lock a file for one append. Only Windows needs that, as it seeks and then writes."""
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
