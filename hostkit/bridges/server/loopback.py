"""Running the HTTP endpoint in this process, for clients on this machine."""

import asyncio
import socket
from contextlib import AbstractContextManager, AsyncExitStack, nullcontext

import uvicorn

from hostkit.bridges.server.http import PATH, Endpoint
from hostkit.bridges.server.pending import FLUSH_SECONDS
from hostkit.errors import HostkitError
from hostkit.host import Host

_ADDRESS = "127.0.0.1"


class _Uvicorn(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Signals are the caller's. Uvicorn's handler would cut the streams of running calls."""
        return nullcontext()


class LoopbackServer:
    """Takes its port at once, so that a port in use is known before any extension starts.

    As there is one process, handshake-era clients get sessions, and so questions and changes.
    """

    def __init__(self, host: Host, port: int, token: str | None, *, watch: bool) -> None:
        self._host = host
        self._endpoint = Endpoint(host, token, watch=watch, sessions=True)
        try:
            self._socket = socket.create_server((_ADDRESS, port))
        except OSError as error:
            raise HostkitError(f"port {port} cannot be used: {error.strerror}.") from None
        self.url = f"http://{_ADDRESS}:{self._socket.getsockname()[1]}{PATH}"

    async def serve(self) -> None:
        """Open the host and serve until cancelled. Running calls then finish and are answered."""
        endpoint = self._endpoint
        server = _Uvicorn(
            uvicorn.Config(
                endpoint.app(), lifespan="off", ws="none", log_config=None, access_log=False
            )
        )
        async with self._host, AsyncExitStack() as sessions:
            await sessions.enter_async_context(endpoint.transport.run())
            serving = asyncio.create_task(server.serve([self._socket]))
            try:
                await asyncio.shield(serving)
            finally:
                server.should_exit = True
                endpoint.server.end_subscriptions()
                await self._host.close()
                await endpoint.posts.answered(FLUSH_SECONDS)
                # This ends the streams that sessions hold open, which uvicorn is waiting for.
                await sessions.aclose()
                await asyncio.wait([serving], timeout=FLUSH_SECONDS)
