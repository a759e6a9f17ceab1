"""Works out which files a string may point at, and matches them against path patterns.

Tools differ: some expand `~`, and some drop `..` before they follow links while others do it
afterwards. So one string has several readings. An allow rule must hold for all the likely ones,
and a deny rule applies if it holds for any.
"""

# ruff: noqa: PTH109, PTH111, PTH117, PTH118, PTH119, PTH120
# Every call comes through here, and strings are several times faster than Path objects.

import os
import re
import stat
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from hostkit.permissions.clues import END_OF_NAME
from hostkit.permissions.wildcards import Test, glob, has_wildcard, matches_sequence
from hostkit.runtime.scanner import Scanner

# Windows takes the longest paths of any system. A tool can shorten a longer one by resolving it.
LONGEST_PATH = 32_767
LONGEST_NAME = 255
# The most work that resolving one path may take. Past it, the only reading is `UNKNOWN_FILE`.
MAX_STEPS = 500_000
MAX_LOOKUPS = 10_000
UNKNOWN_FILE = "?"
QUOTES = "'\""

_BLOCK = 4096
_CAN_PROBE_LINKS = os.access in os.supports_follow_symlinks
_STEPS_UP = Scanner(["/..", "\\.."])
_FILE_URL = re.compile(r"file:(?://[^/]*)?(/[^?#]*)", re.IGNORECASE)
_FOLDER_VARIABLE = re.compile(r"\$(?:HOME|PWD|\{(?:HOME|PWD)\})(?![^/])")
_WINDOWS_VARIABLE = re.compile(r"%(\w+)%|\$env:(\w+)", re.IGNORECASE)
# A drive as `//?/C:`, `//./C:`, or the `/c/` of Git Bash.
_WINDOWS_DRIVE = re.compile(r"(?://[?.])?/([A-Za-z])(?::|(?=/))")
# A URL, a variable or padding: a tool may well take it for something other than a plain path.
_AMBIGUOUS_START = re.compile(r"""[A-Za-z][\w+.-]++:|[\s'"$%]|\Z""")
# Windows drops a name's final dots, and a path's final spaces. `name::$DATA` is the file itself.
_WINDOWS_ENDING = re.compile(r"(?<=[^./\\ ])(?:\.*+::\$\w++|\.++|[. ]++\Z)(?![^/\\])")
_OVERLONG_NAME = re.compile(rf"(?<![^/\\])[^/\\]{{{LONGEST_NAME + 1}}}")
# A line break with more than padding after it, and the rest of the name that it is in.
_BROKEN_NAME = re.compile(rf"""\n[ \t'"]*+[^\s/\\'"][^/\\]{{0,{LONGEST_NAME}}}+""")


class _TooMuchWork(Exception):
    """Resolving a path would pass `MAX_STEPS` or `MAX_LOOKUPS`."""


def exists(path: str) -> bool:
    """Whether anything has this name, a broken link included."""
    if not _CAN_PROBE_LINKS:
        return not _is_remote(path) and os.path.lexists(path)
    try:
        return os.access(path, os.F_OK, follow_symlinks=False)
    except ValueError:
        return False


def is_link(path: str) -> bool | None:
    """Whether this is a symbolic link or a Windows junction. None if nothing has this name."""
    if os.name == "nt" and _is_remote(path):
        return None
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return None
    return stat.S_ISLNK(status.st_mode) or (os.name == "nt" and _is_alias(path, status))


def _is_remote(path: str) -> bool:
    """Whether a path is on a network share or a device, other than that of the working folder.

    Such a path is never looked up, because Windows would sign in to whatever server it names.
    """
    drive = os.path.splitdrive(path)[0].lower()
    return len(drive) > 2 and drive != os.path.splitdrive(working_folder() or "")[0].lower()


def _is_alias(path: str, status: os.stat_result) -> bool:
    """A junction, or a short name such as `ENV~1`, leads to another name just as a link does."""
    return bool(getattr(status, "st_reparse_tag", 0)) or "~" in os.path.basename(path)


def working_folder() -> str | None:
    """The current folder, or None if it has been removed."""
    try:
        return os.getcwd()
    except OSError:
        return None


def folded(path: str) -> str:
    """A path as the most forgiving file system compares it."""
    return unicodedata.normalize("NFC", path).casefold().replace(os.sep, "/")


def follow_links(path: str) -> str:
    """`realpath` for an absolute path, in linear time, and for text that is no valid path too."""
    # On POSIX the working folder is known by its real path, so it holds no link to look for.
    if os.name == "posix" and (here := working_folder()) and path.startswith(f"{here}/"):
        return _walk(here, path[len(here) :], _real_child)
    return _walk(*_split_root(path), _real_child)


