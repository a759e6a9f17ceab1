"""The child's end of its pipes to the host."""

import asyncio
import atexit
import os
import select
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, NoReturn

from hostkit.errors import ExtensionError
from hostkit.plugins.isolation.peer import Peer

_CHUNK_BYTES = 2**16
# How long the plugin's threads and tasks may hold up the exit.
_EXIT_SECONDS = 0.5


class HostPipes:
    """Takes over standard input and output, so that `print` and `input` cannot reach the host."""

    def __init__(self) -> None:
        self.peer = Peer(self._write)
        self._input, self._output = os.dup(0), open(os.dup(1), "wb")  # noqa: SIM115, PTH123
        with open(os.devnull) as nothing:  # noqa: PTH123
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        self._pid = os.getpid()
        self._writing = threading.Lock()
        self._line = bytearray()
        self._chunks: SimpleQueue[bytes] = SimpleQueue()
        self._loop_thread = threading.get_ident()
        if sys.platform == "win32":  # pragma: no cover
            self._loop: asyncio.AbstractEventLoop | None = None
            threading.Thread(target=self._forward, daemon=True).start()
        else:
            os.set_blocking(self._input, False)

    @property
    def in_fork(self) -> bool:
        """Whether this is a fork that the plugin made, whose messages would mix with ours."""
        return os.getpid() != self._pid

    def listen(self) -> None:
        """From now on, pass each line to `peer` on the running loop."""
        loop = asyncio.get_running_loop()
        if sys.platform == "win32":  # pragma: no cover
            self._loop = loop
            while not self._chunks.empty():
                self._read()
        else:
            loop.add_reader(self._input, self._read)

    def read_until(self, condition: Callable[[], bool]) -> None:
        """Pass lines to `peer` here, on the main thread, while no event loop can."""
        while not condition():
            self._read(wait=True)

    def ask(self, method: str, *arguments: Any) -> Any:
        """Make a request from sync code on any thread, and block until it is answered."""
        if self.in_fork:
            raise ExtensionError("a process that the plugin has forked cannot reach the host.")
        answer: Future[Any] = Future()
        self.peer.send_request(answer, method, arguments)
        if threading.get_ident() == self._loop_thread:
            self.read_until(answer.done)
        return answer.result()

    def _write(self, line: bytes) -> None:
        if not self.in_fork:
            with self._writing, suppress(OSError):
                self._output.write(line)
                self._output.flush()

    def _read(self, *, wait: bool = False) -> None:
        try:
            if sys.platform == "win32":  # pragma: no cover
                chunk = self._chunks.get(block=wait)
            else:
                if wait:
                    select.select([self._input], [], [])
                chunk = os.read(self._input, _CHUNK_BYTES)
        except (BlockingIOError, Empty):
            return
        if not chunk:
            self._exit()
        self._line += chunk
        if b"\n" in chunk:
            *lines, self._line = self._line.split(b"\n")
            for line in lines:
                self.peer.receive(line)

    def _exit(self) -> NoReturn:
        """The host has closed the pipe. End as a script does, which flushes the plugin's files."""
        if sys.platform != "win32":  # pragma: no branch
            with suppress(RuntimeError):  # There is no loop until the plugin is imported.
                asyncio.get_running_loop().remove_reader(self._input)
        timer = threading.Timer(_EXIT_SECONDS, _exit_without_waiting)
        timer.daemon = True
        timer.start()
        atexit.register(timer.cancel)
        sys.exit()

    if sys.platform == "win32":  # pragma: no cover

        def _forward(self) -> None:
            """Windows cannot wait for an anonymous pipe in an event loop."""
            chunk = None
            while chunk != b"":
                self._chunks.put(chunk := os.read(self._input, _CHUNK_BYTES))
                if self._loop:
                    self._loop.call_soon_threadsafe(self._read)


def _exit_without_waiting() -> NoReturn:
    atexit._run_exitfuncs()
    os._exit(0)
