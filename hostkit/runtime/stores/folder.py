"""The default store: JSON files in the data folder, for the processes of one machine."""

import asyncio
import json
import time
from collections.abc import Callable, Iterable
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

from hostkit.runtime.storage import StoredFile
from hostkit.runtime.stores.base import Store, as_json

T = TypeVar("T")
Table = dict[str, Any]

# Records are spread over this many files, so that a write rewrites only a few of them.
_RECORD_FILES = 256
_CACHED_TABLES = 256
# File times are coarse: a file younger than this could change again and look the same.
_SETTLE_SECONDS = 2


class FolderStore(Store):
    """The table "a/name" is the file `a/name.json`, which holds it under the key "name"."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._cached = lru_cache(_CACHED_TABLES)(lambda path, stamp: _read(path))

    async def items(self, table: str) -> Table:
        return deepcopy(self._current(table))

    async def put(self, table: str, key: str, value: Any) -> None:
        entry = {key: json.loads(as_json(value))}
        await self._edit(table, lambda entries: entries.update(entry))

    async def remove(self, table: str, keys: Iterable[str]) -> None:
        if present := self._current(table).keys() & keys:
            await self._edit(table, lambda entries: [entries.pop(key, None) for key in present])

    async def record(self, key: str) -> str | None:
        table = _records_of(key)
        return _live(self._current(table).get(key), self._path(table))

    async def compare_and_set(
        self, key: str, expected: str | None, value: str | None, seconds: float | None
    ) -> bool:
        table = _records_of(key)
        path = self._path(table)

        def swap(records: Table) -> bool:
            for expired in [name for name in records if _live(records[name], path) is None]:
                del records[expired]
            if records.get(key, {}).get("value") != expected:
                return False
            if value is None:
                records.pop(key, None)
            else:
                until = None if seconds is None else time.time() + seconds
                records[key] = {"value": value, "until": until}
            return True

        return await self._edit(table, swap)

    async def close(self) -> None:
        self._cached.cache_clear()

    def _path(self, table: str) -> Path:
        return self._folder / f"{table}.json"

    def _current(self, table: str) -> Table:
        """The table as it is on disk, parsed again only if its file has changed."""
        path = self._path(table)
        try:
            found = path.stat()
        except OSError:
            return _read(path)
        if time.time() - found.st_mtime < _SETTLE_SECONDS:
            return _read(path)
        return self._cached(path, (found.st_ino, found.st_size, found.st_mtime, found.st_ctime))

    async def _edit(self, table: str, change: Callable[[Table], T]) -> T:
        path = self._path(table)

        def edit() -> T:
            with StoredFile(path).edit() as data:
                return change(_table_in(data, path))

        # Waiting for the lock and for the disk must not hold up the event loop.
        return await asyncio.to_thread(edit)


def _read(path: Path) -> Table:
    return _table_in(StoredFile(path).read(), path)


def _table_in(data: dict[str, Any], path: Path) -> Table:
    table = data.setdefault(path.stem, {})
    if not isinstance(table, dict):
        raise StoredFile(path).damaged(f'"{path.stem}" must be a table.')
    return table


def _records_of(key: str) -> str:
    return f"records/{crc32(ascii(key).encode()) % _RECORD_FILES:02x}"


def _live(record: Any, path: Path) -> str | None:
    """The value of a record that exists and has not expired."""
    match record:
        case None:
            return None
        case {"value": str(value), "until": None | int() | float() as until}:
            return value if until is None or time.time() < until else None
    raise StoredFile(path).damaged("a record must have a value and a time.")