def _normalized(path: str) -> str:
    """`normpath` for an absolute path of any length."""
    if len(path) <= LONGEST_PATH:
        return os.path.normpath(path)
    return _walk(*_split_root(path), lambda folder, name: None)


def _split_root(path: str) -> tuple[str, str]:
    drive, rest = os.path.splitdrive(path)
    return drive + os.sep, rest


def _real_child(folder: str, name: str) -> str | None:
    child = folder.rstrip(os.sep) + os.sep + name
    linked = is_link(child)
    return None if linked is None else os.path.realpath(child) if linked else child


def _walk(folder: str, path: str, child: Callable[[str, str], str | None]) -> str:
    """Follow a path from a folder. `child` says where a name leads, or None if it is missing."""
    path = path.replace(os.sep, "/")
    missing: list[str] = []
    if len(path) <= _BLOCK:
        folder = _take_steps(folder, missing, path, child)
    else:
        folder, missing = _walk_in_blocks(folder, path, child)
    return os.sep.join([folder.rstrip(os.sep), *missing]) if missing else folder


def _take_steps(
    folder: str, missing: list[str], path: str, child: Callable[[str, str], str | None]
) -> str:
    """Return the last folder that exists. The names below it are left in `missing`."""
    for name in path.split("/"):
        if name == "..":
            if missing:
                missing.pop()
            else:
                folder = os.path.dirname(folder)
        elif name and name != ".":
            if not missing and (found := child(folder, name)):
                folder = found
            else:
                missing.append(name)
    return folder


def _walk_in_blocks(
    folder: str, path: str, child: Callable[[str, str], str | None]
) -> tuple[str, list[str]]:
    """Walk a very long path without doing any work twice, and only as far as it can matter."""
    look_up, steps_up = cache(child), cache(lambda: path.count("/.."))
    outcomes: dict[tuple[str, ...], list[str]] = {}
    missing: list[str] = []
    steps = -len(path) // 8  # Source code has fewer slashes than this, however long it is.
    for block in _blocks(path):
        key = (block, folder, *missing) if len(missing) < LONGEST_NAME else None
        if key in outcomes:
            folder, *missing = outcomes[key]
            continue
        folder = _take_steps(folder, missing, block, look_up)
        if key:
            outcomes[key] = [folder, *missing]
        elif len(missing) > LONGEST_PATH + steps_up():
            break  # It ends too deep to be a file, whatever follows.
        steps += block.count("/")
        if steps > MAX_STEPS or look_up.cache_info().currsize > MAX_LOOKUPS:
            raise _TooMuchWork
    return folder, missing


def _blocks(path: str) -> Iterator[str]:
    start = 0
    while (end := path.find("/", start + _BLOCK)) >= 0:
        yield path[start:end]
        start = end
    yield path[start:]


def likely_files(text: str, base: str | None) -> set[str]:
    """The readings that an allow rule must hold for. There are none if the text is ambiguous."""
    text = _from_url(text)
    unusual = "\0\n\\" if os.sep == "/" else "\0\n"
    if _AMBIGUOUS_START.match(text) or text[-1].isspace() or any(c in text for c in unusual):
        return set()
    path = os.path.join(base or "", _expand_home(text))
    try:
        return set(map(follow_links, {path, _normalized(path)})) if os.path.isabs(path) else set()
    except _TooMuchWork:
        return set()


def possible_files(text: str, bases: Sequence[str]) -> set[str]:
    """The readings that the guard and deny rules are tried on, with links followed and not."""
    try:
        if start := document_start(text):
            files = _readings(start, bases)
            if not any(map(exists, files)):
                return files
        return _readings(text, bases)
    except _TooMuchWork:
        return {UNKNOWN_FILE}


def _readings(text: str, bases: Sequence[str]) -> set[str]:
    paths = {os.path.join(base, spelling) for spelling in spellings(text) for base in bases}
    plain = set(map(_normalized, paths))
    plain |= {_WINDOWS_ENDING.sub("", path) for path in plain if len(path) <= LONGEST_PATH}
    return plain | set(map(follow_links, paths | plain))


def spellings(text: str) -> set[str]:
    """The text, and what it becomes in a tool that trims it, expands it or takes `\\` for `/`."""
    tidy = _from_url(text.partition("\0")[0].strip().strip(QUOTES))
    if os.name == "nt":
        tidy = _windows_spelling(tidy)
    if variable := _FOLDER_VARIABLE.match(tidy):
        tidy = ("~" if "HOME" in variable[0] else ".") + tidy[variable.end() :]
    return {text, _expand_home(tidy), _expand_home(tidy.replace("\\", "/"))}


