"""Serving one client on the process's stdin and stdout.

The SDK's own streams are not used, for two reasons. They protect stdout only while serving, but a
plugin can also print as it is imported and as Python exits. And their reads cannot be cancelled.
"""

import asyncio
import json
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

from hostkit import Host
from hostkit.adapters import MAX_ARGUMENT_BYTES, Threads
from hostkit.bridges.server.server import HostServer
from hostkit.bridges.server.unanswered import FLUSH_SECONDS, Unanswered

MAX_MESSAGE_BYTES = MAX_ARGUMENT_BYTES

_BUFFER_BYTES = 2**18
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

    async with host.opened():
        serving = asyncio.create_task(serve())
        try:
            await asyncio.shield(serving)
        except asyncio.CancelledError:
            server.stop_waiting()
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
    """The fields of a message that show whether it opens, cancels or answers a request."""

    id: int | str | None = None
    method: str | None = None
    params: _Params | None = None


class _Wire:
    """Lines from the client and to it. Its input ends only once the client has its answers."""

    def __init__(self, source: int, sink: int, drain: float) -> None:
        self._source = os.fdopen(source, "rb", _BUFFER_BYTES, closefd=False)
        self._sink = sink
        self._drain = drain
        self._pending = Unanswered()
        self._reading = True
        self._line: asyncio.Task[bytes | None] | None = None
        self._threads = Threads("stdio", keep=2)
        self._writing = asyncio.Lock()

    async def __aiter__(self) -> AsyncIterator[str]:
        while (line := await self._read()) != b"":
            if line is None:
                await self._refuse()
                continue
            message = _envelope(line)
            if message.method == "notifications/cancelled" and message.params:
                self._pending.discard(message.params.request_id)
            elif message.id is not None and message.method not in (None, "subscriptions/listen"):
                self._pending.add(message.id)
            yield line.decode(errors="replace")
        await self._pending.answered(self._drain)

    def stop_reading(self) -> None:
        self._reading = False
        if self._line:
            self._line.cancel()

    async def write(self, text: str) -> None:
        line = text.encode()
        try:
            async with self._writing:
                await self._threads.run(partial(_write_all, self._sink, line))
        except OSError:  # The client has gone.
            self.stop_reading()
        if (message := _envelope(line)).method is None:
            self._pending.discard(message.id)

    async def flush(self) -> None:
        """Nothing is buffered."""

    async def _read(self) -> bytes | None:
        """The next line, which is empty at the end, or None for one that is too long."""
        if not self._reading:
            return b""
        self._line = line = asyncio.create_task(self._threads.run(self._read_line))
        await asyncio.wait([line])
        return b"" if line.cancelled() or line.exception() else line.result()

    def _read_line(self) -> bytes | None:
        line = self._source.readline(MAX_MESSAGE_BYTES + 1)
        if len(line) <= MAX_MESSAGE_BYTES:
            return line
        while line and not line.endswith(b"\n"):
            line = self._source.readline(_BUFFER_BYTES)
        return None

    async def _refuse(self) -> None:
        _log.warning(_TOO_LONG)
        error = {"code": INVALID_REQUEST, "message": _TOO_LONG}
        await self.write(json.dumps({"jsonrpc": "2.0", "id": None, "error": error}) + "\n")


def _envelope(line: bytes) -> _Envelope:
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(line, type=_Envelope)
    return _Envelope()


def _write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]
