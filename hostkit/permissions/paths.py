"""Which files a string may point at.

Tools differ: some expand `~`, some drop `..` before they follow links and some after. So a string
has several readings. An allow must hold for all the likely ones, and a deny for any at all.
"""

# ruff: noqa: PTH109, PTH111, PTH117, PTH118, PTH120
# Every call comes through here, and strings are several times faster than Path objects.

import os
import re
import stat
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import unquote

from hostkit.permissions.wildcards import Test, glob, has_wildcard, matches_sequence

# Windows takes the longest paths of any system.
LONGEST_PATH = 32_767

_CAN_PROBE_LINKS = os.access in os.supports_follow_symlinks
_FILE_URL = re.compile(r"file:(?://[^/]*)?(/[^?#]*)", re.IGNORECASE)
_FOLDER_VARIABLE = re.compile(r"\$(?:HOME|PWD|\{(?:HOME|PWD)\})(?![^/])")
# A URL, a variable or padding: a tool may well take it for something other than a plain path.
_AMBIGUOUS = re.compile(r"""\A(?:[A-Za-z][\w+.-]+:|[\s'"$%]|\Z)|\s\Z|[\0\n]""")
_OVERLONG_NAME = re.compile(r"(?:\A|[/\\])[^/\\]{256}")


def exists(path: str) -> bool:
    """Whether anything has this name, a broken link included."""
    if not _CAN_PROBE_LINKS:
        return os.path.lexists(path)
    try:
        return os.access(path, os.F_OK, follow_symlinks=False)
    except ValueError:
        return False


def exists_in(folders: Iterable[str], name: str) -> bool:
    return any(exists(folder + os.sep + name) for folder in folders)


def working_folder() -> str | None:
    try:
        return os.getcwd()
    except OSError:  # It has been removed.
        return None


def follow_links(path: str) -> str:
    """`realpath` for an absolute path, in linear time, and for text that is no valid path too."""
    drive, rest = os.path.splitdrive(path)
    real = drive + os.sep
    # On POSIX the working folder is known by its real path, so it holds no link to look for.
    if os.name == "posix" and (here := working_folder()) and path.startswith(f"{here}/"):
        real, rest = here, path[len(here) :]
    missing: list[str] = []
    for part in rest.replace(os.sep, "/").split("/"):
        if part == "..":
            if missing:
                missing.pop()
            else:
                real = os.path.dirname(real)
        elif part and part != ".":
            if not missing and (child := _real_child(real, part)):
                real = child
            else:
                missing.append(part)
    return os.path.join(real, os.sep.join(missing)) if missing else real


def _real_child(folder: str, name: str) -> str | None:
    child = folder.rstrip(os.sep) + os.sep + name
    try:
        status = os.lstat(child)
    except (OSError, ValueError):
        return None
    # On Windows a junction is a link too.
    linked = stat.S_ISLNK(status.st_mode) or bool(getattr(status, "st_reparse_tag", 0))
    return os.path.realpath(child) if linked else child


def likely_files(text: str, base: str | None) -> set[str]:
    """The readings that an allow must hold for; none if there is no telling."""
    text = _from_url(text)
    if _AMBIGUOUS.search(text) or ("\\" in text and os.sep == "/"):
        return set()
    path = os.path.join(base or "", _expand_home(text))
    if not os.path.isabs(path):
        return set()
    return {follow_links(reading) for reading in {path, os.path.normpath(path)}}


def possible_files(text: str, bases: Iterable[str]) -> set[str]:
    """The readings that a deny is tried on, with links both followed and not."""
    text = _reachable(text)
    tidy = _from_url(text.partition("\0")[0].strip().strip("'\""))
    if variable := _FOLDER_VARIABLE.match(tidy):
        tidy = ("~" if "HOME" in variable[0] else ".") + tidy[variable.end() :]
    spellings = {text, *map(_expand_home, {tidy, tidy.replace("\\", "/")})}
    paths = {os.path.join(base, spelling) for base in set(bases) for spelling in spellings}
    plain = {os.path.normpath(path) for path in paths}
    return plain | {follow_links(path) for path in paths | plain}


def folded(path: str) -> str:
    """A path as the most forgiving file system compares it."""
    return unicodedata.normalize("NFC", path).casefold().replace(os.sep, "/")


def _reachable(text: str) -> str:
    """Cut a document short, at a name that no file can have and that no later `..` takes back.

    Length alone would not do: a tool that resolves links or `..` itself can shrink any path.
    """
    if len(text) <= LONGEST_PATH:
        return text
    padding = len(text) - len(text.lstrip().lstrip("'\""))
    if _FILE_URL.match(text, padding):  # It can spell `..` in other ways.
        return text
    last = text.rfind("..")
    while last > 0 and text[last - 1] not in "/\\":
        last = text.rfind("..", 0, last + 1)
    start = max(padding, last)
    name = _OVERLONG_NAME.search(text[start:])
    return text[: start + name.end()] if name else text


def _from_url(text: str) -> str:
    return unquote(url[1]) if (url := _FILE_URL.fullmatch(text)) else text


def _expand_home(text: str) -> str:
    try:
        return os.path.expanduser(text)
    except ValueError:
        return text


class PathPattern:
    """A folder or file, then wildcards: `*` within one segment, `**` for any number of them."""

    def __init__(self, pattern: str, base: Path) -> None:
        parts = Path(_expand_home(pattern)).parts
        fixed = next((at for at, part in enumerate(parts) if has_wildcard(part)), len(parts))
        if ".." in parts[fixed:]:
            raise ValueError("`..` cannot follow a wildcard")
        self._root = str(base.joinpath(*parts[:fixed]).absolute())
        self._anywhere = parts[:1] == ("**",)
        self._strict = _segment_tests(parts[fixed:])
        self._loose = _segment_tests([*map(folded, parts[fixed:]), "**"])

    def allows(self, files: set[str]) -> bool:
        root = follow_links(self._root).replace(os.sep, "/")
        paths = (file.replace(os.sep, "/") for file in files)
        return bool(files) and all(_matches(root, self._strict, path) for path in paths)

    def catches(self, files: set[str]) -> bool:
        """Also catches what lies inside a match, and other spellings of its name."""
        roots = {""} if self._anywhere else {os.path.normpath(self._root), follow_links(self._root)}
        paths = {folded(file) for file in files}
        return any(_matches(folded(root), self._loose, path) for root in roots for path in paths)


def _segment_tests(parts: Sequence[str]) -> list[Test[str] | None]:
    return [None if part == "**" else glob(part) for part in parts]


def _matches(root: str, tests: Sequence[Test[str] | None], path: str) -> bool:
    prefix = root.rstrip("/") + "/" if root else ""
    if not f"{path}/".startswith(prefix):
        return False
    return matches_sequence(tests, filter(None, path[len(prefix) :].split("/")))
