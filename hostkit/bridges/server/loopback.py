"""Running the HTTP endpoint in this process, for clients on this machine."""

import asyncio
import socket
from contextlib import AbstractContextManager, AsyncExitStack, nullcontext

import uvicorn
from starlette.routing import Route, Router

from hostkit import Host, HostkitError
from hostkit.bridges.server.http import PATH, Endpoint
from hostkit.bridges.server.unanswered import FLUSH_SECONDS

_ADDRESS = "127.0.0.1"


class _Uvicorn(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Leave signals to the caller, as uvicorn's handler would cut off running calls."""
        return nullcontext()


class LoopbackServer:
    """Binds its port at once, so that a port in use is reported before any extension starts.

    It is a single process, so it can give handshake-era clients sessions.
    """

    def __init__(self, host: Host, port: int, token: str | None, *, watch: bool) -> None:
        self._host = host
        self._endpoint = Endpoint(host, token, watch=watch, sessions=True)
        try:
            self._socket = socket.create_server((_ADDRESS, port))
        except OSError as error:
            raise HostkitError(f"port {port} cannot be used: {error.strerror}.") from None
        # Connections inherit this. asyncio does not set it on a socket made in this way, and each
        # reply's body would wait 40 ms for its headers to be acknowledged.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://{_ADDRESS}:{self._socket.getsockname()[1]}{PATH}"

    async def serve(self) -> None:
        """Open the host and serve until cancelled. Running calls then finish and are answered."""
        endpoint = self._endpoint
        server = _Uvicorn(
            uvicorn.Config(
                Router([Route(PATH, endpoint)]),
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
            )
        )
        async with self._host, AsyncExitStack() as sessions:
            await sessions.enter_async_context(endpoint.transport.run())
            serving = asyncio.create_task(server.serve([self._socket]))
            try:
                await asyncio.shield(serving)
            finally:
                server.should_exit = True
                endpoint.server.stop_waiting()
                await endpoint.server.end_conversations()
                await self._host.close()
                await endpoint.posts.answered(FLUSH_SECONDS)
                # This ends the streams that sessions hold open, which uvicorn is waiting for.
                await sessions.aclose()
                await asyncio.wait([serving], timeout=FLUSH_SECONDS)
