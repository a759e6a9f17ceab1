"""The two HTTP transports. They are the SDK's, on a client that limits and explains replies."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client
from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher

from hostkit.config.servers import ServerSettings
from hostkit.errors import describe
from hostkit.mcp.faults import ServerFault
from hostkit.mcp.link import Link, Loss
from hostkit.runtime.processes import MAX_MESSAGE_BYTES, TOO_LARGE

_PATIENCE_SECONDS = 1.5
_COURTESY_SECONDS = 1.5
_ENDPOINT_SECONDS = 2
_IDLE_SECONDS = 600


class BadReply(httpx2.RequestError):
    """An HTTP reply that holds no answer. The SDK passes a `RequestError` on to the caller."""

    def __init__(self, fault: ServerFault, status: int | None = None) -> None:
        super().__init__(fault.cause)
        self.fault = fault
        self.status = status


@asynccontextmanager
async def open_http(settings: ServerSettings, auth: httpx2.Auth | None) -> AsyncIterator[Link]:
    async with (
        await asyncio.to_thread(_Client, settings, auth) as client,
        streamable_http_client(
            settings.url or "",
            http_client=client,
            max_sse_event_size=MAX_MESSAGE_BYTES,
            keep_open_on_network_error=True,
        ) as streams,
    ):
        yield Link(JSONRPCDispatcher(*streams), _PATIENCE_SECONDS)


@asynccontextmanager
async def open_sse(settings: ServerSettings, auth: httpx2.Auth | None) -> AsyncIterator[Link]:
    client = await asyncio.to_thread(_SseClient, settings, auth)
    try:
        async with (
            client.endpoint_due,
            sse_client(
                settings.url or "",
                httpx_client_factory=lambda *_, **__: client,
                max_sse_event_size=MAX_MESSAGE_BYTES,
            ) as streams,
        ):
            client.endpoint_due.reschedule(None)
            yield Link(_SseDispatcher(streams, client.loss), _PATIENCE_SECONDS, client.loss)
    except TimeoutError:
        raise ServerFault("named no endpoint on its own origin in its event stream") from None


def http_fault(error: httpx2.HTTPError) -> ServerFault:
    """What happened, without the URL or a header, either of which can hold a secret."""
    match error:
        case BadReply():
            return error.fault
        case httpx2.HTTPStatusError():
            return _refusal(error.response)
        case httpx2.ConnectError() | httpx2.ConnectTimeout():
            return ServerFault(f'cannot be reached ({describe(error)}). Check its "url"')
    return ServerFault(f"broke off the connection ({type(error).__name__})")


class _Client(httpx2.AsyncClient):
    """Loading certificates makes it slow to build, so it is built in a thread."""

    def __init__(self, settings: ServerSettings, auth: httpx2.Auth | None) -> None:
        super().__init__(
            headers={
                name.encode(): value.strip().encode() for name, value in settings.headers.items()
            },
            auth=auth,
            limits=httpx2.Limits(max_connections=None),
        )
        self._connect_seconds = settings.connect_timeout
        self._idle_seconds = max(_IDLE_SECONDS, settings.timeout or 0)

    async def send(
        self, request: httpx2.Request, *, stream: bool = False, **options: Any
    ) -> httpx2.Response:
        request.extensions["timeout"] = self._timeout_for(request).as_dict()
        response = await super().send(request, stream=True, **options)
        is_stream = "text/event-stream" in response.headers.get("content-type", "").lower()
        if is_stream and response.is_success and stream:
            return response
        response = await _read_whole(response)
        if response.is_error and _is_awaited(request):
            _check(response)
        return response

    def _timeout_for(self, request: httpx2.Request) -> httpx2.Timeout:
        # The SDK sends a cancellation or a goodbye in line, so a stalled one holds up all else.
        if request.method == "DELETE" or request.extensions.get("mcp.message_kind") == "background":
            return httpx2.Timeout(_COURTESY_SECONDS)
        idle = self._idle_seconds if request.method == "POST" else None
        return httpx2.Timeout(idle, connect=self._connect_seconds)


class _SseClient(_Client):
    """After a failed POST or a bad endpoint, the SDK's SSE transport stops and tells nobody."""

    def __init__(self, settings: ServerSettings, auth: httpx2.Auth | None) -> None:
        super().__init__(settings, auth)
        self.loss = Loss()
        self.endpoint_due = asyncio.Timeout(None)

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        try:
            response = await super().send(request, **options)
            if request.method == "POST":
                response.raise_for_status()
            else:
                self.endpoint_due.reschedule(asyncio.get_running_loop().time() + _ENDPOINT_SECONDS)
        except httpx2.HTTPError as error:
            self.loss.tell(http_fault(error))
            if request.method != "POST":
                raise
            return httpx2.Response(202, request=request)
        return response


class _SseDispatcher(JSONRPCDispatcher):
    def __init__(self, streams: Any, loss: Loss) -> None:
        super().__init__(*streams)
        self._loss = loss

    async def run(self, *handlers: Any, **options: Any) -> None:
        async with anyio.create_task_group() as group:
            group.start_soon(self._stop_when_lost, group.cancel_scope)
            await super().run(*handlers, **options)
            self._loss.tell(ServerFault("closed its event stream"))

    async def _stop_when_lost(self, scope: anyio.CancelScope) -> None:
        await self._loss.wait()
        scope.cancel()


def _is_awaited(request: httpx2.Request) -> bool:
    kind = request.extensions.get("mcp.message_kind", "request")
    return request.method == "POST" and kind == "request"


async def _read_whole(response: httpx2.Response) -> httpx2.Response:
    body = bytearray()
    try:
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > MAX_MESSAGE_BYTES:
                raise BadReply(ServerFault(TOO_LARGE))
    finally:
        await response.aclose()
    response.headers.pop("content-encoding", None)
    whole = httpx2.Response(
        response.status_code,
        headers=response.headers,
        content=bytes(body),
        request=response.request,
    )
    whole.next_request = response.next_request
    return whole


def _check(response: httpx2.Response) -> None:
    """Raise for a refusal that the SDK would report without its status."""
    status = response.status_code
    # The specification says 404 for a forgotten session; many servers say it with a 400.
    is_unknown = status == 404 or (status == 400 and b"session" in response.content.lower())
    if is_unknown and MCP_SESSION_ID in response.request.headers:
        response.status_code = 404
        return
    if status in (400, 404, 500) and b'"jsonrpc"' in response.content:
        return
    raise BadReply(_refusal(response, response.text), status)


def _refusal(response: httpx2.Response, body: str = "") -> ServerFault:
    status = response.status_code
    cause = f"answered HTTP {status} {httpx2.codes.get_reason_phrase(status)}".strip()
    if (wait := response.headers.get("retry-after", "")).isdigit():
        cause += f". Try again in {wait[:6]} s"
    if status in (401, 403):
        cause += ". Check its credentials"
    is_page = "html" in response.headers.get("content-type", "")
    return ServerFault(cause, "" if is_page else body.strip())
