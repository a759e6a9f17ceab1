"""What an extension last offered, kept so that a host can list it without starting it."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
from attrs import asdict, frozen

from hostkit.errors import StorageError
from hostkit.runtime.digests import json_digest
from hostkit.runtime.storage import StoredFile, write_atomic

KEPT_SECONDS = 90 * 24 * 3600

T = TypeVar("T")


@frozen
class ListingCache(Generic[T]):
    """One listing, an attrs class of JSON values, in a file that is replaced whole.

    `key` is JSON data with everything that the listing depends on. Only its digest is
    stored. Listings with the same `family` can be cleared together.
    """

    folder: Path
    shape: type[T]
    family: object
    key: object
    version: int = 1

    def read(self) -> T | None:
        """None if the file is absent, damaged or of another version. The next write rebuilds it."""
        with suppress(StorageError, msgspec.ValidationError):
            if "listing" in (data := StoredFile(self._path, self.version).read()):
                return msgspec.convert(data["listing"], self.shape)
        return None

    def write(self, listing: T, mask: Callable[[str], str]) -> None:
        """Raises `StorageError` if it cannot be written, or if `mask` finds a secret in it."""
        stored: dict[str, Any] = {"version": self.version, "listing": listing}
        text = json.dumps(stored, default=lambda value: asdict(value, recurse=False))
        if mask(text) != text:
            _remove(self._path)
            raise StorageError("it holds the value of a secret.")
        write_atomic(self._path, text.encode())
        for path in self.folder.glob("*"):
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - KEPT_SECONDS:
                    path.unlink()

    def clear(self) -> None:
        """Remove every listing of this family."""
        for path in self.folder.glob(f"{_digest(self.family)}-*.json"):
            _remove(path)

    @property
    def _path(self) -> Path:
        return self.folder / f"{_digest(self.family)}-{_digest(self.key)}.json"


def _digest(value: object) -> str:
    return json_digest(value)[:24]


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
