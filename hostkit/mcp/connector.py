"""Opening a connection: choosing the transport, and agreeing on a protocol version."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial

from mcp.client.oauth import OAuthError
from mcp.client.session import ClientSession
from mcp.shared.exceptions import MCPError
from mcp_types import UNSUPPORTED_PROTOCOL_VERSION, DiscoverResult, InitializeResult

from hostkit.mcp.connection import Connection
from hostkit.mcp.context import ServerSpec
from hostkit.mcp.diagnosis import diagnose, innermost
from hostkit.mcp.faults import LoginNeeded, Outage, ServerFault
from hostkit.mcp.http import BadReply, open_http, open_sse
from hostkit.mcp.http_client import load_certificates
from hostkit.mcp.in_process import open_in_process
from hostkit.mcp.link import Link
from hostkit.mcp.listing import ServerListing
from hostkit.mcp.oauth import Login
from hostkit.mcp.sdk import masked_logs
from hostkit.mcp.stdio import open_stdio

OpenLink = Callable[[], AbstractAsyncContextManager[Link]]


class Connector:
    """Makes one connection to a server, in the task that is to hold it."""

    def __init__(self, spec: ServerSpec) -> None:
        self._spec = spec
        self._settings = spec.settings
        self._link: Link | None = None
        self._has_version = False

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[tuple[Connection, ServerListing]]:
        """A connection and its first listing, within `connect_timeout`. Raises `ServerFault`."""
        seconds = self._settings.connect_timeout
        try:
            with masked_logs(self._spec.config.secrets):
                async with asyncio.timeout(seconds) as deadline, self._open_either() as connection:
                    listing = await connection.listing()
                    deadline.reschedule(None)
                    yield connection, listing
        except TimeoutError:
            cause = f'did not answer within {seconds:g} s. If it is slow, raise "connect_timeout"'
            kind = Outage if self._settings.url else ServerFault
            raise kind(cause, self._link.last_words() if self._link else "") from None
        except Exception as error:
            raise diagnose(error, self._spec) from None

    @asynccontextmanager
    async def _open_either(self) -> AsyncIterator[Connection]:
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
            fault = diagnose(error, self._spec)
            if self._settings.url and not self._has_version and not isinstance(fault, LoginNeeded):
                raise refusal from refusal.__cause__
            raise fault from None

    async def _transports(self) -> tuple[OpenLink, OpenLink]:
        """The transport to try first, and the one for a second try without the probe."""
        settings, server_object = self._settings, self._spec.server_object
        if server_object is not None:
            return partial(open_in_process, server_object), partial(open_in_process, server_object)
        if not settings.url:
            stdio = partial(open_stdio, settings, self._spec.config.secrets)
            return stdio, stdio
        await load_certificates()
        auth = await Login(self._spec).auth_to_send()
        first = open_sse if settings.type == "sse" else open_http
        return partial(first, settings, auth), partial(open_sse, settings, auth)

    def _deserves_second_try(self, error: Exception) -> bool:
        """Whether the version probe ended the process, or the URL may be for the SSE transport."""
        if self._has_version or self._link is None:
            return False
        if not self._settings.url:
            return bool(self._link.loss)
        cause = innermost(error).__cause__
        takes_no_post = isinstance(cause, BadReply) and cause.status in (400, 404, 405)
        return takes_no_post and self._settings.type is None

    @asynccontextmanager
    async def _open(self, transport: OpenLink, *, probe: bool) -> AsyncIterator[Connection]:
        async with transport() as link:
            self._link = link
            connection = Connection(self._spec, link)
            async with connection.session as session:
                try:
                    await _negotiate(session, link.probe_seconds if probe else None)
                except Exception as error:
                    raise diagnose(error, self._spec, link) from error.__cause__
                self._has_version = True
                yield connection


async def _negotiate(session: ClientSession, probe_seconds: float | None) -> None:
    """Probe for the stateless protocol, and fall back to the handshake.

    Silence may mean a slow start or an ignored probe. So the probe is never given up: after
    `probe_seconds` the handshake is sent as well, and whichever succeeds first is adopted.
    """
    attempts: list[asyncio.Task[DiscoverResult | InitializeResult]] = []
    try:
        if probe_seconds is not None:
            attempts.append(probe := asyncio.create_task(session.discover()))
            await asyncio.wait(attempts, timeout=probe_seconds)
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