def _windows_spelling(text: str) -> str:
    """The text with forward slashes, a plain drive, and the variable at its start expanded."""
    if variable := _WINDOWS_VARIABLE.match(text):
        name = (variable[1] or variable[2]).upper()
        text = ("." if name == "CD" else os.environ.get(name, variable[0])) + text[variable.end() :]
    text = text.replace("\\", "/")
    return f"{drive[1]}:{text[drive.end() :]}" if (drive := _WINDOWS_DRIVE.match(text)) else text


def document_start(text: str) -> str | None:
    """For a long text, its start up to a name that is overlong or holds a line break.

    No later `..` takes that name back. So unless it exists, the rest of the text changes nothing,
    and a document costs about as much to check as a short path.
    """
    if len(text) <= LONGEST_NAME:
        return None
    padded = text.lstrip().lstrip(QUOTES)
    if _FILE_URL.match(padded):  # It can spell `..` in other ways.
        return None
    start = len(text) - len(padded)
    if _STEPS_UP.may_find(text):
        start = max(start, *map(text.rfind, _STEPS_UP.words))
    end = len(text.rstrip().rstrip(QUOTES + ". "))
    name = _BROKEN_NAME.search(text, start, end) if "\n" in text else None
    name = name or _OVERLONG_NAME.search(text, start, min(end, start + LONGEST_PATH))
    return text[: name.end()] if name else None


def _from_url(text: str) -> str:
    if not (url := _FILE_URL.fullmatch(text)):
        return text
    path = unquote(url[1])
    return path[1:] if os.name == "nt" and path[2:3] == ":" else path


def _expand_home(text: str) -> str:
    try:
        return os.path.expanduser(text)
    except ValueError:
        return text


def places(path: str, real: str | None = None) -> set[str]:
    """Where a file or folder is said to be and where it really is, folded and ending in `/`."""
    found = {os.path.normpath(path), real or follow_links(path)}
    return {folded(place).rstrip("/") + "/" for place in found}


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
        literals = re.split(r"\[.*\]|[*?/]", folded("/".join(parts[fixed:])))
        self._literal = max(literals, key=len)

    def allows(self, files: set[str]) -> bool:
        """Whether every one of these files matches."""
        root = follow_links(self._root).replace(os.sep, "/").rstrip("/") + "/"
        paths = (file.replace(os.sep, "/") for file in files)
        if os.name == "nt":  # The part before the first wildcard may be in any case.
            root = root.lower()
            paths = (path[: len(root)].lower() + path[len(root) :] for path in paths)
        return bool(files) and all(_matches(root, self._strict, path) for path in paths)

    def catches(self, files: set[str]) -> bool:
        """Whether one of these files matches, or lies inside a match, however it is spelled."""
        paths = set(map(folded, files))
        return UNKNOWN_FILE in files or any(
            _matches(root, self._loose, path) for root in self._roots() for path in paths
        )

    def ends_like(self, texts: Iterable[str]) -> bool:
        """Whether a relative path would be caught if it were based on some other folder."""
        starts = (document_start(text) or text for text in texts)
        paths = (path for text in starts if len(text) <= LONGEST_PATH for path in spellings(text))
        relative = (folded(os.path.normpath(path)) for path in paths if not os.path.isabs(path))
        endings = {re.sub(r"\A(?:\.\./)++", "", path) for path in relative}
        return any(
            _matches(root, self._loose, root[: slash.end()] + ending)
            for root in self._roots()
            for slash in re.finditer("/(?=.)", root)
            for ending in endings
        )

    def real_root(self) -> str:
        """Where the part before the first wildcard leads at this moment."""
        return "" if self._anywhere else follow_links(self._root)

    def clues(self, real_root: str, bases: Sequence[str]) -> Iterator[str]:
        """Words for a `Sieve`: a path that this catches spells one, unless it goes through a link.

        `bases` are the `places` from which a relative path starts. They may supply a word.
        """
        for root in self._roots(real_root):
            if not any(base.startswith(root) for base in bases):
                yield root.split("/")[-2] + END_OF_NAME
            else:
                yield "" if any(self._literal in base for base in bases) else self._literal

    def _roots(self, real_root: str | None = None) -> set[str]:
        return {""} if self._anywhere else places(self._root, real_root)


def _segment_tests(parts: Sequence[str]) -> list[Test[str] | None]:
    return [None if part == "**" else glob(part) for part in parts]


def _matches(root: str, tests: Sequence[Test[str] | None], path: str) -> bool:
    if not f"{path}/".startswith(root):
        return False
    return matches_sequence(tests, filter(None, path[len(root) :].split("/")))
