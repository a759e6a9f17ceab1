"""Where installed packages and their data live.

Each copy gets a new folder, and counts only once `installed.json` names it. So one atomic write
installs or updates a package, and a crash at any moment leaves the old copy in use.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from attrs import asdict, field, frozen
from attrs.validators import matches_re

from hostkit.catalog.names import namespace
from hostkit.errors import PackageError
from hostkit.packages.entry import MarketplaceEntry
from hostkit.runtime.files import remove_tree, retry_while_in_use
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
        return self._records(self.index.read())

    def record(self, name: str) -> InstallRecord:
        return _find(name, self.installed())

    def root(self, name: str, record: InstallRecord) -> Path:
        return self._copies(name) / record.copy / name

    def add(self, name: str, folder: Path, record: InstallRecord, *, replace: bool) -> None:
        """Install `folder`, which lies in a `scratch` folder, by moving it into place."""
        with self.index.edit() as index:
            records = self._records(index)
            if not replace:
                refuse_duplicate(name, records)
            # The copy being replaced always stays, since a host may be starting on it right now.
            current = _find(name, records).copy if replace else None
            for copy in self._copies(name).glob("*"):
                if copy.name != current:
                    _remove_unless_held(copy)
            root = self.root(name, record)
            root.parent.mkdir(parents=True)
            retry_while_in_use(lambda: folder.rename(root))
            stored = asdict(record, filter=lambda _, value: value is not None)
            stored |= {"entry": asdict(record.entry)} if record.entry else {}
            index.setdefault("packages", {})[name] = stored

    def remove(self, name: str) -> None:
        with self.index.edit() as index:
            _find(name, self._records(index))
            del index["packages"][name]
        with self.index.edit() as index:
            if name not in self._records(index):  # It may have been installed again meanwhile.
                remove_tree(self._copies(name), ignore_errors=True)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder to fetch into. Those that killed processes left are removed."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        for left in self.home.glob(".staging-*"):
            # An install that has put nothing there yet may be about to take its lock.
            if any(path.suffix != ".lock" for path in left.glob("*")):
                _remove_unless_held(left)
        with TemporaryDirectory(prefix=".staging-", dir=self.home) as name, holding(Path(name)):
            yield Path(name).resolve()

    def _copies(self, name: str) -> Path:
        return self.home / namespace(name)

    def _records(self, index: dict[str, object]) -> dict[str, InstallRecord]:
        return self.index.table(index, "packages", dict[str, InstallRecord]) if index else {}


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


def refuse_duplicate(name: str, records: dict[str, InstallRecord]) -> None:
    if name in records:
        raise PackageError(f'"{name}" is already installed. Update it, or uninstall it first.')


def _remove_unless_held(folder: Path) -> None:
    from filelock import FileLock

    with suppress(OSError):  # A lock that is held raises a `Timeout`, which is an `OSError`.
        for file in folder.glob(".*lock"):
            with FileLock(file, timeout=0):
                pass
        remove_tree(folder, ignore_errors=True)


def _find(name: str, records: dict[str, InstallRecord]) -> InstallRecord:
    if name not in records:
        raise PackageError(f'No package "{name}" is installed.{suggest(name, records)}')
    return records[name]
