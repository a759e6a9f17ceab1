"""What the user has accepted: the lock file's definitions, and releases from the screen."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from attrs import Factory, asdict, define

from hostkit.catalog.screening.characters import is_clean
from hostkit.config.config import Config
from hostkit.errors import StorageError
from hostkit.runtime.storage import StoredFile, write_atomic

LOCK_NAME = "hostkit.lock"
_HOW_TO_PIN = "Review it with `hostkit lock --check`; accept it with `hostkit lock`."
_HOW_TO_PIN_FOR_USERS = "Its server runs for each user, so pin it with `host.admin.lock(user=...)`."
DefinitionJson = dict[str, Any]


@define
class ServerPins:
    """What one MCP server shows a model. Tools are keyed by the server's own names."""

    instructions: str = ""
    tools: dict[str, DefinitionJson] = Factory(dict)

    def add(self, definition: DefinitionJson) -> None:
        if "instructions" in definition:
            self.instructions = definition["instructions"]
        else:
            self.tools[definition["name"]] = definition

    def holds(self, definition: DefinitionJson) -> bool | None:
        """Whether this exact definition is pinned; None if nothing is pinned in its place."""
        pinned: DefinitionJson | None
        if "instructions" in definition:
            pinned = {"instructions": self.instructions} if self.instructions else None
        else:
            pinned = self.tools.get(definition["name"])
        if pinned is None:
            return None
        # Compared as JSON, because in Python 1 equals True.
        return json.dumps(pinned, sort_keys=True) == json.dumps(definition, sort_keys=True)


Pins = dict[str, ServerPins]


class Lock:
    """The `hostkit.lock` beside a config file."""

    def __init__(self, config: Config) -> None:
        self.path = config.base / LOCK_NAME
        self._file = StoredFile(self.path)
        self._applies = config.path is not None
        self._advice = _HOW_TO_PIN if config.user is None else _HOW_TO_PIN_FOR_USERS
        self._cached: tuple[object, Pins | StorageError] | None = None

    @property
    def present(self) -> bool:
        return self._applies and os.path.lexists(self.path)

    def read(self) -> Pins:
        """The pins by extension id. The file is parsed again only when it has changed."""
        stamp = _stamp(self.path)
        if self._cached is None or self._cached[0] != stamp:
            self._cached = stamp, self._parse()
        if isinstance(pins := self._cached[1], StorageError):
            raise StorageError(str(pins))
        return pins

    def write(self, pins: Pins) -> None:
        servers = {source: asdict(server) for source, server in pins.items()}
        text = reviewable({"version": self._file.version, "servers": servers})
        write_atomic(self.path, f"{text}\n".encode(), mode=0o666)

    def objection(self, source: str, forms: Iterable[DefinitionJson]) -> str | None:
        """Why a server's tool or instructions may not be offered, unless one form is pinned."""
        try:
            server = self.read().get(source) or ServerPins()
        except StorageError as error:
            return f"the lock file cannot be used: {error}"
        problem = "is new, and not in"
        for held in map(server.holds, forms):
            if held:
                return None
            if held is not None:
                problem = "has changed since it was pinned in"
        return f"it {problem} {self.path}. {self._advice}"

    def _parse(self) -> Pins | StorageError:
        try:
            return self._file.table(self._file.read(), "servers", Pins)
        except StorageError as error:
            return error


class Releases:
    """The definitions that the user let past the screen, by fingerprint."""

    def __init__(self, config: Config) -> None:
        self._file = StoredFile(config.folders.data / "releases.json")

    def read(self) -> dict[str, str]:
        """The name under which each fingerprint was released."""
        return self._released(self._file.read())

    def add(self, fingerprint: str, name: str) -> None:
        with self._file.edit() as data:
            data["released"] = self._released(data) | {fingerprint: name}

    def revoke(self, name: str) -> bool:
        """Remove every release with this name, and say whether there was one."""
        with self._file.edit() as data:
            before = self._released(data)
            data["released"] = {key: value for key, value in before.items() if value != name}
        return name in before.values()

    def _released(self, data: Mapping[str, Any]) -> dict[str, str]:
        return self._file.table(data, "released", dict[str, str])


def reviewable(data: object) -> str:
    """JSON that makes a stable diff, in which any script is readable and nothing is invisible."""
    text = json.dumps(data, indent=2, sort_keys=True, ensure_ascii=False)
    unseen = (char for char in set(text) - {"\n"} if not (char.isprintable() and is_clean(char)))
    return text.translate({ord(char): json.dumps(char)[1:-1] for char in unseen})


def _stamp(path: Path) -> object:
    """A value that changes whenever the file does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
