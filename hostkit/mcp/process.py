"""Starting a server's process, and ending it with everything that it started."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any, cast

import psutil
from mcp.client.stdio import get_default_environment

from hostkit.config.servers import ServerSettings
from hostkit.mcp.faults import ServerFault

GRACE_SECONDS = 1.5
TERM_SECONDS = 1
# The last is how a `hostkit serve` learns that it was started by itself.
_HARMLESS_VARIABLES = ("LANG", "LC_ALL", "LC_CTYPE", "TMPDIR", "TZ", "HOSTKIT_SERVING")
_WATCHDOG = 'read _; kill -s TERM -- "-$1" || exit; sleep 1; kill -s KILL -- "-$1"'


class Process(asyncio.SubprocessProtocol):
    """A child that can exit while its own children keep its pipes open."""

    transport: asyncio.SubprocessTransport
    stdin: asyncio.WriteTransport

    def __init__(self) -> None:
        self.has_spoken = False
        self.exited = asyncio.get_running_loop().create_future()
        self.gone = asyncio.get_running_loop().create_future()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.SubprocessTransport, transport)
        self.stdin = cast(asyncio.WriteTransport, self.transport.get_pipe_transport(0))

    def process_exited(self) -> None:
        self.exited.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.gone.set_result(None)


@asynccontextmanager
async def running(process: Process, settings: ServerSettings) -> AsyncIterator[None]:
    """Run a server's command for the length of the block."""
    launch = asyncio.create_task(_launch(process, settings))
    try:
        await asyncio.shield(launch)
    except asyncio.CancelledError:
        # A launch that is cancelled kills only the launcher, and not what that has started.
        with suppress(OSError, ValueError):
            await launch
            await _end(process)
        raise
    except (OSError, ValueError) as error:
        raise ServerFault(_why_not(error, settings)) from None
    with _watchdog(process.transport.get_pid()):
        try:
            yield
        finally:
            await _end(process)


def batch_command_line(words: Sequence[str]) -> str:
    """Quote a `.cmd` launcher and its arguments, which Windows passes through `cmd.exe`."""
    if any(char in word for word in words for char in "\r\n"):
        raise ValueError("a .cmd or .bat launcher cannot take an argument with a line break")

    def quoted(word: str) -> str:
        # Backslashes are special only before a quote, and a doubled quote keeps cmd.exe in quotes.
        parts = (part + part[len(part.rstrip("\\")) :] for part in word.split('"'))
        # Nothing escapes % here, but an expansion to nothing after it breaks up any %NAME%.
        return '"' + '""'.join(parts).replace("%", "%%cd:~,%") + '"'

    return " ".join(map(quoted, words))


async def _launch(process: Process, settings: ServerSettings) -> None:
    loop = asyncio.get_running_loop()
    inherited = {name: os.environ[name] for name in _HARMLESS_VARIABLES if name in os.environ}
    env = get_default_environment() | inherited | settings.env
    words = [_find(settings), *settings.args]
    options: dict[str, Any] = {"env": env, "cwd": settings.cwd}
    if sys.platform == "win32":  # pragma: no cover
        options["creationflags"] = subprocess.CREATE_NO_WINDOW
        if words[0].lower().endswith((".cmd", ".bat")):
            await loop.subprocess_shell(lambda: process, batch_command_line(words), **options)
            return
    await loop.subprocess_exec(lambda: process, *words, start_new_session=True, **options)


def _find(settings: ServerSettings) -> str:
    """Look a command up as if the host's virtual environment were active, unless another is."""
    command = settings.command or ""
    beside_host = [str(Path(sys.executable).parent)]
    path = os.get_exec_path(settings.env if "PATH" in settings.env else None)
    chosen = "PATH" in settings.env or "VIRTUAL_ENV" in os.environ
    folders = path + beside_host if chosen or sys.prefix == sys.base_prefix else beside_host + path
    found = shutil.which(command, path=os.pathsep.join(folders))
    return found if found and Path(found).is_absolute() else command


def _why_not(error: OSError | ValueError, settings: ServerSettings) -> str:
    if settings.cwd and not Path(settings.cwd).is_dir():
        return f'cannot start in "{settings.cwd}", which is not a folder. Correct its "cwd"'
    if isinstance(error, FileNotFoundError):
        return f'needs the command "{settings.command}", which was not found. Is it installed?'
    return f'cannot start "{settings.command}": {getattr(error, "strerror", error)}'


@contextmanager
def _watchdog(group: int) -> Iterator[None]:
    """End a process group if the host dies: however it dies, this shell's input closes."""
    shell = shutil.which("sh", path=os.defpath) if os.name == "posix" else None
    if shell is None:  # pragma: no cover
        yield
        return
    with subprocess.Popen(
        [shell, "-c", _WATCHDOG, "hostkit-watchdog", str(group)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.defpath},
        start_new_session=True,
    ) as watchdog:
        try:
            yield
        finally:
            watchdog.kill()


async def _end(process: Process) -> None:
    """Ask, tell, then force, as the protocol prescribes."""
    stop = _stopper(process)
    try:
        process.stdin.close()
        if process.has_spoken:
            await asyncio.wait([process.exited], timeout=GRACE_SECONDS)
        stop(False)
        await asyncio.wait([process.gone], timeout=TERM_SECONDS)
    finally:
        stop(True)
        try:
            await asyncio.wait([process.exited], timeout=1)
        finally:
            if process.stdin.get_write_buffer_size():
                process.stdin.abort()
            process.transport.close()


def _stopper(process: Process) -> Callable[[bool], None]:
    """Note the family while its head lives, since a member may have left the process group."""
    pid = process.transport.get_pid()
    family: list[psutil.Process] = []
    if not process.exited.done():
        with suppress(psutil.Error):
            head = psutil.Process(pid)
            family = [head, *head.children(recursive=True)]

    def stop(force: bool) -> None:
        if sys.platform != "win32":  # pragma: no branch
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(pid, signal.SIGKILL if force else signal.SIGTERM)
        for member in family:
            with suppress(psutil.Error, OSError):
                if force:
                    member.kill()
                elif sys.platform == "win32" or os.getpgid(member.pid) != pid:
                    member.terminate()

    return stop
