"""The SDK's HTTP transport, with a shorter way for calls that only want their result.

For each 2026-07-28 request the SDK prepares a stream, in case there is something to send before the
result. That costs more than a quick call does, so here it is put off until a call proves slow.
"""

import asyncio
from contextlib import suppress

from mcp.server._streamable_http_modern import handle_modern_request
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

PING_SECONDS = 15

_QUICK_SECONDS = 0.05
_STREAM = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-cache, no-transform"),
    (b"x-accel-buffering", b"no"),
]


class Transport(StreamableHTTPSessionManager):
    async def _handle_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        """The SDK calls this once it has read the whole body, which is then the first message."""
        unread, headers = [await receive()], Headers(scope=scope)

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        body = unread[0].get("body", b"")
        if (
            self._task_group is None
            or headers.get("mcp-method") != "tools/call"
            or headers.get("mcp-protocol-version") not in MODERN_PROTOCOL_VERSIONS
            or "text/event-stream" not in headers.get("accept", "")
            or max(body.rfind(b"progressToken"), body.rfind(b"logLevel")) >= 0
        ):
            await super()._handle_request(scope, replay, send)
            return
        reply = _JsonReply(replay, send)
        try:
            async with reply.until_disconnect:
                await handle_modern_request(
                    self.app,
                    self.security_settings,
                    json_response=True,
                    lifespan_state=self._lifespan_state,
                    scope=scope,
                    receive=replay,
                    send=reply.send,
                )
        except TimeoutError:  # Nobody gets this, but middleware may insist on a response.
            await Response(status_code=400)(scope, replay, reply.send)
        finally:
            reply.stop_watching()


class _JsonReply:
    """While a call is slow, notices its client hanging up, and keeps an idle connection alive."""

    def __init__(self, receive: Receive, send: Send) -> None:
        self._receive = receive
        self._send = send
        self._sending = asyncio.Lock()
        self._is_stream = False
        self._watcher: asyncio.TimerHandle | asyncio.Task[None]
        self._watcher = asyncio.get_running_loop().call_later(_QUICK_SECONDS, self._start_watching)
        self.until_disconnect = asyncio.timeout(None)

    async def send(self, message: Message) -> None:
        """Send part of the JSON response, which after a ping has to be the stream's last event."""
        async with self._sending:
            self.stop_watching()
            if not self._is_stream:
                await self._send(message)
            elif message["type"] == "http.response.body":
                event = b"event: message\r\ndata: %b\r\n\r\n" % message["body"]
                await self._send({**message, "body": event})

    def stop_watching(self) -> None:
        self._watcher.cancel()

    def _start_watching(self) -> None:
        self._watcher = asyncio.create_task(self._watch())

    async def _watch(self) -> None:
        with suppress(OSError):  # Some servers raise this for a ping to a client that has gone.
            while not await self._hangs_up_soon():
                async with self._sending:
                    if not self._is_stream:
                        self._is_stream = True
                        start = {"type": "http.response.start", "status": 200, "headers": _STREAM}
                        await self._send(start)
                    ping = {"type": "http.response.body", "body": b": ping\r\n\r\n"}
                    await self._send({**ping, "more_body": True})
        self.until_disconnect.reschedule(0)

    async def _hangs_up_soon(self) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(PING_SECONDS):
                while (await self._receive())["type"] != "http.disconnect":
                    pass
            return True
        return False
