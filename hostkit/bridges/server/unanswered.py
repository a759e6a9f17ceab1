"""Requests that have yet to be answered, for a server that is stopping to wait for."""

import asyncio
from collections.abc import Hashable
from contextlib import suppress

# How long answers that are ready get to reach their clients.
FLUSH_SECONDS = 2


class Unanswered:
    def __init__(self) -> None:
        self._requests: set[Hashable] = set()
        self._none = asyncio.Event()
        self._none.set()

    def add(self, request: Hashable) -> None:
        self._requests.add(request)
        self._none.clear()

    def discard(self, request: Hashable) -> None:
        self._requests.discard(request)
        if not self._requests:
            self._none.set()

    async def answered(self, seconds: float) -> None:
        """Wait until none is left, or until the time is up."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._none.wait()
