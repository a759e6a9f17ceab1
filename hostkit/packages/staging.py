"""Fetching a package into a scratch folder, where it is checked before it is installed."""

import os
import re
import shutil
import stat
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from attrs import define

from hostkit.config.secrets import Secrets
from hostkit.errors import PackageError
from hostkit.packages.package import Package
from hostkit.packages.reader import manifest_file, read_or_reject
from hostkit.packages.store import Installed, Source, Store
from hostkit.runtime.safe_reading import Refused, resolve_inside
from hostkit.skills.findings import quote
from hostkit.text import clip, visible

MAX_BYTES = 2 * 2**30
MAX_FILES = 200_000
GIT_SECONDS = 600

_GIT_URL = re.compile(r"(https?|ssh|git|file)://|[\w.-]+@[\w.-]+:")
# A git hook that calls us has these set for its own repository.
_GIT_STATE = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
)


def source_of(location: str, subfolder: str = ".", ref: str | None = None) -> Source:
    """A URL, a bare repository, or any path with a ref is fetched by git. A folder is copied."""
    if _GIT_URL.match(location):
        return Source(location, subfolder, ref or "HEAD")
    path = Path(location).absolute()
    if not path.is_dir():
        raise PackageError(f"{quote(location)} is neither a folder nor a git URL. Check it.")
    is_bare = (path / "HEAD").is_file() and (path / "objects").is_dir()
    return Source(str(path), subfolder, ref or ("HEAD" if is_bare else None))


@contextmanager
def staged(source: Source, store: Store) -> Iterator[tuple[Package, Installed]]:
    """The package as read from a private copy, so that what was shown is what gets installed."""
    try:
        with _scratch(store.home) as scratch:
            top, commit = Path(os.path.realpath(source.location)), None
            if source.ref:
                top = Path(scratch, ".checkout").resolve()
                commit = _check_out(source.location, source.ref, top)
            root = resolve_inside(top / source.subfolder, top, "its source")
            _require_manifest(root, top, source)
            name = read_or_reject(root, source.location).name  # Copy nothing that is no package.
            _Copier(store.folders.data.resolve()).copy(root, Path(scratch, name))
            yield (
                read_or_reject(Path(scratch, name).resolve(), source.location),
                Installed(source, commit),
            )
    except Refused as error:
        raise PackageError(f"The sub-folder {quote(source.subfolder)} {error}") from None
    except OSError as error:
        raise PackageError(f"The package cannot be installed: {error}") from None


@contextmanager
def _scratch(home: Path) -> Iterator[str]:
    """A folder that is locked while in use. One that is not was left by a killed install."""
    from filelock import FileLock  # It is slow to import, and the command line imports this file.

    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    for left in home.glob(".staging-*"):
        with suppress(OSError):
            # An install that has put nothing there may be about to take its lock.
            if any(path.name != ".lock" for path in left.iterdir()):
                with FileLock(left / ".lock", timeout=0):
                    pass
                shutil.rmtree(left)
    with (
        TemporaryDirectory(prefix=".staging-", dir=home) as scratch,
        FileLock(Path(scratch, ".lock")),
    ):
        yield scratch


def _require_manifest(root: Path, top: Path, source: Source) -> None:
    """Most repositories are collections, so say where their packages lie."""
    if source.subfolder != "." and not root.is_dir():
        raise Refused("is not a folder of the source. Check it.")
    if manifest_file(root):
        return
    folders = (path for pattern in ("*/", "*/*/") for path in sorted(root.glob(pattern)))
    inner = [path for path in folders if path.name[0] != "." and manifest_file(path)]
    if inner:
        names = ", ".join(path.relative_to(top).as_posix() for path in inner)
        raise PackageError(
            f"{source.location} is a collection of packages. "
            f"Choose one with --subfolder: {visible(clip(names, 1000))}"
        )


def _check_out(url: str, ref: str, folder: Path) -> str:
    secrets = Secrets()
    secrets.learn(url)
    env = {key: value for key, value in os.environ.items() if key not in _GIT_STATE}

    def git(*arguments: str) -> str:
        try:
            done = subprocess.run(
                ["git", "-C", str(folder), *arguments],
                env=env,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=GIT_SECONDS,
            )
        except FileNotFoundError:
            raise PackageError("git is not on PATH. Install it, or name a folder.") from None
        except subprocess.TimeoutExpired:
            raise PackageError(f"git did not finish in {GIT_SECONDS} s. Check the URL.") from None
        if done.returncode:
            raise PackageError(
                f"git {arguments[0]} failed: {secrets.mask(done.stderr).strip()[-1000:]}\n"
                "Check the URL, and that the ref is a branch, a tag or a full commit id."
            )
        return done.stdout.strip()

    folder.mkdir()
    git("init", "--quiet", "--template=")
    git("fetch", "--quiet", "--depth=1", "--", url, ref)
    git("checkout", "--quiet", "--detach", "FETCH_HEAD")
    return git("rev-parse", "HEAD")


@define
class _Copier:
    """Links stay links, so that nothing from outside the package is copied into it."""

    own_state: Path
    files: int = 0
    size: int = 0

    def copy(self, source: Path, target: Path) -> None:
        shutil.copytree(source, target, symlinks=True, ignore=self._left_out)
        # A copy of a read-only source could be neither moved nor removed.
        for folder, _, _ in os.walk(target):
            Path(folder).chmod(Path(folder).stat().st_mode | stat.S_IRWXU)

    def _left_out(self, folder: str, names: list[str]) -> list[str]:
        left_out = [
            name for name in names if name == ".git" or Path(folder, name) == self.own_state
        ]
        for path in (Path(folder, name) for name in names if name not in left_out):
            status = path.lstat()
            if stat.S_IFMT(status.st_mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
                raise PackageError(f"{path} is a pipe, a socket or a device. Remove it.")
            self.files += 1
            self.size += status.st_size
        if self.files > MAX_FILES or self.size > MAX_BYTES:
            raise PackageError(
                f"The package holds over {MAX_FILES:,} files or {MAX_BYTES // 2**30} GiB. "
                "Use it where it lies, with `path` in the config."
            )
        return left_out
