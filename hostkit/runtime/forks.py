"""Starting Python children on Linux by forking a template, which has done their imports."""

import asyncio
import os
import re
import socket
import sys
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from attrs import evolve

from hostkit.runtime.loops import despite_cancellation
from hostkit.runtime.processes import Child, Launch, LaunchError, environment, running, spawn
from hostkit.runtime.template import OPTION

# The lines of /proc/self/status about what a child takes over from its parent.
_INHERITED = re.compile(rb"^(?:Umask|Uid|Gid|Groups|Cap|NoNewPrivs|Seccomp|Cpus_).*", re.MULTILINE)
_REPORT_BYTES = 32
_KILLED = -9


class ForkServer:
    """Keeps one template for each interpreter, from its first `start` until `close`."""

    def __init__(self) -> None:
        self._templates: dict[str, _Template] = {}
        # Those of replaced templates too, which last as long as their children.
        self._tasks: set[asyncio.Task[None]] = set()
        self._can_fork = sys.platform == "linux"

    async def start(self, child: Child, launch: Launch) -> None:
        """Like `spawn`, for a Python program that calls `template.fork_on_request`."""
        while self._can_fork:
            template = self._template_for(launch)
            has_worked, is_started = template.has_forked, False
            try:
                if is_started := await template.fork(child):
                    return
            finally:
                if not is_started:  # If the caller gave up, the template may be stuck.
                    template.retire()
            if not has_worked:
                break
        # Where a new template does not work, a plain start either works or shows why not.
        await spawn(child, launch)

    async def close(self) -> None:
        """End the templates, and any of their children that still run."""
        self._can_fork = False
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)

    def _template_for(self, launch: Launch) -> "_Template":
        template, conditions = self._templates.get(launch.command), _conditions(launch)
        if template and template.conditions != conditions:
            template.retire()
        if template is None or template.is_retired:
            template = self._templates[launch.command] = _Template(launch, conditions)
            self._tasks.add(template.task)
            template.task.add_done_callback(self._tasks.discard)
        return template


def _conditions(launch: Launch) -> list[object]:
    """What a child would get from the host if it were spawned now."""
    conditions: list[object] = [launch, environment(launch)]
    with suppress(OSError):
        folder = Path().stat()
        conditions += [folder.st_dev, folder.st_ino, Path("/proc/self/limits").read_bytes()]
        conditions += _INHERITED.findall(Path("/proc/self/status").read_bytes())
    return conditions


class _Template:
    """One template process. Requests wait in its socket until it has done its imports."""

    def __init__(self, launch: Launch, conditions: list[object]) -> None:
        self.conditions = conditions
        self.has_forked = False
        self.is_retired = False
        self._requests, self._its_end = _socket_pair()
        self.task = asyncio.create_task(self._live(launch))
        self.task.add_done_callback(self._close)

    async def fork(self, child: Child) -> bool:
        """Connect `child` to a new process. False if the template is gone or out of date."""
        with ExitStack() as ours:
            with ExitStack() as theirs:
                report, their_report = _socket_pair()
                ours.enter_context(report)
                theirs.enter_context(their_report)
                pipes, descriptors = [], []
                for number in range(3):
                    reader, writer = map(open, os.pipe(), ("rb", "wb"), (0, 0))
                    our_end, their_end = (writer, reader) if number == 0 else (reader, writer)
                    pipes.append(ours.enter_context(our_end))
                    descriptors.append(theirs.enter_context(their_end).fileno())
                try:
                    if sys.platform == "linux":  # pragma: no branch
                        socket.send_fds(
                            self._requests, [b"!"], [*descriptors, their_report.fileno()]
                        )
                except OSError:
                    return False
            # If this is cancelled, the pipes close, and the child ends as soon as it reads.
            if not (pid := await asyncio.get_running_loop().sock_recv(report, _REPORT_BYTES)):
                return False
            ours.pop_all()
        self.has_forked = True
        await despite_cancellation(partial(_Fork(child, int(pid), report).connect, pipes))
        return True

    def retire(self) -> None:
        """Have it end once its children have."""
        self.is_retired = True
        with suppress(OSError):
            self._requests.shutdown(socket.SHUT_WR)

    async def _live(self, launch: Launch) -> None:
        descriptor, process = self._its_end.fileno(), Child()
        launch = evolve(launch, args=["-X", f"{OPTION}={descriptor},{os.getpid()}", *launch.args])
        with suppress(LaunchError):
            async with running(process, launch, partial(spawn, pass_fds=[descriptor])):
                self._its_end.close()
                await asyncio.wait([process.exited])

    def _close(self, _: object) -> None:
        self.is_retired = True
        self._requests.close()
        self._its_end.close()


class _Fork(asyncio.SubprocessTransport):
    """Presents a forked process to its `Child` as asyncio presents a spawned one."""

    def __init__(self, child: Child, pid: int, report: socket.socket) -> None:
        super().__init__()
        self._child = child
        self._pid = pid
        self._report = report
        self._loop = asyncio.get_running_loop()
        self._code: int | None = None
        self._pipes: dict[int, Any] = {}
        self._open: set[int | str] = {1, 2, "process"}

    async def connect(self, pipes: list[IO[bytes]]) -> None:
        for number, pipe in enumerate(pipes):
            connect: Any = self._loop.connect_read_pipe if number else self._loop.connect_write_pipe
            self._pipes[number], _ = await connect(partial(_Pipe, self, self._child, number), pipe)
            if number == 0:  # The child must know its transport before it hears of any output.
                self._child.connection_made(self)
        self._loop.add_reader(self._report, self._exited)

    def get_pid(self) -> int:
        return self._pid

    def get_returncode(self) -> int | None:
        return self._code

    def get_pipe_transport(self, fd: int) -> Any:
        return self._pipes.get(fd)

    def close(self) -> None:
        self._close_report()
        for pipe in self._pipes.values():
            pipe.close()

    def ended(self, part: int | str) -> None:
        """The connection is lost once the process and both of its outputs have ended."""
        if part in self._open:
            self._open.remove(part)
            if not self._open:
                self._child.connection_lost(None)

    def _exited(self) -> None:
        # If the monitor was killed there is no report, and the child is then killed as well.
        self._code = int(self._report.recv(_REPORT_BYTES) or _KILLED)
        self._close_report()
        self._child.process_exited()
        self.ended("process")

    def _close_report(self) -> None:
        if self._report.fileno() >= 0:
            self._loop.remove_reader(self._report)
            self._report.close()


class _Pipe(asyncio.Protocol):
    """Passes on what happens on one standard stream of a forked process."""

    def __init__(self, fork: _Fork, child: Child, number: int) -> None:
        self._fork = fork
        self._child = child
        self._number = number

    def data_received(self, data: bytes) -> None:
        self._child.pipe_data_received(self._number, data)

    def pause_writing(self) -> None:
        self._child.pause_writing()

    def resume_writing(self) -> None:
        self._child.resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        self._child.pipe_connection_lost(self._number, exc)
        self._fork.ended(self._number)


def _socket_pair() -> tuple[socket.socket, socket.socket]:
    """The host's end, which does not block, and the other. Each message is received by itself."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    ours.setblocking(False)
    return ours, theirs
