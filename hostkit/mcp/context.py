"""What the servers of one host share, and what it takes to connect to one of them."""

import asyncio
import sys
from importlib import import_module
from typing import Any, Literal

from attrs import frozen

from hostkit.config.config import Config
from hostkit.config.servers import ServerSettings
from hostkit.tools.elicitation import Elicit

Startup = Literal["cached", "live", "on_demand"]

_CONNECTING = "hostkit.mcp.connecting"


@frozen
class ServerContext:
    """`startup` is `cached`, `live` (wait for every list) or `on_demand` (start what is called)."""

    config: Config
    elicit: Elicit | None = None
    startup: Startup = "cached"


@frozen
class ServerSpec:
    """One server with its final settings. `config` is the host's, or that of the server's user."""

    name: str
    settings: ServerSettings
    config: Config
    # Takes the server's questions that belong to no call.
    elicit: Elicit | None = None
    # A server of the MCP SDK or FastMCP, which runs in this process.
    server_object: Any = None


async def import_sdk() -> None:
    """Import the SDK in a thread, because that takes a second."""
    if not hasattr(sys.modules.get(_CONNECTING), "Connector"):
        await asyncio.to_thread(import_module, _CONNECTING)
