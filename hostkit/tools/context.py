"""What a running tool may know about its call."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

OnProgress = Callable[[float, float | None, str | None], Awaitable[None] | None]

_log = logging.getLogger("hostkit")


class ToolContext:
    """Annotate a parameter with this class to receive it. The model never sees that parameter."""

    def __init__(
        self,
        context: Any = None,
        on_progress: OnProgress | None = None,
        mask: Callable[[str], str] = str,
    ) -> None:
        self.context = context
        self._on_progress = on_progress
        self._mask = mask
        self._loop = asyncio.get_running_loop() if on_progress else None
        self._deliveries: list[asyncio.Task[None]] = []

    @property
    def wants_progress(self) -> bool:
        """Whether anybody listens to `progress`."""
        return self._on_progress is not None

    def progress(
        self, progress: float, total: float | None = None, message: str | None = None
    ) -> None:
        """Tell the caller how far the work is. Safe from any thread."""
        if self._loop:
            # A thread that was abandoned at its deadline may outlive the loop.
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self._queue, progress, total, message)

    async def flush(self) -> None:
        """Wait until the caller has heard every report so far."""
        await asyncio.sleep(0)
        if self._deliveries:
            await self._deliveries[-1]

    def close(self) -> None:
        """Drop the reports that are still to come."""
        self._on_progress = None
        for delivery in self._deliveries:
            delivery.cancel()

    def _queue(self, progress: float, total: float | None, message: str | None) -> None:
        before = self._deliveries[-1] if self._deliveries else None
        delivery = asyncio.create_task(self._deliver(before, progress, total, message))
        self._deliveries.append(delivery)
        delivery.add_done_callback(self._deliveries.remove)

    async def _deliver(
        self,
        before: Awaitable[None] | None,
        progress: float,
        total: float | None,
        message: str | None,
    ) -> None:
        if before:
            await before
        try:
            if self._on_progress:
                outcome = self._on_progress(progress, total, message and self._mask(message))
                if inspect.isawaitable(outcome):
                    await outcome
        except Exception as error:
            _log.warning("on_progress raised %s", self._mask(repr(error)))
