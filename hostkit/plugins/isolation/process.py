"""One process of an isolated plugin, as the host sees it: its start, its memory and its end."""

import asyncio
import logging
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from hostkit.config.secrets import Secrets
from hostkit.errors import ErrorKind, ExtensionError, ToolError
from hostkit.plugins.isolation.peer import Peer
from hostkit.plugins.log import MaskedLog
from hostkit.runtime.forks import ForkServer
from hostkit.runtime.processes import Child, Launch, LaunchError, running
from hostkit.version import __version__

MEMORY_CHECK_SECONDS = 0.05
LONGEST_PRINTED_LINE = 64_000
# A plugin inherits these too. They say where its native libraries are, and what those may use.
LIBRARY_VARIABLES = (
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "CUDA_VISIBLE_DEVICES",
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
)

# Any Python can run this, with any hostkit or none. Both ends must have one version, since their
# messages are no stable format. The imports make no garbage, so the collector waits for them.
_BOOTSTRAP = """\
import gc, sys
gc.disable()
wanted = sys.argv[1]
sys.path[:] = sys.argv[2:] or sys.path[1:]
del sys.argv[1:]
found = "no hostkit"
try:
    import hostkit
    found = "hostkit " + getattr(hostkit, "__version__", "of an unknown version")
    if found == "hostkit " + wanted:
        found += ", built without isolation"
        from hostkit.plugins.isolation.child import main
        found = None
except ModuleNotFoundError as error:
    if error.name.partition(".")[0] != "hostkit":
        raise
if found:
    sys.exit(sys.executable + " has " + found + ", and the host has hostkit " + wanted
        + ". Install the host's version of agent-hostkit there.")
gc.freeze()
gc.enable()
main()
"""


class ProcessLost(ToolError):
    """The process ended before it answered."""


class PluginProcess(Child):
    """Making one starts the process. Its owner must call `end` or `abandon`."""

    def __init__(
        self,
        name: str,
        python: Path | None,
        limit_mb: int | None,
        secrets: Secrets,
        forks: ForkServer,
    ) -> None:
        super().__init__()
        self.peer = Peer(self.write)
        self.started_at = time.time_ns()
        # Once it has ended, a sentence that says how.
        self.end_reason = ""
        self.on_loss: Callable[[], None] = lambda: None
        # Those of the host, or of the one user that it runs for.
        self.secrets = secrets
        self.is_claimed = False
        self._log = MaskedLog(name, secrets)
        self._limit_mb = limit_mb
        self._killed_for = ""
        self._printed = bytearray()
        self._ending = asyncio.Event()
        self._launched = asyncio.Event()
        self._task = asyncio.create_task(self._live(_launch(python), forks))

    async def load(self, request: dict[str, Any]) -> Any:
        """Have it import the plugin."""
        await self._launched.wait()
        return await self.peer.request("load", request | {"memory_limit_mb": self._limit_mb})

    def kill_for(self, reason: str) -> None:
        """`reason` continues the sentence "Its process was killed, because"."""
        if not self.end_reason and not self._killed_for and hasattr(self, "transport"):
            self._killed_for = reason
            self.kill()

    def abandon(self) -> None:
        """Kill a process that has nothing to clean up, even if it is still being started."""
        self.kill_for("it was not needed")
        self._ending.set()
        if not self._launched.is_set():
            self._task.cancel()

    async def end(self) -> None:
        """Close its input, on which it exits, and wait for that."""
        self._ending.set()
        await asyncio.wait([self._task])

    @property
    def is_usable(self) -> bool:
        return not (self._ending.is_set() or self.exited.done() or self._killed_for)

    def line_received(self, line: bytearray) -> None:
        # A `sitecustomize` may print before the child has put its output out of reach.
        with suppress(ValueError, TypeError):
            self.peer.receive(line)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        super().pipe_data_received(fd, data)
        if fd == 2 and self._log.isEnabledFor(logging.DEBUG):
            *lines, self._printed = (self._printed + data).split(b"\n")
            del self._printed[LONGEST_PRINTED_LINE:]
            for line in lines:
                self._log.debug("%s", line.decode(errors="replace").rstrip())

    def stopped(self, cause: str) -> None:
        if self._printed:
            self._log.debug("%s", self._printed.decode(errors="replace"))
        with suppress(ValueError):
            cause += f" ({signal.Signals(-(self.transport.get_returncode() or 0)).name})"
        if self._killed_for:
            cause += f", because {self._killed_for}"
        words = self.last_words(self.secrets.mask)
        self._lose(f"its process {cause}." + (words and f' Its last words: "{words}".'))

    def _lose(self, end_reason: str) -> None:
        self.end_reason = end_reason
        self._ending.set()
        self.peer.lose(lambda: ProcessLost(end_reason, ErrorKind.UNAVAILABLE))
        self.on_loss()

    async def _live(self, launch: Launch, forks: ForkServer) -> None:
        try:
            async with running(self, launch, forks.start):
                self._launched.set()
                await self._watch_memory()
                await self._ending.wait()
        except LaunchError as error:
            self._lose(f"its process {error}")
        finally:
            self._launched.set()

    async def _watch_memory(self) -> None:
        with suppress(psutil.Error):
            process = psutil.Process(self.transport.get_pid())
            while self._limit_mb and not self._ending.is_set():
                # On Windows a virtual environment's python.exe only launches the real one.
                members = [process, *process.children()] if sys.platform == "win32" else [process]
                if sum(one.memory_info().rss for one in members) > self._limit_mb * 2**20:
                    self.kill_for(f"it went over its memory limit of {self._limit_mb} MB")
                await asyncio.sleep(MEMORY_CHECK_SECONDS)


def _launch(python: Path | None) -> Launch:
    arguments = ["-u", *["-B"] * sys.dont_write_bytecode, "-c", _BOOTSTRAP, __version__]
    env = {name: os.environ[name] for name in LIBRARY_VARIABLES if name in os.environ}
    if python is None:
        return Launch(sys.executable, [*arguments, *map(str, sys.path)], env)
    if not python.is_file():
        raise ExtensionError(
            f'its "python", {python}, is not a file. Give the path of an interpreter, '
            "such as .venv/bin/python."
        )
    return Launch(str(python), arguments, env)
