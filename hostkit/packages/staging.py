"""Making a private copy of a package, which is checked and reviewed before it is installed."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from attrs import evolve

from hostkit.errors import Diagnostic, Level, PackageError
from hostkit.packages.fetching import fetch, folder_within, masked, source_elsewhere
from hostkit.packages.manifest import nearest_valid_name
from hostkit.packages.marketplace import Marketplace, entry_describing, read_marketplace
from hostkit.packages.package import MarketplaceEntry, Package
from hostkit.packages.reader import manifest_file, read_or_reject
from hostkit.packages.store import InstallRecord, PackageSource
from hostkit.plugins.project import check_project
from hostkit.runtime.safe_reading import Refused
from hostkit.skills.findings import quote
from hostkit.text import as_typed, clip, suggest, visible

MAX_BYTES = 2 * 2**30
MAX_FILES = 200_000


class ChoiceNeeded(PackageError):
    """The source is a marketplace, and none of its packages was named."""

    def __init__(self, message: str, marketplace: Marketplace) -> None:
        super().__init__(message)
        self.marketplace = marketplace


def stage(source: PackageSource, scratch: Path, data: Path) -> tuple[Package, InstallRecord]:
    """Copy the source's package into `scratch` and read the copy, which is what gets installed.

    `data` is the host's data folder. It is left out of the copy if it lies within the source.
    """
    shown = masked(source.location)
    root, commit = fetch(source, scratch)
    notes = []
    if source.plugin is None:
        entry = _entry_if_needed(root, source, shown)
        if (marketplace := read_marketplace(root)) and len(marketplace.entries) > 1:
            names = clip(", ".join(marketplace.entries), 1000)
            notes.append(f"The source is also a marketplace. --plugin chooses from: {names}")
    elif (entry := _chosen_entry(root, source.plugin, shown)).folder:
        root = folder_within(root, entry.folder)
    else:
        elsewhere = source_elsewhere(entry, source)
        shown = masked(elsewhere.location)
        root, commit = fetch(elsewhere, scratch)
        notes.append(f"The package comes from {shown}, at commit {commit}.")

    # Reading the original first keeps a large folder that is no package from being copied.
    name = read_or_reject(root, shown, entry.name if entry else None, entry).name
    _copy(root, scratch / name, data.resolve())
    package = read_or_reject(scratch / name, shown, name, entry)
    added = (Diagnostic(f"package:{name}", Level.INFO, visible(note)) for note in notes)
    package = evolve(package, diagnostics=(*package.diagnostics, *added))
    return package, InstallRecord(source, commit, entry)


def marketplace_in(root: Path, shown: str) -> Marketplace:
    """The marketplace in a folder. Raises `PackageError` if there is none, or it offers nothing."""
    marketplace = read_marketplace(root)
    if marketplace is None:
        raise PackageError(
            f"{shown} has no marketplace.json, so it has no packages to choose from."
        )
    if not marketplace.entries:
        reasons = "".join(f" {found.message}" for found in marketplace.diagnostics)
        raise PackageError(f"The marketplace at {shown} lists no package.{clip(reasons, 2000)}")
    return marketplace


def _chosen_entry(root: Path, name: str, shown: str) -> MarketplaceEntry:
    marketplace = marketplace_in(root, shown)
    if entry := marketplace.entries.get(nearest_valid_name(name)):
        return entry
    reasons = "".join(f" {one.message}" for one in marketplace.diagnostics if name in one.message)
    hint = reasons or suggest(name, marketplace.entries)
    raise PackageError(f"The marketplace at {shown} offers no {quote(name)}.{hint}")


def _entry_if_needed(root: Path, source: PackageSource, shown: str) -> MarketplaceEntry | None:
    """The entry that stands in for a missing manifest. If there is none, say what `root` is."""
    if manifest_file(root):
        return None
    if read_marketplace(root):
        marketplace = marketplace_in(root, shown)
        names = clip(", ".join(marketplace.entries), 1000)
        raise ChoiceNeeded(f"{shown} is a marketplace. Name one of: {names}", marketplace)
    with suppress(Refused):
        return entry_describing(root)
    if check_project(root):
        target = as_typed(f"git+{shown}" if "://" in shown else str(root))
        raise PackageError(f"that is a Python plugin, so pip installs it: pip install {target}")
    folders = (path for pattern in ("*/", "*/*/") for path in sorted(root.glob(pattern)))
    if inner := [path for path in folders if path.name[0] != "." and manifest_file(path)]:
        paths = (Path(source.subfolder, path.relative_to(root)).as_posix() for path in inner)
        raise PackageError(
            f"{shown} is a collection of packages. "
            f"Choose one with --subfolder: {visible(clip(', '.join(paths), 1000))}"
        )
    return None


def _copy(source: Path, target: Path, host_data: Path) -> None:
    """Copy a folder within the limits. Links stay links, so nothing outside it is copied."""
    files = size = 0

    def left_out(folder: str, names: list[str]) -> set[str]:
        nonlocal files, size
        skipped = {name for name in names if name == ".git" or Path(folder, name) == host_data}
        for path in (Path(folder, name) for name in names if name not in skipped):
            status = path.lstat()
            if stat.S_IFMT(status.st_mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
                raise PackageError(f"{path} is a pipe, a socket or a device. Remove it.")
            files, size = files + 1, size + status.st_size
        if files > MAX_FILES or size > MAX_BYTES:
            raise PackageError(
                f"The package holds over {MAX_FILES:,} files or {MAX_BYTES // 2**30} GiB. "
                "Use it where it lies, with `path` in the config."
            )
        return skipped

    shutil.copytree(source, target, symlinks=True, ignore=left_out)
    # A copy of a read-only source could be neither moved nor removed.
    for folder, _, _ in os.walk(target):
        Path(folder).chmod(Path(folder).stat().st_mode | stat.S_IRWXU)
