"""Child processes: starting one, talking to it in lines, and ending all that it started."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

import psutil
from attrs import Factory, define, evolve, frozen

from hostkit.runtime.loops import despite_cancellation
from hostkit.runtime.watchdog import keep_from_forks, watchdog

GRACE_SECONDS = 1.5
TERM_SECONDS = 1
MAX_MESSAGE_BYTES = 64_000_000
TOO_LARGE = f"sent a message over the limit of {MAX_MESSAGE_BYTES // 1_000_000} MB"
STDERR_KEPT_BYTES = 64_000
STDERR_SHOWN = 1000
# The pause before a start, by the number of failures in a row. One failure more is a crash loop.
BACK_OFF_SECONDS = (0, 0, 0.25, 0.5, 1)
REST_SECONDS = 60

# The host's variables that a child inherits. None of them holds a secret.
INHERITED_VARIABLES = {
    "POSIX": "HOME LOGNAME PATH SHELL TERM TMPDIR USER",
    "Windows": "APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROCESSOR_ARCHITECTURE "
    "PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME "
    "USERPROFILE WINDIR",
    "locale": "LANG LANGUAGE LC_ALL LC_CTYPE TZ",
    "TLS": "AWS_CA_BUNDLE CURL_CA_BUNDLE DENO_CERT GIT_SSL_CAINFO NIX_SSL_CERT_FILE "
    "NODE_EXTRA_CA_CERTS NODE_USE_SYSTEM_CA PIP_CERT REQUESTS_CA_BUNDLE SSL_CERT_DIR "
    "SSL_CERT_FILE UV_NATIVE_TLS",
    "desktop": "DBUS_SESSION_BUS_ADDRESS DISPLAY WAYLAND_DISPLAY XAUTHORITY XDG_CACHE_HOME "
    "XDG_CONFIG_DIRS XDG_CONFIG_HOME XDG_CURRENT_DESKTOP XDG_DATA_DIRS XDG_DATA_HOME "
    "XDG_RUNTIME_DIR XDG_SESSION_TYPE XDG_STATE_HOME",
    "how `hostkit serve` learns that it was started by itself": "HOSTKIT_SERVING",
}

_SETTLE_SECONDS = 0.2
_STDIN, _STDOUT = 0, 1
_USUAL_PIPE_BYTES, _WIDE_PIPE_BYTES = 2**16, 2**20
_DESCRIPTORS_FOR_A_START = 16
_CREATE_SUSPENDED = 0x4
_BATCH_FILES = (".bat", ".cmd")
_WINDOWS_PROGRAMS = (".com", ".exe", *_BATCH_FILES)


class LaunchError(Exception):
    """A child could not be started. The message continues a sentence about the child."""


@frozen
class Launch:
    """What to start. `env` is added to the few variables that every child inherits."""

    command: str
    args: Sequence[str] = ()
    env: Mapping[str, str] = Factory(dict)
    cwd: str | None = None


class Child(asyncio.SubprocessProtocol):
    """The host's end of a child's pipes. A subclass says what to do with a line and with the end.

    `gone` can come long after `exited`, because the child's own children may keep its pipes open.
    """

    transport: asyncio.SubprocessTransport
    stdin: asyncio.WriteTransport

    def __init__(self) -> None:
        self.has_spoken = False
        self.exited = asyncio.get_running_loop().create_future()
        self.gone = asyncio.get_running_loop().create_future()
        # Clear while the child reads more slowly than the host writes.
        self.writable = asyncio.Event()
        self.writable.set()
        self._has_stopped = False
        self._line = bytearray()
        self._stderr = bytearray()
        self._widened: set[int] = set()

    def line_received(self, line: bytearray) -> None:
        """Handle one line of standard output, which comes without its line feed."""

    def stopped(self, cause: str) -> None:
        """Called once, when no more lines will come. `cause` is like "exited with code 1"."""

    def write(self, data: bytes | bytearray) -> None:
        """Send to the child's standard input. If that is closed, `stopped` is called soon."""
        if not self.stdin.is_closing():
            if len(data) > _USUAL_PIPE_BYTES:
                self._widen(_STDIN)
            self.stdin.write(data)
        if self.stdin.is_closing():
            self._stop_soon()

    def kill(self) -> None:
        """End the child and all that it started, at once."""
        _tree_stopper(self)(True)

    def last_words(self, mask: Callable[[str], str]) -> str:
        """The end of the child's stderr. It is masked first, since cutting could split a secret."""
        text = self._stderr.decode(errors="replace")
        if len(self._stderr) == STDERR_KEPT_BYTES:
            # The first line has lost its start, so a secret in it might not be recognised.
            text = text.partition("\n")[2]
        return mask(text).strip()[-STDERR_SHOWN:].replace("\r\n", "\n")

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.SubprocessTransport, transport)
        self.stdin = cast(asyncio.WriteTransport, self.transport.get_pipe_transport(_STDIN))
        for pipe in filter(None, map(self._pipe, range(3))):
            keep_from_forks(pipe)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd != _STDOUT:
            self._stderr += data
            del self._stderr[:-STDERR_KEPT_BYTES]
        elif not self._has_stopped:
            self.has_spoken = True
            self._split_lines(data)

    def pause_writing(self) -> None:
        self.writable.clear()

    def resume_writing(self) -> None:
        self.writable.set()

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == _STDOUT:
            self._stop_soon()

    def process_exited(self) -> None:
        self.exited.set_result(None)
        self._stop_soon()

    def connection_lost(self, exc: Exception | None) -> None:
        self.gone.set_result(None)
        self._stop()

    def _split_lines(self, data: bytes) -> None:
        # Searching is many times faster than splitting, and most of a long line has no break.
        view, start = memoryview(data), 0
        while (end := data.find(b"\n", start)) >= 0:
            self._line += view[start:end]
            if len(self._line) > MAX_MESSAGE_BYTES:
                break
            line, self._line, start = self._line, bytearray(), end + 1
            self.line_received(line)
        self._line += view[start:]
        if len(self._line) > _USUAL_PIPE_BYTES:
            self._widen(_STDOUT)
        if len(self._line) > MAX_MESSAGE_BYTES:
            self._stop(TOO_LARGE)

    def _pipe(self, fd: int) -> Any:
        transport = self.transport.get_pipe_transport(fd)
        return transport and transport.get_extra_info("pipe")

    def _widen(self, fd: int) -> None:
        """A long message takes fewer turns through a wide pipe, which Linux rations by user."""
        if sys.platform == "linux" and fd not in self._widened:
            import fcntl

            self._widened.add(fd)
            with suppress(OSError, ValueError, AttributeError):
                fcntl.fcntl(self._pipe(fd).fileno(), fcntl.F_SETPIPE_SZ, _WIDE_PIPE_BYTES)

    def _stop_soon(self) -> None:
        # An exit and the last output arrive in any order, so give the other one a moment.
        asyncio.get_running_loop().call_later(_SETTLE_SECONDS, self._stop)

    def _stop(self, cause: str = "") -> None:
        if not self._has_stopped:
            self._has_stopped = True
            self._line.clear()
            self.writable.set()
            self.stopped(cause or self._exit_cause())

    def _exit_cause(self) -> str:
        code = self.transport.get_returncode()
        if code is None:
            return f"closed its {'input' if self.stdin.is_closing() else 'output'}"
        return f"exited with code {code}" if code >= 0 else f"was killed by signal {-code}"


