"""Ordering a turn's calls, so that only those that just read run at the same time."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

T = TypeVar("T")

MAX_CONCURRENT_CALLS = 16


class Turns:
    """Calls start in their order of arrival: read-only neighbours together, any other alone."""

    def __init__(self) -> None:
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()
        self._free = MAX_CONCURRENT_CALLS

    async def take(self, call: Callable[[], Awaitable[T]], *, read_only: bool) -> T:
        places = 1 if read_only else MAX_CONCURRENT_CALLS
        async with self._queue:
            while self._free < places:
                self._freed.clear()
                await self._freed.wait()
            self._free -= places
        try:
            return await call()
        finally:
            self._free += places
            self._freed.set()
