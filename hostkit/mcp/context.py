"""What the servers of one host share, and what it takes to connect to one of them."""

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

from attrs import frozen

from hostkit.config.config import Config
from hostkit.tools.elicitation import Elicit

if TYPE_CHECKING:
    from hostkit.config.servers import ServerSettings
    from hostkit.runtime.store import Store

Startup = Literal["cached", "live", "on_demand"]

_CONNECTOR = "hostkit.mcp.connector"


@frozen
class ServerContext:
    """What every server gets from its host.

    `startup` is `cached` (offer the last list while connecting), `live` (wait for every list) or
    `on_demand` (connect on the first call).
    """

    config: Config
    elicit: Elicit | None = None
    startup: Startup = "cached"
    store: "Store | None" = None


@frozen
class ServerSpec:
    """One server with its final settings. `config` is the host's, or that of the server's user."""

    name: str
    settings: "ServerSettings"
    config: Config
    # Takes the server's questions that belong to no call.
    elicit: Elicit | None = None
    # Keeps its tokens, in place of the data folder.
    store: "Store | None" = None
    # A server of the MCP SDK or FastMCP, which runs in this process.
    server_object: Any = None


async def import_sdk() -> None:
    """Import the SDK, which takes a second, in a thread and in turn with plugins' imports."""
    from hostkit.runtime import imports

    if not imports.is_imported(_CONNECTOR):
        async with imports.turn():
            await imports.run_import(partial(import_module, _CONNECTOR), "mcp")
