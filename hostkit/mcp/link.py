"""What every transport gives a connection."""

import asyncio
from collections.abc import Callable
from typing import Any

from attrs import Factory, frozen

from hostkit.mcp.faults import ServerFault
from hostkit.mcp.sdk import Dispatcher


class Loss:
    """Whether a link has ended, and why. Later faults follow from the first, which is kept."""

    def __init__(self) -> None:
        self.fault: ServerFault | None = None
        self._ended = asyncio.Event()

    def __bool__(self) -> bool:
        return self.fault is not None

    def record(self, fault: ServerFault) -> None:
        if not self:
            self.fault = fault
            self._ended.set()

    async def wait(self) -> None:
        await self._ended.wait()


@frozen
class Link:
    """An open channel to a server."""

    dispatcher: Dispatcher[Any]
    # How long to wait for an answer to the version probe before sending the older handshake.
    probe_seconds: float
    loss: Loss = Factory(Loss)
    last_words: Callable[[], str] = str
