"""The default store: JSON files in the data folder, for the processes of one machine."""

import asyncio
import json
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

from hostkit.runtime.storage import StoredFile
from hostkit.runtime.store import Store, as_json

T = TypeVar("T")
Table = dict[str, Any]

# Records are spread over this many files, so that a write rewrites only a few of them.
_RECORD_FILES = 256


class FolderStore(Store):
    """The table "a/name" is the file `a/name.json`, which holds it under the key "name"."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def items(self, table: str) -> Table:
        file = self._file(table)
        return _table_in(file.read(), file)

    async def put(self, table: str, key: str, value: Any) -> None:
        entry = {key: json.loads(as_json(value))}
        await self._edit(table, lambda entries: entries.update(entry))

    async def remove(self, table: str, keys: Iterable[str]) -> None:
        if present := (await self.items(table)).keys() & keys:
            await self._edit(table, lambda entries: [entries.pop(key, None) for key in present])

    async def record(self, key: str) -> str | None:
        table = _records_of(key)
        return _live((await self.items(table)).get(key), self._file(table))

    async def compare_and_set(
        self, key: str, expected: str | None, value: str | None, seconds: float | None
    ) -> bool:
        table = _records_of(key)
        file = self._file(table)

        def swap(records: Table) -> bool:
            for expired in [name for name in records if _live(records[name], file) is None]:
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

    def _file(self, table: str) -> StoredFile:
        return StoredFile(self._folder / f"{table}.json")

    async def _edit(self, table: str, change: Callable[[Table], T]) -> T:
        file = self._file(table)

        def edit() -> T:
            with file.edit() as data:
                return change(_table_in(data, file))

        # Waiting for the lock and for the disk must not hold up the event loop.
        return await asyncio.to_thread(edit)


def _table_in(data: dict[str, Any], file: StoredFile) -> Table:
    table = data.setdefault(file.path.stem, {})
    if not isinstance(table, dict):
        raise file.damaged(f'"{file.path.stem}" must be a table.')
    return table


def _records_of(key: str) -> str:
    return f"records/{crc32(ascii(key).encode()) % _RECORD_FILES:02x}"


def _live(record: Any, file: StoredFile) -> str | None:
    """The value of a record that exists and has not expired."""
    match record:
        case None:
            return None
        case {"value": str(value), "until": None | int() | float() as until}:
            return value if until is None or time.time() < until else None
    raise file.damaged("a record must have a value and a time.")
