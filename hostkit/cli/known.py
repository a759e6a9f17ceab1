"""The names that commands have seen, for the shell to complete.

A tool's name is known only once its plugin or server has run, and the Tab key must run nothing
and read no project's files. So each command that opens a host leaves its names in the cache.
"""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from zlib import crc32

import click

from hostkit import Folders, StorageError, StoredFile

if TYPE_CHECKING:
    from hostkit import Host

# A shell inserts a completion unquoted, so only names that need no quotes are offered.
_PLAIN_WORD = re.compile(r"\w[\w.:/@-]*", re.ASCII)


def remember(host: "Host") -> None:
    extensions = host.extensions()
    names = {
        "tools": [tool.name for tool in host.tools()],
        "skills": [skill.name for skill in host.skills()],
        "commands": [command.name for command in host.commands()],
        "extensions": [one.id for one in extensions],
        "servers": [one.name for one in extensions if one.kind == "mcp"],
    }
    file = _file(host.config.folders, host.config.path)
    if _read(file) != names:
        with suppress(StorageError):
            file.write(names)


def known(kind: str) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    """A `shell_complete` for one kind of name."""

    def complete(context: click.Context, _: click.Parameter, start: str) -> list[str]:
        folders = Folders.of(context.meta.get("host_name", "hostkit"), os.environ)
        config = Path(context.meta.get("config", "hostkit.toml")).expanduser()
        names = _read(_file(folders, config)) or _read(_file(folders, None))
        return completions(names.get(kind, ()), start)

    return complete


def completions(names: Iterable[str], start: str) -> list[str]:
    return [name for name in names if name.startswith(start) and _PLAIN_WORD.fullmatch(name)]


def _file(folders: Folders, config: Path | None) -> StoredFile:
    key = crc32(os.fsencode(os.path.realpath(config))) if config else 0
    return StoredFile(folders.cache / "completion" / f"{key:08x}.json")


def _read(file: StoredFile) -> dict[str, list[str]]:
    try:
        return file.read()
    except StorageError:
        return {}
