"""Knows which links a base folder holds, so that a call needs one `stat` and not one for each word.

A listing is used again only while that `stat` proves the folder unchanged. This takes a file system
that stamps a folder whenever a name in it changes. On any other, each word is looked up.
"""

# ruff: noqa: PTH116

import os
import sys
import time
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from hostkit.permissions.paths import folded, is_link, working_folder

# In a folder with more than these, it is quicker to look up each word.
MAX_ENTRIES = 2000
MAX_LINKS = 32

_STAMPING_FILE_SYSTEMS = {"ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay"}
# Two changes within one tick of the file system's clock get the same stamp, so a listing is kept
# only once that tick is over. It lasts at most 10 ms, or a second if stamps have no fraction.
_TICK_NS, _WHOLE_TICK_NS = 50_000_000, 2_000_000_000
_KEPT = 256


class BaseFolder(NamedTuple):
    """A folder on which relative paths are based, as it is at this moment.

    `prefix` goes before a name to look it up. `links` are the `folded` names of the links in it,
    or None if they are not known. Where they are, `folders` are the names that a path can go into.
    """

    path: str
    prefix: str
    links: tuple[str, ...] | None = None
    folders: frozenset[str] = frozenset()


_listed: dict[str, tuple[tuple[int, int, int], BaseFolder]] = {}


def look_at(folder: str) -> BaseFolder:
    """`folder` is absolute, or is `os.curdir`, whose `path` is empty once it has been removed."""
    try:
        status = os.stat(folder)
    except OSError:
        return _unlisted(folder)
    stamp = (status.st_dev, status.st_ino, status.st_ctime_ns)
    if (known := _listed.get(folder)) and known[0] == stamp:
        return known[1]
    found = _unlisted(folder)
    tick = _TICK_NS if status.st_ctime_ns % 10**9 else _WHOLE_TICK_NS
    if time.time_ns() - status.st_ctime_ns > tick and _stamps_folders(status.st_dev):
        found = listed(found, MAX_ENTRIES)
        if len(_listed) >= _KEPT:
            _listed.clear()
        with suppress(OSError):  # Another thread may have changed the working folder meanwhile.
            if os.path.samestat(status, os.stat(folder)):
                _listed[folder] = stamp, found
    return found


def listed(base: BaseFolder, limit: int) -> BaseFolder:
    """The folder with its `links`, if it can be read and has at most `limit` entries."""
    try:
        with os.scandir(base.prefix or os.curdir) as found:
            entries = list(islice(found, limit + 1))
        folders = [e.name for e in entries if not e.is_file(follow_symlinks=False)]
    except OSError:
        return base
    # A listing does not tell a junction from a plain folder.
    links = [e.name for e in entries if e.is_symlink() or (os.name == "nt" and is_link(e.path))]
    # A name with a line break is rare, and without one no document's first lines can be a name.
    if len(entries) > limit or len(links) > MAX_LINKS or any("\n" in e.name for e in entries):
        return base
    inside = frozenset(map(folded, (os.curdir, os.pardir, *folders)))
    return base._replace(links=tuple(map(folded, links)), folders=inside)


def _unlisted(folder: str) -> BaseFolder:
    if folder == os.curdir:
        return BaseFolder(working_folder() or "", "")
    return BaseFolder(folder, folder.rstrip(os.sep) + os.sep)


@cache
def _stamps_folders(device: int) -> bool:
    """Whether a device has a local Linux file system that is known to stamp its folders."""
    if sys.platform != "linux":
        return False
    try:
        mounts = Path("/proc/self/mountinfo").read_bytes().decode(errors="replace").split("\n")
    except OSError:
        return False
    number = f"{os.major(device)}:{os.minor(device)}"
    own = (line for line in mounts if line.split(" ")[2:3] == [number])
    kinds = {line.partition(" - ")[2].partition(" ")[0] for line in own}
    return bool(kinds) and kinds <= _STAMPING_FILE_SYSTEMS
