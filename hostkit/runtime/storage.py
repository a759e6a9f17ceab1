"""Where state lives, and how it is written: with a version, atomically, for its owner only."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import platformdirs
from attrs import frozen

from hostkit.config.structure import structure
from hostkit.errors import ConfigError, StorageError
from hostkit.runtime.files import read_text

T = TypeVar("T")

MAX_STORED_BYTES = 256_000_000
LOCK_SECONDS = 10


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
            data = Path(chosen).expanduser().absolute()
            return cls(data, data / "cache")
        return cls(
            platformdirs.user_data_path(host_name, appauthor=False),
            platformdirs.user_cache_path(host_name, appauthor=False),
        )

    def for_user(self, id: str) -> "Folders":
        """The folders of one user, inside these."""
        name = user_folder(id)
        return Folders(self.data / name, self.cache / name)


def user_folder(id: str) -> str:
    """The relative name of a user's folder. It is a hash, so any id is safe on any file system."""
    from hashlib import sha256

    return f"users/{sha256(id.encode(errors='surrogatepass')).hexdigest()[:32]}"


def write_atomic(path: Path, content: bytes, *, mode: int = 0o600) -> None:
    """Replace a file so that a crash at any moment leaves the old content or the new."""
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise StorageError(f"{path} cannot be written: {error.strerror}.") from None
    finally:
        if draft.exists():
            draft.unlink()


@frozen
class StoredFile:
    """A JSON object on disk, whose `version` key names its format."""

    path: Path
    version: int = 1

    def read(self) -> dict[str, Any]:
        """The stored object without its version; empty if there is no file."""
        if not os.path.lexists(self.path):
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
            return structure(data.get(key, {}), shape, str(self.path))
        except ConfigError as error:
            raise StorageError(f"{error} Repair the file, or remove it to start afresh.") from None

    def damaged(self, problem: str) -> StorageError:
        """The error to raise when the stored object has the wrong shape."""
        return StorageError(
            f"{self.path}: {problem} Repair the file, or remove it to start afresh."
        )

    def write(self, data: Mapping[str, Any]) -> None:
        """Replace the whole object, which needs no lock."""
        text = json.dumps({"version": self.version, **data}, indent=2)
        write_atomic(self.path, f"{text}\n".encode())

    @contextmanager
    def edit(self) -> Iterator[dict[str, Any]]:
        """Change the object under a lock between processes. An unreadable file is left alone."""
        from filelock import FileLock

        lock = FileLock(f"{self.path}.lock", timeout=LOCK_SECONDS, mode=0o600)
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock.acquire()
        except OSError as error:
            raise StorageError(f"{self.path} cannot be locked: {error}") from None
        try:
            data = self.read()
            yield data
            self.write(data)
        finally:
            lock.release()
