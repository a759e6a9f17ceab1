"""The two HTTP transports. They are the SDK's, on a client that limits and explains replies."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError
from mcp_types import PARSE_ERROR
from pydantic import ValidationError

from hostkit.config.servers import ServerSettings
from hostkit.errors import describe
from hostkit.mcp.faults import BadAnswer, DroppedRequest, Outage, RateLimited, ServerFault
from hostkit.mcp.http_client import HttpClient
from hostkit.mcp.link import Link, Loss
from hostkit.mcp.sdk import MCP_SESSION_ID, JSONRPCDispatcher, message_kind
from hostkit.runtime.processes import MAX_MESSAGE_BYTES, TOO_LARGE
from hostkit.tools.walk import Json

_PROBE_SECONDS = 1.5
_NOTICE_SECONDS = 1.5
_ENDPOINT_SECONDS = 2
_IDLE_SECONDS = 600
_MAX_RETRY_AFTER_SECONDS = 86_400
_SHORT_BODY_BYTES = 10_000
_UNREADABLE = "sent an answer that is not JSON-RPC, or is nested too deeply"


class BadReply(httpx2.RequestError):
    """An HTTP reply that holds no answer. The SDK passes a `RequestError` on to the caller."""

    def __init__(self, fault: ServerFault, status: int | None = None) -> None:
        super().__init__(fault.cause)
        self.fault = fault
        self.status = status


@asynccontextmanager
async def open_http(settings: ServerSettings, auth: httpx2.Auth | None) -> AsyncIterator[Link]:
    async with (
        _Client(settings, auth) as client,
        streamable_http_client(
            settings.url or "",
            http_client=client,
            max_sse_event_size=2 * MAX_MESSAGE_BYTES,
            keep_open_on_network_error=True,
        ) as streams,
    ):
        yield Link(_HttpDispatcher(*streams), _PROBE_SECONDS)


@asynccontextmanager
async def open_sse(settings: ServerSettings, auth: httpx2.Auth | None) -> AsyncIterator[Link]:
    client = _SseClient(settings, auth)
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
            yield Link(_SseDispatcher(streams, client.loss), _PROBE_SECONDS, client.loss)
    except TimeoutError:
        raise ServerFault("named no endpoint on its own origin in its event stream") from None


def http_fault(error: httpx2.HTTPError) -> ServerFault:
    """What happened, without the URL or a header, either of which can hold a secret."""
    match error:
        case BadReply():
            return error.fault
        case httpx2.HTTPStatusError():
            return _refusal(error.response)
        case httpx2.ProxyError():
            return Outage(f"cannot be reached: {error}")
        case httpx2.ConnectError() | httpx2.ConnectTimeout():
            return Outage(f'cannot be reached ({describe(error)}). Check its "url"')
    return DroppedRequest(f"broke off the connection ({type(error).__name__})")


class _Client(HttpClient):
    """Sets time-outs, limits the size of replies, and keeps the status of a refusal."""

    def __init__(self, settings: ServerSettings, auth: httpx2.Auth | None) -> None:
        headers = {name.encode(): text.strip().encode() for name, text in settings.headers.items()}
        super().__init__(headers=headers, auth=auth)
        self._connect_seconds = settings.connect_timeout
        self._idle_seconds = max(_IDLE_SECONDS, settings.timeout or 0)

    async def send(
        self, request: httpx2.Request, *, stream: bool = False, **options: Any
    ) -> httpx2.Response:
        request.extensions["timeout"] = self._timeout_for(request).as_dict()
        response = await super().send(request, stream=True, **options)
        is_stream = "text/event-stream" in response.headers.get("content-type", "").lower()
        if is_stream and response.is_success and stream:
            response.stream = _LimitedLines(response.stream)
            return response
        response = await _read_whole(response)
        if request.method == "POST" and message_kind(request) == "request":
            _check_parse_error(response)
            if response.is_error:
                _check_status(response)
        return response

    def _timeout_for(self, request: httpx2.Request) -> httpx2.Timeout:
        # The SDK waits for a cancellation or a DELETE to go out, so a stalled one blocks the rest.
        if request.method == "DELETE" or message_kind(request) == "background":
            return httpx2.Timeout(_NOTICE_SECONDS)
        idle = self._idle_seconds if request.method == "POST" else None
        return httpx2.Timeout(idle, connect=self._connect_seconds)


class _LimitedLines(httpx2.AsyncByteStream):
    """Fails at a line over the limit. The SDK's own limit would look like a server's error."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        length = 0
        async for chunk in self._stream:
            length = len(chunk) - chunk.rfind(b"\n") - 1 + (0 if b"\n" in chunk else length)
            if length > MAX_MESSAGE_BYTES:
                raise BadReply(DroppedRequest(TOO_LARGE))
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


