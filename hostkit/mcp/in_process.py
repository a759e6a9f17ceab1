"""The transport for a server object of the MCP SDK or FastMCP, which runs in this process."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from typing import Any, cast

from hostkit.mcp.link import Link
from hostkit.mcp.sdk import InMemoryTransport, JSONRPCDispatcher

_PROBE_SECONDS = 10


@asynccontextmanager
async def open_in_process(server: Any) -> AsyncIterator[Link]:
    """Run the server, with its lifespan, for the length of the block."""
    async with _streams(server) as streams:
        yield Link(JSONRPCDispatcher(*streams), _PROBE_SECONDS)


def _streams(server: Any) -> AbstractAsyncContextManager[Any]:
    if not any(cls.__module__.startswith("fastmcp.") for cls in type(server).__mro__):
        return InMemoryTransport(server)
    from fastmcp.client.transports import FastMCPTransport
    from fastmcp.client.transports.base import TransportOptions

    def bare_streams(read_stream: Any, write_stream: Any) -> AbstractAsyncContextManager[Any]:
        return nullcontext((read_stream, write_stream))

    # FastMCP hands its streams only to a session class, so this stands in for one.
    options = TransportOptions(session_class=cast(Any, bare_streams))
    return FastMCPTransport(server).connect_session(transport_options=options)
