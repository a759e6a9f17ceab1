"""Serving one client on the process's stdin and stdout.

The SDK's own streams will not do. They guard stdout only while they serve, though a plugin can
print as it is imported and as Python exits, and a read of theirs cannot be cancelled.
"""

import asyncio
import logging
import os
import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from typing import Any, cast

import msgspec
from mcp.server.stdio import stdio_server
from mcp_types import INVALID_REQUEST

from hostkit.bridges.server.pending import FLUSH_SECONDS, Pending
from hostkit.bridges.server.server import HostServer, opened
from hostkit.host import Host
from hostkit.tools.arguments import MAX_ARGUMENT_BYTES
from hostkit.tools.result import to_json
from hostkit.tools.threads import in_thread

MAX_MESSAGE_BYTES = MAX_ARGUMENT_BYTES

_CHUNK_BYTES = 2**18
_TOO_LONG = f"A message is over the limit of {MAX_MESSAGE_BYTES:,} bytes, and was dropped."

_log = logging.getLogger("hostkit")


async def serve_stdio(host: Host, *, watch: bool = False) -> None:
    """Serve until stdin ends or this is cancelled. Pass a host that is not open yet.

    From here until the process ends, what else writes to stdout reaches stderr, and stdin is empty.
    """
    drain = host.config.settings.timeouts.drain
    wire = _Wire(*_claim_streams(), drain)
    server = HostServer(host, watch=watch, one_client=True)

    async def serve() -> None:
        # The SDK wants files, of which it uses only what `_Wire` has.
        async with stdio_server(cast(Any, wire), cast(Any, wire)) as (read, write):
            await server.run(read, write, server.create_initialization_options())

    async with opened(host):
        serving = asyncio.create_task(serve())
        try:
            await asyncio.shield(serving)
        except asyncio.CancelledError:
            server.end_subscriptions()
            wire.stop_reading()
            with suppress(TimeoutError):  # The client may have stopped reading.
                await asyncio.wait_for(serving, drain + FLUSH_SECONDS)
            raise


def _claim_streams() -> tuple[int, int]:
    """Move the client's two pipes to descriptors that no child process inherits."""
    null = os.open(os.devnull, os.O_RDWR)
    private = os.dup(0), os.dup(1)
    os.dup2(null, 0)
    os.dup2(2 if sys.__stderr__ else null, 1)
    sys.stdout = sys.stderr
    return private


class _Params(msgspec.Struct, rename="camel"):
    request_id: int | str | None = None


class _Envelope(msgspec.Struct):
    """As much of a message as tells whether it opens or settles a request."""

    id: int | str | None = None
    method: str | None = None
    params: _Params | None = None


class _Wire:
    """Lines from the client and to it. Its input ends only once the client has its answers."""

    def __init__(self, source: int, sink: int, drain: float) -> None:
        self._source = source
        self._sink = sink
        self._drain = drain
        self._pending = Pending()
        self._reading = True
        self._chunk: asyncio.Future[bytes] | None = None
        self._writing = asyncio.Lock()

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in self._lines():
            message = _envelope(line)
            if message.method == "notifications/cancelled" and message.params:
                self._pending.discard(message.params.request_id)
            elif message.id is not None and message.method not in (None, "subscriptions/listen"):
                self._pending.add(message.id)
            yield line.decode(errors="replace")
        await self._pending.answered(self._drain)

    def stop_reading(self) -> None:
        self._reading = False
        if self._chunk:
            self._chunk.cancel()

    async def write(self, text: str) -> None:
        line = text.encode()
        try:
            async with self._writing:
                await in_thread(partial(_write_all, self._sink, line), "stdout")
        except OSError:  # The client has gone.
            self.stop_reading()
        if (message := _envelope(line)).method is None:
            self._pending.discard(message.id)

    async def flush(self) -> None:
        """Nothing is buffered."""

    async def _lines(self) -> AsyncIterator[bytes]:
        line, too_long = bytearray(), False
        while chunk := await self._read():
            for part in chunk.splitlines(keepends=True):
                if not too_long:
                    line += part
                if len(line) > MAX_MESSAGE_BYTES:
                    line, too_long = bytearray(), True
                    await self._refuse()
                if part.endswith(b"\n"):
                    yield bytes(line)
                    line, too_long = bytearray(), False
        yield bytes(line)

    async def _read(self) -> bytes:
        if not self._reading:
            return b""
        read = partial(os.read, self._source, _CHUNK_BYTES)
        self._chunk = chunk = asyncio.ensure_future(in_thread(read, "stdin"))
        await asyncio.wait([chunk])
        return b"" if chunk.cancelled() or chunk.exception() else chunk.result()

    async def _refuse(self) -> None:
        _log.warning(_TOO_LONG)
        error = {"code": INVALID_REQUEST, "message": _TOO_LONG}
        await self.write(to_json({"jsonrpc": "2.0", "id": None, "error": error}).decode() + "\n")


def _envelope(line: bytes) -> _Envelope:
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(line, type=_Envelope)
    return _Envelope()


def _write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]