@define
class BackOff:
    """Counts failures in a row, to space out restarts and to stop a crash loop for a while."""

    failures: int = 0
    _failed_at: float = 0

    def failed(self) -> None:
        now = time.monotonic()
        is_unrelated = now - self._failed_at > 10 * REST_SECONDS
        self.failures, self._failed_at = 1 if is_unrelated else self.failures + 1, now

    def reset(self) -> None:
        self.failures = 0

    @property
    def pause(self) -> float:
        """How many seconds to wait before the next start."""
        return BACK_OFF_SECONDS[min(self.failures, len(BACK_OFF_SECONDS) - 1)]

    @property
    def resting(self) -> str:
        """A sentence that says why nothing may start for now, or "" if it may."""
        is_looping = self.failures >= len(BACK_OFF_SECONDS)
        if not is_looping or time.monotonic() >= self._failed_at + REST_SECONDS:
            return ""
        return (
            f"It has failed {self.failures} times in a row, "
            f"so it rests for {REST_SECONDS} s, or until it is reloaded."
        )


async def spawn(child: Child, launch: Launch, **options: Any) -> None:
    """Start a command, and connect `child` to it. `options` are those of `subprocess.Popen`."""
    # Cancelling a start would kill only the launcher, and not what that has started.
    await despite_cancellation(partial(_spawn, child, launch, options))


Start = Callable[[Child, Launch], Awaitable[None]]


@asynccontextmanager
async def running(child: Child, launch: Launch, start: Start = spawn) -> AsyncIterator[None]:
    """Run a command for the length of the block, and no longer than the host.

    Raises `LaunchError` if it cannot be started.
    """
    with ExitStack() as stack:
        try:
            try:
                # The watchdog goes first, so that no child lacks one when descriptors run out.
                watch = stack.enter_context(watchdog())
                await start(child, launch)
                watch(child.transport.get_pid())
            except (OSError, ValueError, NotImplementedError) as error:
                raise LaunchError(_explain(error, launch)) from None
            yield
        finally:
            if hasattr(child, "transport"):
                await _end(child)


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


async def _spawn(child: Child, launch: Launch, options: dict[str, Any]) -> None:
    loop = asyncio.get_running_loop()
    if sys.platform == "win32":  # pragma: no cover
        # Windows ignores the case of a variable's name, and `os.environ` has them in capitals.
        launch = evolve(launch, env={name.upper(): value for name, value in launch.env.items()})
    words = [_find_command(launch), *launch.args]
    options |= {"env": environment(launch), "cwd": launch.cwd}
    if sys.platform == "win32":  # pragma: no cover
        # The watchdog resumes it, once nothing that it starts can escape.
        options["creationflags"] = subprocess.CREATE_NO_WINDOW | _CREATE_SUSPENDED
        if words[0].lower().endswith(_BATCH_FILES):
            await loop.subprocess_shell(lambda: child, batch_command_line(words), **options)
            return
    _check_descriptors()
    await loop.subprocess_exec(lambda: child, *words, start_new_session=True, **options)


