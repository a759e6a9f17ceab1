"""What the servers of one host share."""

import asyncio
from importlib import import_module
from typing import Literal

from attrs import Factory, frozen

from hostkit.config.config import Config
from hostkit.tools.elicitation import Elicit

Startup = Literal["cached", "live", "on_demand"]


@frozen
class ServerContext:
    """`startup` is `cached`, `live` (wait for every list) or `on_demand` (start what is called)."""

    config: Config
    elicit: Elicit | None = None
    startup: Startup = "cached"
    _importing: asyncio.Lock = Factory(asyncio.Lock)

    async def import_sdk(self) -> None:
        """The SDK takes a second to import, for which the event loop must not stand still."""
        async with self._importing:
            await asyncio.to_thread(import_module, "hostkit.mcp.connecting")
