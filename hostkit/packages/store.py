"""Where installed packages and their data live.

Each copy gets a new folder, and counts only once `installed.json` names it. So one atomic write
installs or updates a package, and a crash at any moment leaves the old copy in use.
"""

import os
import shutil
from pathlib import Path

from attrs import asdict, field, frozen
from attrs.validators import matches_re

from hostkit.catalog.names import namespace
from hostkit.config.structure import structure
from hostkit.errors import ConfigError, PackageError, StorageError
from hostkit.runtime.storage import Folders, StoredFile
from hostkit.text import suggest


@frozen
class Source:
    """A folder or a git repository. Only a repository has a `ref`; "HEAD" is its default branch."""

    location: str = field(repr=False)
    subfolder: str = "."
    ref: str | None = None


@frozen
class Installed:
    source: Source
    commit: str | None = None
    copy: str = field(factory=lambda: os.urandom(4).hex(), validator=matches_re("[0-9a-f]+"))


@frozen
class Store:
    folders: Folders

    @property
    def home(self) -> Path:
        return self.folders.data / "packages"

    @property
    def index(self) -> StoredFile:
        return StoredFile(self.home / "installed.json")

    def data_folder(self, name: str) -> Path:
        """`PLUGIN_DATA`."""
        return self.folders.data / "package-data" / namespace(name)

    def installed(self) -> dict[str, Installed]:
        return self._records(self.index.read())

    def record(self, name: str) -> Installed:
        return _find(name, self.installed())

    def root(self, name: str) -> Path:
        return self._copies(name) / self.record(name).copy / name

    def add(self, name: str, folder: Path, record: Installed, *, replace: bool) -> None:
        """Take over `folder`, which lies under `home`."""
        with self.index.edit() as index:
            records = self._records(index)
            if replace:
                # The copy before stays, for hosts that are still running on it.
                self._sweep(name, keep=_find(name, records).copy)
            else:
                refuse_duplicate(name, records)
                self._sweep(name)
            copy = self._copies(name) / record.copy
            copy.mkdir(parents=True)
            folder.rename(copy / name)
            index.setdefault("packages", {})[name] = asdict(record)

    def remove(self, name: str) -> None:
        with self.index.edit() as index:
            _find(name, self._records(index))
            del index["packages"][name]
        with self.index.edit() as index:
            if name not in self._records(index):  # It may have been installed again meanwhile.
                shutil.rmtree(self._copies(name), ignore_errors=True)

    def _copies(self, name: str) -> Path:
        return self.home / namespace(name)

    def _sweep(self, name: str, keep: str | None = None) -> None:
        for copy in self._copies(name).glob("*"):
            if copy.name != keep:
                shutil.rmtree(copy, ignore_errors=True)

    def _records(self, index: dict[str, object]) -> dict[str, Installed]:
        if not index:
            return {}
        try:
            return structure(index, _Index, str(self.index.path)).packages
        except ConfigError as error:
            raise StorageError(
                f"{error} Repair the file, or remove it and install again."
            ) from None


@frozen
class _Index:
    packages: dict[str, Installed]


def refuse_duplicate(name: str, records: dict[str, Installed]) -> None:
    if name in records:
        raise PackageError(f'"{name}" is already installed. Update it, or uninstall it first.')


def _find(name: str, records: dict[str, Installed]) -> Installed:
    if name not in records:
        raise PackageError(f'No package "{name}" is installed.{suggest(name, records)}')
    return records[name]
