"""Opening a connection: choosing the transport, and agreeing on a protocol version."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial

from mcp.client.oauth import OAuthError
from mcp.client.session import ClientSession
from mcp.shared.exceptions import MCPError
from mcp_types import UNSUPPORTED_PROTOCOL_VERSION, DiscoverResult, InitializeResult

from hostkit.config.config import Config
from hostkit.config.servers import ServerSettings
from hostkit.mcp.connection import Connection
from hostkit.mcp.diagnosis import diagnose, innermost
from hostkit.mcp.faults import LoginNeeded, ServerFault
from hostkit.mcp.http import BadReply, open_http, open_sse
from hostkit.mcp.link import Link
from hostkit.mcp.listing import Listing
from hostkit.mcp.oauth import auth_to_send
from hostkit.mcp.sdk_logs import masked_sdk_logs
from hostkit.mcp.stdio import open_stdio
from hostkit.tools.elicitation import Elicit

Transport = Callable[[], AbstractAsyncContextManager[Link]]


class Connector:
    """Makes one connection to a server, in the task that is to hold it."""

    def __init__(
        self, name: str, settings: ServerSettings, config: Config, elicit: Elicit | None
    ) -> None:
        self._name = name
        self._settings = settings
        self._config = config
        self._elicit = elicit
        self._link: Link | None = None
        self._agreed = False

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[tuple[Connection, Listing]]:
        """A connection and its first listing, within `connect_timeout`. Raises `ServerFault`."""
        seconds = self._settings.connect_timeout
        try:
            with masked_sdk_logs(self._config.secrets):
                async with asyncio.timeout(seconds) as deadline, self._open_somehow() as connection:
                    listing = await connection.listing()
                    deadline.reschedule(None)
                    yield connection, listing
        except TimeoutError:
            cause = f'did not answer within {seconds:g} s. If it is slow, raise "connect_timeout"'
            raise ServerFault(cause, self._link.last_words() if self._link else "") from None
        except Exception as error:
            raise diagnose(error, self._name, None) from None

    @asynccontextmanager
    async def _open_somehow(self) -> AsyncIterator[Connection]:
        first, second = await self._transports()
        try:
            async with self._open(first, probe=self._settings.type != "sse") as connection:
                yield connection
            return
        except Exception as error:
            if not self._deserves_second_try(error):
                raise
            refusal = error
        try:
            async with self._open(second, probe=False) as connection:
                yield connection
        except Exception as error:
            fault = diagnose(error, self._name, None)
            if self._settings.url and not self._agreed and not isinstance(fault, LoginNeeded):
                raise refusal from refusal.__cause__
            raise fault from None

    async def _transports(self) -> tuple[Transport, Transport]:
        """What to try first, and what to try, without the probe, if that fails the old way."""
        if not self._settings.url:
            stdio = partial(open_stdio, self._settings, self._config.secrets)
            return stdio, stdio
        auth = await auth_to_send(self._settings, self._config)
        sse = partial(open_sse, self._settings, auth)
        return sse if self._settings.type == "sse" else partial(
            open_http, self._settings, auth
        ), sse

    def _deserves_second_try(self, error: Exception) -> bool:
        """A process may have died of the probe; an address that takes no POST may speak SSE."""
        if self._agreed or self._link is None:
            return False
        if not self._settings.url:
            return bool(self._link.loss)
        cause = innermost(error).__cause__
        takes_no_post = isinstance(cause, BadReply) and cause.status in (400, 404, 405)
        return takes_no_post and self._settings.type is None

    @asynccontextmanager
    async def _open(self, transport: Transport, *, probe: bool) -> AsyncIterator[Connection]:
        async with transport() as link:
            self._link = link
            connection = Connection(self._name, link, self._config.host_name, self._elicit)
            async with connection.session as session:
                try:
                    await _negotiate(session, link.patience if probe else None)
                except Exception as error:
                    raise diagnose(error, self._name, link) from error.__cause__
                self._agreed = True
                yield connection


async def _negotiate(session: ClientSession, patience: float | None) -> None:
    """Probe for the stateless protocol, and fall back to the handshake.

    Silence may mean a slow start or an ignored probe. So the probe is never given up: after
    `patience` the handshake is sent behind it, and whichever succeeds first is adopted.
    """
    attempts: list[asyncio.Task[DiscoverResult | InitializeResult]] = []
    try:
        if patience is not None:
            attempts.append(probe := asyncio.create_task(session.discover()))
            await asyncio.wait(attempts, timeout=patience)
            if probe.done() and isinstance(probe.exception(), OAuthError | None):
                return session.adopt(probe.result())
        attempts.append(handshake := asyncio.create_task(session.initialize()))
        waiting = set(attempts)
        while waiting:
            _, waiting = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
            for attempt in attempts:
                if attempt.done() and not attempt.exception():
                    return session.adopt(attempt.result())
        error = handshake.exception()
        if not (isinstance(error, MCPError) and error.code == UNSUPPORTED_PROTOCOL_VERSION):
            handshake.result()
        await session.discover()
    finally:
        for attempt in attempts:
            attempt.cancel()
        await asyncio.gather(*attempts, return_exceptions=True)
