"""Each server's last listing, so that a host can offer its tools before it has started."""

import json
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from attrs import asdict

from hostkit.config.config import Config
from hostkit.config.servers import ServerSettings
from hostkit.config.structure import structure
from hostkit.errors import ConfigError, StorageError
from hostkit.mcp.listing import Listing
from hostkit.runtime.storage import StoredFile, write_atomic

VERSION = 1
KEPT_SECONDS = 90 * 24 * 3600


class ListingCache:
    """One file for each way of starting a server. Each is replaced whole, so needs no lock."""

    def __init__(self, settings: ServerSettings, config: Config) -> None:
        self._secrets = config.secrets
        self._folder = config.folders.cache / "mcp"
        self._family = _digest(settings.url or settings.command)
        self._path = self._folder / f"{self._family}-{_digest(asdict(settings))}.json"

    def read(self) -> Listing | None:
        """Nothing, for a file that is absent or spoilt: the next write rebuilds it."""
        with suppress(StorageError, ConfigError):
            if data := StoredFile(self._path, VERSION).read():
                return structure(data["listing"], Listing) if "listing" in data else None
        return None

    def write(self, listing: Listing) -> None:
        """Raises `StorageError` for a listing that cannot be kept."""
        text = json.dumps({"version": VERSION, "listing": asdict(listing)})
        if self._secrets.mask(text) != text:
            _remove(self._path)
            raise StorageError("it holds the value of a secret.")
        write_atomic(self._path, text.encode())
        for path in self._folder.iterdir():
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - KEPT_SECONDS:
                    path.unlink()

    def clear(self) -> None:
        """Forget every listing from this address, since all of them share its login."""
        for path in self._folder.glob(f"{self._family}-*.json"):
            _remove(path)


def _digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
