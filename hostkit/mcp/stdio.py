"""The stdio transport: lines in and out of a process, and why it stopped."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, cast

from hostkit.config.secrets import Secrets
from hostkit.config.servers import ServerSettings
from hostkit.mcp.dispatcher import LineDispatcher
from hostkit.mcp.faults import ServerFault
from hostkit.mcp.link import MAX_MESSAGE_BYTES, TOO_LARGE, Link, Loss
from hostkit.mcp.process import Process, running

STDERR_KEPT_BYTES = 64_000
STDERR_SHOWN = 1000
_PATIENCE_SECONDS = 0.5
_SETTLE_SECONDS = 0.2
_STDIN, _STDOUT = 0, 1
_USUAL_PIPE_BYTES, _WIDE_PIPE_BYTES = 2**16, 2**20


@asynccontextmanager
async def open_stdio(settings: ServerSettings, secrets: Secrets) -> AsyncIterator[Link]:
    pipes = _Pipes(secrets)
    async with running(pipes, settings):
        yield Link(pipes.dispatcher, _PATIENCE_SECONDS, pipes.loss, pipes.last_words)


class _Pipes(Process):
    def __init__(self, secrets: Secrets) -> None:
        super().__init__()
        self.loss = Loss()
        self.dispatcher = LineDispatcher(self._write)
        self._secrets = secrets
        self._line = bytearray()
        self._stderr = bytearray()
        self._widened: set[int] = set()

    def lose(self, cause: str) -> None:
        self.loss.tell(ServerFault(cause, self.last_words()))
        self._line.clear()
        self.dispatcher.close()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd != _STDOUT:
            self._stderr += data
            del self._stderr[:-STDERR_KEPT_BYTES]
        elif not self.loss:
            self._read(data)

    def pause_writing(self) -> None:
        self.dispatcher.writable.clear()

    def resume_writing(self) -> None:
        self.dispatcher.writable.set()

    # An exit and its last output arrive in any order, and a grandchild may hold a pipe for ever.
    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == _STDOUT:
            self._settle()

    def process_exited(self) -> None:
        super().process_exited()
        self._settle()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._stopped()

    def _write(self, line: bytes) -> None:
        if not self.stdin.is_closing():
            if len(line) > _USUAL_PIPE_BYTES:
                self._widen(_STDIN)
            self.stdin.write(line)
        if self.stdin.is_closing():
            self._settle()

    def _read(self, data: bytes) -> None:
        self.has_spoken = True
        # Searching is many times faster than splitting, and most of a long line has no break.
        *endings, beginning = data.split(b"\n") if b"\n" in data else (data,)
        for ending in endings:
            self._line += ending
            if len(self._line) > MAX_MESSAGE_BYTES:
                break
            line, self._line = self._line, bytearray()
            self.dispatcher.receive(line)
        self._line += beginning
        if len(self._line) > _USUAL_PIPE_BYTES:
            self._widen(_STDOUT)
        if len(self._line) > MAX_MESSAGE_BYTES:
            self.lose(TOO_LARGE)

    def _widen(self, fd: int) -> None:
        """A long message takes fewer turns through a wide pipe, which Linux rations by user."""
        if sys.platform == "linux" and fd not in self._widened:
            import fcntl

            self._widened.add(fd)
            with suppress(OSError, ValueError, AttributeError):
                pipe = cast(Any, self.transport.get_pipe_transport(fd)).get_extra_info("pipe")
                fcntl.fcntl(pipe.fileno(), fcntl.F_SETPIPE_SZ, _WIDE_PIPE_BYTES)

    def _settle(self) -> None:
        asyncio.get_running_loop().call_later(_SETTLE_SECONDS, self._stopped)

    def _stopped(self) -> None:
        code = self.transport.get_returncode()
        if code is None:
            self.lose(f"closed its {'input' if self.stdin.is_closing() else 'output'}")
        else:
            self.lose(f"exited with code {code}" if code >= 0 else f"was killed by signal {-code}")

    def last_words(self) -> str:
        text = self._stderr.decode(errors="replace")
        if len(self._stderr) == STDERR_KEPT_BYTES:
            # The first line has lost its head, so a secret in it might not be recognised.
            text = text.partition("\n")[2]
        return self._secrets.mask(text).strip()[-STDERR_SHOWN:].replace("\r\n", "\n")