class _HttpDispatcher(JSONRPCDispatcher):
    async def send_raw_request(self, *request: Any, **options: Any) -> Json:
        try:
            return await super().send_raw_request(*request, **options)
        except MCPError as error:
            # The SDK gives this code to a reply that it cannot parse, and quotes the reply cut
            # short, where no mask would recognise a secret.
            if error.code == PARSE_ERROR:
                raise BadAnswer(_UNREADABLE) from None
            raise


class _SseClient(_Client):
    """Notices a failed POST or a missing endpoint, after which the SDK would stop silently."""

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
            self.loss.record(http_fault(error))
            if request.method != "POST":
                raise
            return httpx2.Response(202, request=request)
        return response


class _SseDispatcher(JSONRPCDispatcher):
    def __init__(self, streams: Any, loss: Loss) -> None:
        super().__init__(*streams, on_stream_exception=self._on_unreadable)
        self._loss = loss

    async def _on_unreadable(self, error: Exception) -> None:
        """The SDK drops a reply that it cannot parse, which would leave its call waiting."""
        first = error.errors()[0] if isinstance(error, ValidationError) else None
        if first and first["type"] == "json_invalid" and '"jsonrpc"' in str(first["input"]):
            self._loss.record(ServerFault(_UNREADABLE))

    async def run(self, *handlers: Any, **options: Any) -> None:
        async with anyio.create_task_group() as group:
            group.start_soon(self._stop_when_lost, group.cancel_scope)
            await super().run(*handlers, **options)
            self._loss.record(Outage("closed its event stream"))

    async def _stop_when_lost(self, scope: anyio.CancelScope) -> None:
        await self._loss.wait()
        scope.cancel()


async def _read_whole(response: httpx2.Response) -> httpx2.Response:
    body = bytearray()
    try:
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > MAX_MESSAGE_BYTES:
                raise BadReply(DroppedRequest(TOO_LARGE))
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


def _check_parse_error(response: httpx2.Response) -> None:
    """Raise a server's own parse error here, since the SDK uses that code for its errors too."""
    if len(response.content) < _SHORT_BODY_BYTES and b"%d" % PARSE_ERROR in response.content:
        with suppress(ValueError, RecursionError):
            match response.json():
                case {"error": {"code": code}} if code == PARSE_ERROR:
                    fault = BadAnswer("could not parse the request", response.text.strip())
                    raise BadReply(fault, response.status_code)


def _check_status(response: httpx2.Response) -> None:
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
    if (wait := _retry_after(response)) is not None:
        cause += f". Try again in {wait} s"
    if status in (401, 403):
        cause += ". Check its credentials"
    kind: type[ServerFault] = ServerFault
    if status == 429:
        kind = RateLimited
    elif status >= 500 or status in (408, 413):
        kind = DroppedRequest
    is_page = "html" in response.headers.get("content-type", "")
    fault = kind(cause, "" if is_page else body.strip())
    fault.retry_after = wait
    return fault


def _retry_after(response: httpx2.Response) -> int | None:
    """The header holds either seconds or a date."""
    value = response.headers.get("retry-after", "")
    try:
        until = None if value.isdigit() else parsedate_to_datetime(value).timestamp()
        seconds = int(value) if until is None else round(until - time.time())
    except (ValueError, OverflowError):
        return None
    return max(0, min(seconds, _MAX_RETRY_AFTER_SECONDS))
