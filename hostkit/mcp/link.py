"""What every transport gives a connection."""

import asyncio
from collections.abc import Callable
from typing import Any

from attrs import Factory, frozen
from mcp.shared.dispatcher import Dispatcher

from hostkit.mcp.faults import ServerFault


class Loss:
    """The end of a link. Several symptoms follow one cause, so the first to be told is kept."""

    def __init__(self) -> None:
        self.fault: ServerFault | None = None
        self._told = asyncio.Event()

    def __bool__(self) -> bool:
        return self.fault is not None

    def tell(self, fault: ServerFault) -> None:
        if not self:
            self.fault = fault
            self._told.set()

    async def wait(self) -> None:
        await self._told.wait()


@frozen
class Link:
    """An open channel to a server, and how long to await its answer to the version probe."""

    dispatcher: Dispatcher[Any]
    patience: float
    loss: Loss = Factory(Loss)
    last_words: Callable[[], str] = str