def _check_descriptors() -> None:
    """Raise `OSError` if few are free. When uvloop runs out during a start, it leaks the rest."""
    with ExitStack() as stack:
        for _ in range(_DESCRIPTORS_FOR_A_START):
            stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))


def environment(launch: Launch) -> dict[str, str]:
    """All the variables that a child gets."""
    names = " ".join(INHERITED_VARIABLES.values()).split()
    env = {name: os.environ[name] for name in names if name in os.environ} | {**launch.env}
    folder, path = str(Path(launch.command).parent), os.get_exec_path(env)
    if Path(folder).is_absolute() and folder not in path and "PATH" not in launch.env:
        # A launcher looks its interpreter up on the PATH, and `npx` needs the `node` of its own
        # version. Any other folder goes last, where its files cannot replace a system command.
        has_node = _which("node", [folder])
        env["PATH"] = os.pathsep.join([folder, *path] if has_node else [*path, folder])
    return env


def _find_command(launch: Launch) -> str:
    """Look a command up as if the host's virtual environment were active, unless another is."""
    beside_host = [str(Path(sys.executable).parent)]
    path = os.get_exec_path(launch.env if "PATH" in launch.env else None)
    chosen = "PATH" in launch.env or "VIRTUAL_ENV" in os.environ
    folders = path + beside_host if chosen or sys.prefix == sys.base_prefix else beside_host + path
    if sys.platform == "win32":  # pragma: no cover
        # Left to itself, Windows looks in the host's working folder, and only for an .exe file.
        if is_path := Path(launch.command).name != launch.command:
            folders = [str(Path(launch.cwd or "").absolute())]
        if found := _which(launch.command, folders):
            return found
        if is_path and Path(folders[0], launch.command).is_file():
            raise ValueError("Windows cannot run a script by itself. Start it with its interpreter")
        raise FileNotFoundError(launch.command)
    return _which(launch.command, folders) or launch.command


def _which(command: str, folders: Sequence[str]) -> str | None:
    """The absolute path of a command, if it is in one of these folders."""
    if sys.platform == "win32":  # pragma: no cover
        # `shutil.which` would try the working folder first. Beside `npx.cmd` lies a plain `npx`,
        # which is a shell script that Windows cannot run.
        endings = [""] if command.lower().endswith(_WINDOWS_PROGRAMS) else _WINDOWS_PROGRAMS
        names = [command + ending for ending in endings]
        if command == "python3":  # Python has that name everywhere but on Windows.
            names.append("python.exe")
        files = (str(Path(folder, name)) for folder in folders for name in names)
        return next(filter(os.path.isfile, filter(os.path.isabs, files)), None)
    found = shutil.which(command, path=os.pathsep.join(folders))
    return found if found and Path(found).is_absolute() else None


def _explain(error: Exception, launch: Launch) -> str:
    if isinstance(error, NotImplementedError):
        return (
            "cannot start, because this event loop cannot run processes. On Windows, run the host "
            "on an asyncio.ProactorEventLoop, or use SyncHost"
        )
    if launch.cwd and not Path(launch.cwd).is_dir():
        return f'cannot start in "{launch.cwd}", which is not a folder. Correct its "cwd"'
    if isinstance(error, FileNotFoundError):
        return f'needs the command "{launch.command}", which was not found. Is it installed?'
    return f'cannot start "{launch.command}": {getattr(error, "strerror", error)}'


async def _end(child: Child) -> None:
    """Close the child's input, then terminate its tree, then kill what is left."""
    stop = _tree_stopper(child)
    try:
        child.stdin.close()
        if child.has_spoken:
            await asyncio.wait([child.exited], timeout=GRACE_SECONDS)
        stop(False)
        await asyncio.wait([child.gone], timeout=TERM_SECONDS)
    finally:
        stop(True)
        try:
            await asyncio.wait([child.exited], timeout=1)
        finally:
            if child.stdin.get_write_buffer_size():
                child.stdin.abort()
            child.transport.close()


def _tree_stopper(child: Child) -> Callable[[bool], None]:
    """List the descendants while the child lives, since some may have left its process group."""
    pid = child.transport.get_pid()
    tree: list[psutil.Process] = []
    if not child.exited.done():
        with suppress(psutil.Error, OSError):
            root = psutil.Process(pid)
            tree = [root, *root.children(recursive=True)]

    def stop(force: bool) -> None:
        if sys.platform != "win32":  # pragma: no branch
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(pid, signal.SIGKILL if force else signal.SIGTERM)
        for member in tree:
            with suppress(psutil.Error, OSError):
                if force:
                    member.kill()
                elif sys.platform == "win32" or os.getpgid(member.pid) != pid:
                    member.terminate()

    return stop
