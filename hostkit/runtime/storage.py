"""Where state lives, and how it is written: with a version, atomically, for its owner only."""

import json
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import platformdirs
from attrs import frozen

from hostkit.errors import ConfigError, StorageError
from hostkit.runtime.files import resolve, retry_while_in_use
from hostkit.runtime.safe_reading import read_text

T = TypeVar("T")

MAX_STORED_BYTES = 256_000_000
LOCK_SECONDS = 10
# Stands for the home folder of a user who has none. A shared temporary folder would not do:
# someone else could put approvals in it.
NO_HOME = Path("/nonexistent")

_DRAFT_ENDING = re.compile(r"(?:(\d{1,9})-)?[0-9a-f]{12}\.tmp")
_DRAFT_SECONDS = 60


@frozen
class Folders:
    """A host's folders: `data` for what must be kept, `cache` for what can be rebuilt."""

    data: Path
    cache: Path

    @classmethod
    def of(
        cls, host_name: str, environment: Mapping[str, str], home: Path | None = None
    ) -> "Folders":
        """The folders in `home`, or else in `HOSTKIT_HOME`, or else the platform's own."""
        if chosen := home or environment.get("HOSTKIT_HOME"):
            data = resolve(Path(), chosen).absolute()
            return cls(data, data / "cache")
        return cls(
            _platform_folder(platformdirs.user_data_path, host_name),
            _platform_folder(platformdirs.user_cache_path, host_name),
        )

    def for_user(self, id: str) -> "Folders":
        """The folders of one user, inside these."""
        name = user_folder(id)
        return Folders(self.data / name, self.cache / name)


def _platform_folder(find: Callable[..., Path], host_name: str) -> Path:
    with suppress(RuntimeError, KeyError):
        if (folder := find(host_name, appauthor=False)).is_absolute():
            return folder
    return NO_HOME / host_name


def user_folder(id: str) -> str:
    """The relative name of a user's folder. It is a hash, so any id is safe on any file system."""
    from hashlib import sha256

    return f"users/{sha256(id.encode(errors='surrogatepass')).hexdigest()[:32]}"


def write_atomic(path: Path, content: bytes, *, mode: int = 0o600) -> None:
    """Replace a file so that a crash at any moment leaves the old content or the new.

    A symbolic link stays a link, and the file that it leads to is replaced.
    """
    target = _real(path)
    draft = target.with_name(f".{target.name}.{os.getpid()}-{os.urandom(6).hex()}.tmp")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        retry_while_in_use(lambda: draft.replace(target))
    except OSError as error:
        raise _unwritable(path, error) from None
    finally:
        with suppress(OSError):
            draft.unlink()
    with suppress(OSError):
        _remove_abandoned_drafts(target)


def _remove_abandoned_drafts(target: Path) -> None:
    """Remove the temporary files of writes to this file whose process was killed."""
    start = f".{target.name}."
    for name in os.listdir(target.parent):  # noqa: PTH208 (no Path is needed for most names)
        if name.startswith(start) and (found := _DRAFT_ENDING.fullmatch(name, len(start))):
            import psutil

            draft = target.with_name(name)
            # A process id can be used again, so age counts too.
            is_old = time.time() - draft.stat().st_mtime > _DRAFT_SECONDS
            if is_old or (found[1] and not psutil.pid_exists(int(found[1]))):
                draft.unlink()


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _awaits_target(link: Path) -> bool:
    """Whether a link leads into a folder that exists, to a file that has not been written yet."""
    target = _real(link)
    return not os.path.lexists(target) and os.path.isdir(target.parent)  # noqa: PTH112 (may raise)


def _unwritable(path: Path, error: OSError) -> StorageError:
    cause = error.strerror or "another process holds it"
    if path.is_relative_to(NO_HOME):
        cause = "this user has no home folder. Set HOSTKIT_HOME to a folder that can be written"
    return StorageError(f"{path} cannot be written: {cause}.")


@frozen
class StoredFile:
    """A JSON object on disk, whose `version` key names its format."""

    path: Path
    version: int = 1

    def read(self) -> dict[str, Any]:
        """The stored object without its version; empty if there is no file."""
        if not os.path.lexists(self.path) or _awaits_target(self.path):
            return {}
        try:
            data = json.loads(read_text(self.path, MAX_STORED_BYTES))
        except ConfigError as error:
            raise StorageError(str(error)) from None
        except (ValueError, RecursionError) as error:
            raise StorageError(
                f"{self.path} is not valid JSON ({error}). Repair it, or remove it to start afresh."
            ) from None
        if not isinstance(data, dict) or data.pop("version", None) != self.version:
            raise StorageError(
                f"{self.path} is not in format version {self.version}. "
                "If a newer hostkit wrote it, upgrade; otherwise remove it to start afresh."
            )
        return data

    def table(self, data: Mapping[str, Any], key: str, shape: type[T]) -> T:
        """One table of the stored object, checked against its shape."""
        try:
            return msgspec.convert(data.get(key, {}), shape)
        except msgspec.ValidationError as error:
            raise self.damaged(f'"{key}" is not valid: {error}.') from None

    def damaged(self, problem: str) -> StorageError:
        """The error to raise when the stored object has the wrong shape."""
        return StorageError(
            f"{self.path}: {problem} Repair the file, or remove it to start afresh."
        )

    def write(self, data: Mapping[str, Any]) -> None:
        """Replace the whole object. This takes no lock, since it reads nothing first."""
        text = json.dumps({"version": self.version, **data}, indent=2)
        write_atomic(self.path, f"{text}\n".encode())

    @contextmanager
    def edit(self) -> Iterator[dict[str, Any]]:
        """Change the object under a lock between processes. An unreadable file is left alone."""
        from filelock import FileLock

        lock = FileLock(f"{_real(self.path)}.lock", timeout=LOCK_SECONDS, mode=0o600)
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock.acquire()
        except OSError as error:
            raise _unwritable(self.path, error) from None
        try:
            data = self.read()
            yield data
            self.write(data)
        finally:
            lock.release()
