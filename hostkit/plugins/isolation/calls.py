"""Running an isolated plugin's tools, commands and hooks, in the child."""

import asyncio
import inspect
import os
import signal
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

import attrs

from hostkit.errors import DefinitionError, ErrorKind, ToolError
from hostkit.plugins.isolation import values
from hostkit.plugins.isolation.peer import Peer, well_formed
from hostkit.plugins.registration import Registration
from hostkit.runtime.deadlines import GRACE_SECONDS, Deadline
from hostkit.runtime.resources import Undo
from hostkit.runtime.threads import Lane, Threads
from hostkit.tools.command import Command
from hostkit.tools.result import ToolResult
from hostkit.tools.tool import Tool
from hostkit.tools.walk import Json


class Job:
    """One request that the host may cancel. It is answered only once its code has stopped."""

    # A `Lane` takes a job in place of a `Deadline`, of which it uses only this and `paused`.
    remaining = GRACE_SECONDS

    def __init__(self, id: int, peer: Peer) -> None:
        self.id = id
        self._peer = peer
        self.task: asyncio.Task[Any] | None = None
        self.context: Any = None
        self.cancelled = False
        self.in_thread = False

    def cancel(self) -> None:
        self.cancelled = True
        if self.context:
            self.context.close(cancelled=True)
        # A thread cannot be stopped. If it does not stop by itself, the host kills the process.
        if self.task and not self.in_thread:
            self.task.cancel()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the call's clock, which the host keeps."""
        self._peer.notify("stop_clock", self.id)
        try:
            yield
        finally:
            self._peer.notify("start_clock", self.id)

    def on_thread(self, function: Callable[[], Any]) -> Any:
        self.in_thread = True
        try:
            return None if self.cancelled else function()
        finally:
            self.in_thread = False


class ChildCalls:
    """What the plugin has registered, by name, and the jobs that are running it."""

    def __init__(self, peer: Peer) -> None:
        self.methods: dict[str, Callable[..., Any]] = {"run": self._start, "cancel": self._cancel}
        self.thread: Lane | None = None
        # By attribute: the hook, the method, and the arguments that it takes.
        self.hooks: dict[str, tuple[str, Callable[..., Any], set[str]]] = {}
        self._peer = peer
        self._tools: dict[str, Tool] = {}
        self._commands: dict[str, Command] = {}
        self._jobs: dict[int, Job] = {}
        self._pool = Threads("tool")
        self._lanes: dict[str, Lane] = {}
        self._kinds = {"tool": self._tool, "command": self._command, "hook": self._hook}

    def add(self, registration: Registration) -> Undo:
        named: dict[str, Any] = self._tools if registration.tools else self._commands
        items: list[Tool | Command] = [*registration.tools, *registration.commands]
        for item in items:
            if item.name in named:
                what = "tool" if registration.tools else "command"
                raise DefinitionError(f'{what} "{item.name}" is registered twice.')
        named |= {item.name: item for item in items}

        def undo() -> None:
            for item in items:
                named.pop(item.name, None)

        return undo

    def _start(self, id: int, kind: str, name: str, given: Json) -> Any:
        # Known before its task starts, since the request to cancel it may be in the same read.
        self._jobs[id] = job = Job(id, self._peer)
        return self._run(job, partial(self._kinds[kind], job, name, given))

    async def _run(self, job: Job, work: Callable[[], Any]) -> Any:
        job.task = asyncio.current_task()
        try:
            return None if job.cancelled else await work()
        except MemoryError:
            _out_of_memory()
            raise
        finally:
            del self._jobs[job.id]
            if job.context and not job.cancelled:
                job.context.close()

    def _cancel(self, id: int) -> None:
        if job := self._jobs.get(id):
            job.cancel()

    async def _tool(self, job: Job, name: str, given: Json) -> Any:
        if (tool := self._tools.get(name)) is None:
            raise ToolError(f'There is no tool "{name}" any more.', ErrorKind.UNAVAILABLE)
        keywords = tool.convert(given["arguments"])
        if tool.context_parameter:
            job.context = keywords[tool.context_parameter] = self._context(job, given["context"])

        def call() -> Any:
            # A cursor or a generator may be usable only in this thread, so it is read here.
            value = tool.handler(**keywords)
            return value if inspect.isawaitable(value) else ToolResult.of(value)

        is_inline = tool.is_async or not (tool.thread or self.thread)
        value = call() if is_inline else await self._in_lane(job, name, call, given)
        result = ToolResult.of(await value) if inspect.isawaitable(value) else value
        if job.context and job.context.wants_progress:
            await job.context.flush()
        return result and values.encode_result(result)

    async def _command(self, job: Job, name: str, given: Json) -> Any:
        expand = partial(self._commands[name].expand, given["arguments"])
        if inspect.iscoroutinefunction(expand):
            return await expand()
        value = await self._in_lane(job, f"/{name}", expand, given)
        return await value if inspect.isawaitable(value) else value

    async def _hook(self, job: Job, name: str, given: Json) -> Any:
        hook, method, wanted = self.hooks[name]
        arguments = values.decode_arguments(given["arguments"])
        call = partial(method, **{key: arguments[key] for key in wanted & {*arguments}})
        is_inline = not self.thread or inspect.iscoroutinefunction(method)
        answer = call() if is_inline else await self._in_lane(job, name, call, given)
        answer = await answer if inspect.isawaitable(answer) else answer
        if answer is None and hook == "before_call":  # It may have changed them in place.
            answer = arguments["call"].arguments
        return values.encode_answer(hook, answer)

    async def _in_lane(self, job: Job, name: str, function: Callable[[], Any], given: Json) -> Any:
        if (lane := self.thread or self._lanes.get(name)) is None:
            lane = self._lanes[name] = Lane(name, self._pool)
        work, deadline = partial(job.on_thread, function), cast(Deadline, job)
        return await lane.run(work, name, deadline, nested="nested" in given)

    def _context(self, job: Job, given: Json) -> Any:
        from hostkit.tools.context import ToolContext

        def progress(done: float, total: float | None, message: str | None) -> None:
            amounts = float(done), total and float(total)
            self._peer.notify("progress", job.id, *amounts, message and well_formed(message))

        async def call(name: str, arguments: Any) -> ToolResult:
            arguments = dict(arguments) if isinstance(arguments, Mapping) else arguments
            arguments = arguments.decode() if isinstance(arguments, bytes) else arguments
            return values.decode_result(await self._peer.request("call", job.id, name, arguments))

        async def elicit(question: Any) -> Any:
            with job.paused():
                return await self._peer.request("elicit", job.id, attrs.asdict(question))

        return ToolContext(
            values.decode_context(given["context"]),
            progress if given["wants_progress"] else None,
            user=given["user"],
            call=call,
            elicit=elicit if given["can_elicit"] else None,
            clock_stopped=job.paused,
        )


def _out_of_memory() -> None:
    """At the memory limit the process ends, as it does when the host is the first to notice."""
    if sys.platform == "linux":
        import resource

        if resource.getrlimit(resource.RLIMIT_DATA)[0] != resource.RLIM_INFINITY:
            print("MemoryError: it went over its memory limit", file=sys.stderr)
            os.kill(os.getpid(), signal.SIGKILL)
