"""The tools, commands and hooks that the host has in place of an isolated plugin's own."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Mapping
from contextlib import ExitStack
from itertools import count
from time import monotonic
from typing import Any

from attrs import evolve

from hostkit.errors import ErrorKind, ToolError
from hostkit.plugins.isolation import values
from hostkit.plugins.link import ScopeLink
from hostkit.plugins.registration import CONTEXT_KEY
from hostkit.runtime.markers import hookimpl
from hostkit.tools.context import ToolContext
from hostkit.tools.elicitation import Elicitation
from hostkit.tools.walk import Json

# The plugins that are waiting, through `ctx.call`, for the code that is running.
_waiting = contextvars.ContextVar[tuple["StandIns", ...]]("waiting", default=())

_ids = count()


class RemoteCall:
    """One request to the plugin, and the time that it has. A tool's has a `context` as well."""

    def __init__(self, seconds: float, context: Any = None) -> None:
        self.id = next(_ids)
        self.context: ToolContext = context
        self._deadline = monotonic() + seconds
        self._variables = contextvars.copy_context()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._pauses: list[ExitStack] = []
        self._paused_at = 0.0

    @property
    def seconds_left(self) -> float:
        return self._deadline - monotonic()

    def stop_clock(self) -> None:
        self._paused_at = self._paused_at if self._pauses else monotonic()
        self._pauses.append(pause := ExitStack())
        pause.enter_context(self.context.clock_stopped())

    def start_clock(self) -> None:
        self._pauses.pop().close()
        self._deadline += 0 if self._pauses else monotonic() - self._paused_at

    async def within(self, work: Callable[[ToolContext], Any]) -> Any:
        """Do something for this call: with its context variables, and for no longer than it."""
        task = asyncio.create_task(work(self.context), context=self._variables.copy())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return await task

    def end(self) -> None:
        for task in self._tasks:
            task.cancel()
        while self._pauses:
            self.start_clock()


class StandIns:
    """`run` sends a request to the plugin's process, and `wake` restarts that if it is down."""

    def __init__(
        self,
        link: ScopeLink,
        run: Callable[[RemoteCall, str, str, Json], Awaitable[Any]],
        wake: Callable[[], Awaitable[None]],
        is_up: Callable[[], bool],
    ) -> None:
        self._link = link
        self._timeouts = link.config.settings.timeouts
        self._run = run
        self._wake = wake
        self._is_up = is_up
        self._open: dict[int, RemoteCall] = {}
        # What a tool's `ToolContext` asks of the host.
        self.methods: dict[str, Callable[..., Any]] = {
            "progress": lambda id, *report: self._call(id).context.progress(*report),
            "stop_clock": lambda id: self._call(id).stop_clock(),
            "start_clock": lambda id: self._call(id).start_clock(),
            "call": self._nested_call,
            "elicit": self._elicit,
        }

    def handler(self, tool: Json) -> Callable[..., Awaitable[Any]]:
        name, seconds = tool["name"], tool.get("timeout") or self._timeouts.call
        wants_context = "context_parameter" in tool

        async def handler(**arguments: Any) -> Any:
            call = RemoteCall(seconds, context := arguments.pop(CONTEXT_KEY))
            given: Json = {"arguments": arguments}
            if wants_context:
                given["context"] = {
                    "context": values.encode_context(context.context),
                    "user": context.user,
                    "wants_progress": context.wants_progress,
                    "can_elicit": context.can_elicit,
                }
            if self in _waiting.get():
                given["nested"] = True
            self._open[call.id] = call
            try:
                data = await self._run(call, "tool", name, given)
            finally:
                self._open.pop(call.id).end()
            return data[0] if isinstance(data, list) else values.decode_result(data)

        return handler

    def expander(self, command: Json) -> Callable[[str], Any]:
        async def expand(arguments: str) -> Any:
            call = RemoteCall(self._timeouts.call)
            return await self._run(call, "command", command["name"], {"arguments": arguments})

        return expand

    def hook(self, attribute: str, options: Json) -> Callable[..., Any]:
        hook = options["name"]
        takes, answers = values.HOOKS[hook]

        async def run(**arguments: Any) -> Any:
            # While the plugin is down, a checking hook fails and a notice is dropped. A failed
            # screening would withhold a description for good, so that waits for the restart.
            if hook == "screen_text":
                await self._wake()
            elif answers is None and not self._is_up():
                return None
            given: Json = {"arguments": values.encode_arguments(arguments)}
            if self in _waiting.get():
                given["nested"] = True
            answer = await self._run(RemoteCall(self._timeouts.hook), "hook", attribute, given)
            return values.decode_answer(hook, answer)

        # pluggy reads from a function's code which arguments it takes.
        by_arguments: dict[tuple[str, ...], Callable[..., Any]] = {
            (): lambda: run(),
            ("name",): lambda name: run(name=name),
            ("call",): lambda call: run(call=call),
            ("call", "result"): lambda call, result: run(call=call, result=result),
            ("text", "source"): lambda text, source: run(text=text, source=source),
        }
        marks = {key: value for key, value in options.items() if key != "name"}
        stand_in: Callable[..., Any] = hookimpl(**marks)(by_arguments[takes])
        return stand_in

    def _call(self, id: int) -> RemoteCall:
        if id not in self._open:
            raise ToolError("This call has ended.", ErrorKind.UNAVAILABLE)
        return self._open[id]

    async def _nested_call(self, id: int, name: str, arguments: Any) -> Any:
        async def call(context: ToolContext) -> Any:
            _waiting.set((*_waiting.get(), self))
            return values.encode_result(await context.call(name, arguments))

        return await self._call(id).within(call)

    async def _elicit(self, id: int, fields: Json) -> Any:
        mask, question = self._link.config.secrets.mask, Elicitation(**fields)
        question = evolve(question, server=self._link.name, message=mask(question.message))
        answer = await self._call(id).within(lambda context: context.elicit(question))
        return dict(answer) if isinstance(answer, Mapping) else answer
