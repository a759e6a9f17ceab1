"""Where installed packages and their data live.

Each copy gets a new folder, and counts only once `installed.json` names it. So one atomic write
installs or updates a package, and a crash at any moment leaves the old copy in use.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from attrs import field, frozen
from attrs.validators import matches_re

from hostkit.catalog.names import namespace
from hostkit.errors import PackageError
from hostkit.packages.package import MarketplaceEntry
from hostkit.runtime.files import remove_tree
from hostkit.runtime.storage import Folders, StoredFile
from hostkit.text import suggest


@frozen
class PackageSource:
    """A folder or a git repository. Only a repository has a `ref`; "HEAD" is its default branch."""

    location: str = field(repr=False)
    subfolder: str = "."
    ref: str | None = None
    # The entry to install, if the source is a marketplace.
    plugin: str | None = None


@frozen
class InstallRecord:
    """One package in `installed.json`."""

    source: PackageSource
    # The commit of the repository that held the package's files.
    commit: str | None = None
    entry: MarketplaceEntry | None = None
    # The name of the folder that holds this copy.
    copy: str = field(
        factory=lambda: os.urandom(4).hex(), validator=matches_re("[0-9a-f]+"), eq=False
    )


@frozen
class PackageStore:
    """The installed packages in one host's data folder."""

    folders: Folders

    @property
    def home(self) -> Path:
        return self.folders.data / "packages"

    @property
    def index(self) -> StoredFile:
        return StoredFile(self.home / "installed.json")

    def data_folder(self, name: str) -> Path:
        """The folder that the package's servers know as `PLUGIN_DATA`."""
        return self.folders.data / "package-data" / namespace(name)

    def installed(self) -> dict[str, InstallRecord]:
        return self.index.table(self.index.read(), "packages", dict[str, InstallRecord])

    def record(self, name: str) -> InstallRecord:
        if name not in (records := self.installed()):
            raise PackageError(f'No package "{name}" is installed.{suggest(name, records)}')
        return records[name]

    def root(self, name: str, record: InstallRecord) -> Path:
        return self.copies(name) / record.copy / name

    def copies(self, name: str) -> Path:
        """The folder that holds the package's current copy, and older ones that may be in use."""
        return self.home / namespace(name)


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Keep other processes from clearing a folder away, by holding a lock on a file in it."""
    from filelock import FileLock  # It is slow to import, and most hosts install no package.

    file = folder / f".{os.urandom(8).hex()}.lock"
    with ExitStack() as stack:
        with suppress(OSError):  # A host may run on a data folder that it cannot write to.
            lock = FileLock(file, thread_local=False)
            lock.acquire()
            stack.callback(file.unlink, missing_ok=True)
            stack.callback(lock.release)
        yield


def remove_unless_held(folder: Path) -> None:
    """Remove a folder, unless some process is `holding` it."""
    from filelock import FileLock

    with suppress(OSError):  # A lock that is held raises a `Timeout`, which is an `OSError`.
        for file in folder.glob(".*lock"):
            with FileLock(file, timeout=0):
                pass
        remove_tree(folder, ignore_errors=True)
