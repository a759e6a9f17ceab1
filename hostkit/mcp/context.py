"""What the servers of one host share."""

import asyncio
from importlib import import_module
from typing import Literal

from hostkit.config.config import Config
from hostkit.mcp.elicitation import Elicit

Startup = Literal["cached", "live", "on_demand"]


class ServerContext:
    """`startup` is `cached`, `live` (wait for every list) or `on_demand` (start what is called)."""

    def __init__(
        self, config: Config, elicit: Elicit | None = None, startup: Startup = "cached"
    ) -> None:
        self.config = config
        self.elicit = elicit
        self.startup = startup
        self._importing = asyncio.Lock()

    async def import_sdk(self) -> None:
        """The SDK takes a second to import, for which the event loop must not stand still."""
        async with self._importing:
            await asyncio.to_thread(import_module, "hostkit.mcp.connecting")
