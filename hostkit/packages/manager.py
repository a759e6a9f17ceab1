"""Installing, listing, updating, removing and validating packages: `host.packages`."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from attrs import asdict, evolve, frozen

from hostkit.config.config import Config
from hostkit.errors import PackageError
from hostkit.packages.fetching import fetch, masked, source_of
from hostkit.packages.marketplace import Marketplace
from hostkit.packages.package import Package
from hostkit.packages.staging import marketplace_in, stage
from hostkit.packages.store import InstallRecord, PackageStore, holding, remove_unless_held
from hostkit.packages.validation import Validation, validate
from hostkit.runtime.files import remove_tree, retry_while_in_use
from hostkit.runtime.storage import Folders

Review = Callable[[Package], bool]


@frozen(kw_only=True)
class InstalledPackage:
    """Where an installed package lies, and where it came from."""

    name: str
    root: Path
    # The folder or git URL, with any password masked.
    source: str
    subfolder: str
    ref: str | None
    # Its name in the marketplace at `source`, if it was chosen from one.
    plugin: str | None
    commit: str | None


class Packages:
    """The packages installed for one host. Every method blocks, and none needs an open host.

    An open host sees a change once it loads or reloads `package:<name>`. Whatever cannot be done
    raises `PackageError`, or `StorageError` for an unreadable list, and changes nothing.
    """

    def __init__(self, config: Config | Folders) -> None:
        self._store = PackageStore(config if isinstance(config, Folders) else config.folders)

    def installed(self) -> dict[str, InstalledPackage]:
        """Every installed package, by name."""
        records = sorted(self._store.installed().items())
        return {name: self._describe(name, record) for name, record in records}

    def marketplace(
        self, source: str | os.PathLike[str], *, subfolder: str = ".", ref: str | None = None
    ) -> Marketplace:
        """What the marketplace in a folder or a git repository offers."""
        origin = source_of(os.fspath(source), subfolder, ref)
        with self._scratch() as scratch:
            return marketplace_in(fetch(origin, scratch)[0], masked(origin.location))

    def install(
        self,
        source: str | os.PathLike[str],
        *,
        plugin: str | None = None,
        subfolder: str = ".",
        ref: str | None = None,
        review: Review | None = None,
    ) -> InstalledPackage:
        """Install a copy of the package in a folder or a git repository.

        `plugin` chooses a package from a marketplace; without it, one raises `ChoiceNeeded`.
        `review` is shown the package before it is installed, and can refuse by returning False.
        """
        origin = source_of(os.fspath(source), subfolder, ref, plugin)
        with self._scratch() as scratch:
            package, record = stage(origin, scratch, self._store.folders.data)
            return self._add(package, record, review, replace=False)

    def update(
        self, name: str, *, ref: str | None = None, review: Review | None = None
    ) -> InstalledPackage | None:
        """Fetch a package again from its source. Returns None if its commit has not changed."""
        old = self._store.record(name)
        origin = evolve(old.source, ref=ref or old.source.ref)
        with self._scratch() as scratch:
            package, new = stage(origin, scratch, self._store.folders.data)
            if package.name != name:
                raise PackageError(
                    f'The source now holds "{package.name}". Install that, and uninstall "{name}".'
                )
            if new.commit and new == old and self._store.root(name, old).is_dir():
                return None
            return self._add(package, new, review, replace=True)

    def uninstall(self, name: str, *, delete_data: bool = False) -> None:
        """Remove a package. `delete_data` deletes its data too, even after the package is gone."""
        data = self.data_folder(name)
        delete_data = delete_data and data.exists()
        if not delete_data or name in self._store.installed():
            with self._store.index.edit() as index:
                self._store.record(name)  # This raises if it is not installed.
                del index["packages"][name]
            with self._store.index.edit():
                if name not in self._store.installed():  # It may be back already.
                    remove_tree(self._store.copies(name), ignore_errors=True)
        if delete_data:
            remove_tree(data)

    def data_folder(self, name: str) -> Path:
        """A package's `PLUGIN_DATA`, which outlives updates. It may not exist yet."""
        return self._store.data_folder(name)

    def validate(self, path: str | os.PathLike[str]) -> Validation:
        """Check a package, a marketplace, skills or a plugin's project. Nothing is run."""
        return validate(Path(path))

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        """A temporary folder to fetch into. Those that killed processes left are removed."""
        home = self._store.home
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            for left in home.glob(".staging-*"):
                # An install that has put nothing there yet may be about to take its lock.
                if any(path.suffix != ".lock" for path in left.glob("*")):
                    remove_unless_held(left)
            with TemporaryDirectory(prefix=".staging-", dir=home) as name, holding(Path(name)):
                yield Path(name).resolve()
        except OSError as error:
            raise PackageError(f"The package cannot be installed: {error}") from None

    def _add(
        self, package: Package, record: InstallRecord, review: Review | None, *, replace: bool
    ) -> InstalledPackage:
        """Have a staged package reviewed, and then move it into place."""
        name, store = package.name, self._store
        self._current_copy(name, replace=replace)  # Refuse a duplicate before anybody is asked.
        if review and not review(package):
            raise PackageError(f'"{name}" was declined, so nothing was changed.')
        with store.index.edit() as index:
            # The copy being replaced always stays, since a host may be starting on it right now.
            current = self._current_copy(name, replace=replace)
            for copy in store.copies(name).glob("*"):
                if copy.name != current:
                    remove_unless_held(copy)
            root = store.root(name, record)
            root.parent.mkdir(parents=True)
            retry_while_in_use(lambda: package.root.rename(root))
            stored = asdict(record, filter=lambda _, value: value is not None)
            stored |= {"entry": asdict(record.entry)} if record.entry else {}
            index.setdefault("packages", {})[name] = stored
        return self._describe(name, record)

    def _current_copy(self, name: str, *, replace: bool) -> str | None:
        """The copy in use. An update needs there to be one, and an install that there is none."""
        if not replace and name in self._store.installed():
            raise PackageError(f'"{name}" is already installed. Update it, or uninstall it first.')
        return self._store.record(name).copy if replace else None

    def _describe(self, name: str, record: InstallRecord) -> InstalledPackage:
        return InstalledPackage(
            name=name,
            root=self._store.root(name, record),
            source=masked(record.source.location),
            subfolder=record.source.subfolder,
            ref=record.source.ref,
            plugin=record.source.plugin,
            commit=record.commit,
        )
