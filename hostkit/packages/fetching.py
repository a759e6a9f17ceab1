"""Where a package comes from: a folder, a git repository, or the one that a marketplace names."""

import os
import re
import subprocess
from pathlib import Path
from tempfile import mkdtemp

from hostkit.config.secrets import Secrets
from hostkit.errors import PackageError
from hostkit.packages.package import MarketplaceEntry
from hostkit.packages.store import PackageSource
from hostkit.runtime.safe_reading import Refused, resolve_inside
from hostkit.skills.findings import quote
from hostkit.text import visible

GIT_SECONDS = 600

_REMOTE_URL = re.compile(r"(https?|ssh|git)://|\w[\w.-]*@\w[\w.-]*:")
_GITHUB_NAME = re.compile(r"(\w[\w-]*/[\w.-]+?)(?:\.git)?")
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}", re.IGNORECASE)
# When hostkit is run from a git hook, these point at the hook's repository.
_GIT_STATE = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
)


def source_of(
    location: str, subfolder: str = ".", ref: str | None = None, plugin: str | None = None
) -> PackageSource:
    """A URL, a bare repository, or any path with a ref is fetched by git. A folder is copied."""
    if _REMOTE_URL.match(location) or location.startswith("file://"):
        return PackageSource(location, subfolder, ref or "HEAD", plugin)
    path = Path(location).absolute()
    if not os.path.isdir(path):  # noqa: PTH112 (Path's own raises on a name that is too long)
        raise PackageError(
            f"{quote(masked(location))} is neither a folder nor a git URL. Check it."
        )
    is_bare = (path / "HEAD").is_file() and (path / "objects").is_dir()
    return PackageSource(str(path), subfolder, ref or ("HEAD" if is_bare else None), plugin)


def source_elsewhere(entry: MarketplaceEntry, marketplace: PackageSource) -> PackageSource:
    """The repository that an entry names, at its pinned commit if it has one."""
    written = entry.fields["source"]
    kind, url = written["source"], written.get("url") or written.get("repo")
    pin, path = written.get("sha") or written.get("commit"), written.get("path") or "."
    ref = pin or written.get("ref") or "HEAD"
    about = f'The marketplace\'s entry for "{entry.name}"'
    if kind not in ("github", "url", "git", "git-subdir"):
        raise PackageError(
            f"{about} has a source of type {visible(quote(kind))}, and hostkit fetches only with "
            "git. Download the package yourself, and install its folder."
        )
    if not all(isinstance(text, str) and text.isprintable() for text in (url, path, ref)):
        raise PackageError(f"{about} needs a `url` or a `repo`, and every field as plain text.")
    if pin and not _COMMIT.fullmatch(pin):
        raise PackageError(f"{about} is pinned to {quote(pin)}, which is no full commit id.")
    if name := _GITHUB_NAME.fullmatch(url):
        url = f"https://github.com/{name[1]}.git"
    elif not _REMOTE_URL.match(url):
        if _REMOTE_URL.match(marketplace.location):
            raise PackageError(f"{about} names {quote(url)}, which is not a remote git URL.")
        if not url.startswith("file://"):
            url = str(Path(marketplace.location, marketplace.subfolder, url))
    return source_of(url, path, ref)


def fetch(source: PackageSource, scratch: Path) -> tuple[Path, str | None]:
    """The source's folder and its commit. A repository is checked out under `scratch`."""
    if source.ref:
        top = Path(mkdtemp(prefix=".checkout-", dir=scratch))
        commit = _check_out(source.location, source.ref, top)
    else:
        top, commit = Path(os.path.realpath(source.location)), None
    return folder_within(top, source.subfolder), commit


def folder_within(top: Path, subfolder: str) -> Path:
    try:
        folder = resolve_inside(top / subfolder, top, "its source")
        if not folder.is_dir():
            raise Refused("is not a folder of the source. Check it.")
    except Refused as error:
        raise PackageError(visible(f"The sub-folder {quote(subfolder)} {error}")) from None
    return folder


def masked(text: str, url: str | None = None) -> str:
    """`text` without the password or token in `url`, which by default is the text itself."""
    secrets = Secrets()
    secrets.learn(url or text)
    return secrets.mask(text)


def _check_out(url: str, ref: str, folder: Path) -> str:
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
                f"git {arguments[0]} failed: {visible(masked(done.stderr, url).strip()[-1000:])}\n"
                "Check the URL, and that the ref is a branch, a tag or a full commit id."
            )
        return done.stdout.strip()

    git("init", "--quiet", "--template=")
    git("fetch", "--quiet", "--depth=1", "--", url, ref)
    git("checkout", "--quiet", "--detach", "FETCH_HEAD")
    return git("rev-parse", "HEAD")
